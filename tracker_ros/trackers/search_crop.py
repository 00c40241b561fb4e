"""The steps that trackers with a `describe` graph have in common."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.trackers.base import Colour

PADDINGS = "edge", "black", "mean"


@dataclass(frozen=True)
class CropSettings:
    crop: int
    target: float
    padding: str = field(default="edge", kw_only=True)
    """What a crop shows beyond the image. It must be what the model was trained with."""

    def __post_init__(self) -> None:
        if self.padding not in PADDINGS:
            raise InputError(f"padding must be one of {', '.join(PADDINGS)}, not {self.padding!r}")


class SearchCrop:
    """The crop whose features are in the runtime's scratch. Learning reuses those of locating.

    With several `factors` it is a pyramid: the window, grown by each of them.
    """

    def __init__(
        self, runtime: Runtime, settings: CropSettings, factors: Sequence[float] = (1.0,)
    ) -> None:
        self._runtime, self._settings, self._factors = runtime, settings, factors
        self.shown: tuple[weakref.ref[Frame], Box, Colour | None] | None = None
        """All that those features depend on."""

    def window_for(self, box: Box) -> Box:
        return box.window(self._settings.crop / self._settings.target)

    def show(self, frame: Frame, window: Box, fill: Colour | None) -> None:
        wanted = weakref.ref(frame), window, fill
        if self.shown != wanted:
            self.shown, side = None, self._settings.crop
            self._describe([frame.crop(window.grown(f), side, fill=fill) for f in self._factors])
            self.shown = wanted

    def as_input(self, box: Box, window: Box, factor: float = 1.0) -> list[list[float]]:
        """A box as the graphs take it: centre and size in the crop's pixels."""
        inside = box.to_crop(window.grown(factor), self._settings.crop)
        return [[*inside.centre, inside.w, inside.h]]

    def _describe(self, crops: list[np.ndarray]) -> None:
        self._runtime.run("describe", crop=crops)


def padding_colour(settings: CropSettings, first: Frame) -> Colour | None:
    if settings.padding == "mean":
        return tuple(cv2.mean(first.thumbnail(64, 64))[:3])
    return (0, 0, 0) if settings.padding == "black" else None
