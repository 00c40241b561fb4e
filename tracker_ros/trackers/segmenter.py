"""SAM 2's graphs, and the bookkeeping of its memory bank, which itself stays on the device."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.state import State


class Masks(NamedTuple):
    logits: np.ndarray
    """`(4, H, W)`. The first answers a box; the other three answer a point, or tracking."""
    qualities: np.ndarray
    """The IoU that the network predicts for each."""
    presence: float
    """The object score: a logit, positive if the target is in the crop."""


class Segmenter:
    """Every call is about the crop that the `describe` graph saw last.

    `bank` holds one target's memories, and `remembered` counts those that were pushed.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def prompt(self, box: Box) -> Masks:
        """Segments what is in a box given in the crop's pixels."""
        return _masks(self._runtime.run("prompt", corners=box.corners()[::2]))

    def point(self, place: tuple[float, float]) -> Masks:
        """Segments what is under one of the crop's pixels. The last three masks are the guesses."""
        return _masks(self._runtime.run("point", place=[place]))

    def segment(self, bank: State, remembered: int) -> Masks:
        return _masks(self._runtime.run("locate", bank, remembered=[remembered]))

    def remember(
        self, bank: State, remembered: int, logits: np.ndarray, choice: int, replace: bool = False
    ) -> int:
        """Stores a mask, with the pointer of the last answer's mask number `choice`.

        The first one stays for good; of the later ones, the bank holds the newest few. With
        `replace`, this one takes the place of the last. Returns the new `remembered`.
        """
        push = not replace or remembered < 2
        flags = {
            "choice": np.arange(4) == choice,
            "is_first": [not remembered],
            "push": [push],
        }
        self._runtime.run("learn", bank, mask=logits, **flags)
        return remembered + push


def _masks(outputs: dict[str, np.ndarray]) -> Masks:
    return Masks(outputs["masks"], outputs["qualities"], float(outputs["presence"][0]))
