"""What each frame means for every target: the time that passed, and what the camera did."""

from __future__ import annotations

from typing import NamedTuple

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.longterm.camera_motion import CameraMotion, Move

GAP_SECONDS, GAP_PERIODS = 1.0, 3
"""After a break longer than both, whatever is in the old place may be something else."""
SAME_STAMP = 1e-5
"""No camera is faster, so a smaller step is a repeated stamp."""


class Step(NamedTuple):
    frame: Frame
    """With a stamp that only ever grows."""
    stamp: float
    """The caller's."""
    seconds: float
    move: Move
    is_cut: bool
    """Whether the frame has nothing in common with the last, so that the move is unknown."""
    is_gap: bool
    """Whether the images broke off, as against coming at a slow rate."""
    is_first: bool
    """The rate is not known yet, so a gap may be none."""


class Timeline:
    def __init__(self, frame: Frame, now: float = 0.0) -> None:
        self.stamp, self._bounds = frame.stamp, frame.bounds
        """The caller's, which may stand still or jump back."""
        self._now, self._period = now, 0.0
        self._camera = CameraMotion(frame)

    def advance(self, frame: Frame) -> Step:
        seconds, is_first = frame.stamp - self.stamp, not self._period
        longest = max(GAP_SECONDS, GAP_PERIODS * self._period)
        if seconds < SAME_STAMP:
            seconds = NOMINAL_PERIOD
        else:  # A break must not pass for the camera's period, and so hide the next.
            self._period = min(seconds, longest)
        self._now, self.stamp = self._now + seconds, frame.stamp
        move = self._camera.measure(frame, seconds)
        if frame.bounds != self._bounds:
            self._bounds, move = frame.bounds, None
        frame = self._camera.corrected(frame, self._now)
        is_gap = seconds > longest
        return Step(frame, self.stamp, seconds, move or Move(), move is None, is_gap, is_first)
