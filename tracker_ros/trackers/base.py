"""What a short-term tracker offers. Looking and learning are separate steps."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from tracker_ros.errors import InputError
from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.mask import Mask
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.runtime.state import State

Colour = tuple[float, ...]
TargetState = TypeVar("TargetState", bound="TrackerState")


@dataclass(frozen=True)
class Candidate:
    box: Box
    score: float
    """In 0..1, on the tracker's own scale."""
    window: Box
    """The region that was searched."""
    mask: Mask | None = None


@dataclass(eq=False, kw_only=True)
class TrackerState:
    """All that a tracker knows of one target. Copies share fields: replace them, never edit."""

    device: State
    fill: Colour | None
    """What crops show beyond the image; None repeats its edge."""
    updated: float
    """The stamp of the last update, or of the first view."""
    next_update: float = -math.inf
    """The stamp from which `learn` takes a view in."""
    first_mask: Mask | None = None
    """From trackers that segment: what `start` took to be the target."""

    def copy(self: TargetState) -> TargetState:
        """Cheap on every back end. Going back to a copy undoes all learning since."""
        return replace(self, device=self.device.copy())


class ShortTermTracker(ABC, Generic[TargetState]):
    """Serves any number of targets. It must be the only user of its runtime's scratch."""

    update_seconds = 0.09
    """Views closer in time than this add nothing new."""

    @abstractmethod
    def __init__(self, model: Model, runtime: Runtime) -> None: ...

    @abstractmethod
    def start(self, frame: Frame, box: Box) -> TargetState:
        """Learns a new target."""

    @abstractmethod
    def locate(
        self, state: TargetState, frame: Frame, prior: Box, seconds: float = NOMINAL_PERIOD
    ) -> list[Candidate]:
        """At least one place near `prior`, the best first. It leaves `state` as it is.

        `seconds` have passed since the prior's size was measured: the more, the less it counts.
        """

    def box_at(self, frame: Frame, point: tuple[float, float]) -> Box:
        """The box of the thing under a pixel."""
        raise InputError("this tracker cannot outline what is under a point; sam2 can")

    def learn(self, state: TargetState, frame: Frame, candidate: Candidate) -> None:
        """Offers any candidate of this frame that is known to be the target.

        Call it on every such frame: it does nothing until an update is due.
        """
        if frame.stamp >= state.next_update:
            self._update(state, frame, candidate, frame.stamp - state.updated)
            state.updated, state.next_update = frame.stamp, frame.stamp + self.update_seconds

    @abstractmethod
    def _update(
        self, state: TargetState, frame: Frame, candidate: Candidate, seconds: float
    ) -> None:
        """Takes a view in, `seconds` after the last."""
