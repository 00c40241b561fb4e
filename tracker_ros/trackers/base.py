"""What a short-term tracker offers. Looking and learning are separate steps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.mask import Mask
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model

LESSON_SECONDS = 0.09
"""Views closer in time than this teach nothing new."""


@dataclass(frozen=True)
class Candidate:
    box: Box
    score: float
    """In 0..1, on the tracker's own scale."""
    window: Box
    """The region that was searched."""
    mask: Mask | None = None


class Calibration(NamedTuple):
    """Logistic weights that turn evidence into the chance that a box is on the target.

    The fields from `score` to `jump` weigh the same fields of `longterm.confidence.Evidence`.
    """

    bias: float
    score: float
    likeness: float
    likeness_drop: float
    shortfall: float
    rivalry: float
    jump: float
    trust: float = 0.0
    """No weight: the share of its own score that a tracker keeps when the memory disowns a box."""


class ShortTermTracker(ABC):
    calibration: Calibration
    tiles_a_frame, small_tiles = 2, False
    """What the search for a lost target may spend: up to about twice this tracker's own frame."""
    lesson_seconds = LESSON_SECONDS
    notices_swaps = False
    """Whether its own score falls when the object changes, so that the memory can be asked less."""
    first_mask: Mask | None = None
    """From trackers that segment: what `start` took to be the target."""

    @abstractmethod
    def __init__(self, model: Model, runtime: Runtime) -> None: ...

    @abstractmethod
    def start(self, frame: Frame, box: Box) -> None:
        """Forgets any earlier target and learns this one."""

    @abstractmethod
    def locate(self, frame: Frame, prior: Box) -> list[Candidate]:
        """At least one place near `prior`, the best first. It learns nothing."""

    @abstractmethod
    def learn(self, frame: Frame, candidate: Candidate) -> None:
        """Takes in a view that is known to show the target."""
