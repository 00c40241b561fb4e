"""Strides through the history, from the image that a box was drawn on to the present."""

from __future__ import annotations

import math

from tracker_ros.longterm.timeline import GAP_PERIODS, GAP_SECONDS
from tracker_ros.pipeline.history import Capture

CATCH_UP_SECONDS = 0.5
OVERTIME_SECONDS = 1.0
"""After this too, a tracker that is not gaining on the present takes the longest strides it can."""
LEAST_GAIN = 0.1
"""Seconds a step. It bounds the number of steps."""
LONGEST_STRIDE = 0.8 * GAP_SECONDS
"""A longer one could count as a break in the images, and lose the target."""


class CatchUp:
    def __init__(self, deadline: float) -> None:
        self._deadline, self._stride, self._present = deadline, 0.0, math.inf

    def choose(
        self, position: Capture, backlog: list[Capture], now: float, step_seconds: float
    ) -> Capture:
        """As small a stride as the deadline allows. Choosing the newest ends the catch-up."""
        arrived, self._present = backlog[-1].time - self._present, backlog[-1].time
        is_overtime = now >= self._deadline + OVERTIME_SECONDS
        if (self._stride if is_overtime else LONGEST_STRIDE) - arrived < LEAST_GAIN:
            # A stride that grows no faster counts as a slow camera, and not as a break.
            longest = max(GAP_SECONDS, GAP_PERIODS * self._stride)
        else:
            steps_left = (self._deadline - now) / max(step_seconds, 1e-3)
            backlog = backlog[: math.ceil(len(backlog) / max(steps_left, 1))]
            longest = LONGEST_STRIDE
        near = [capture for capture in backlog if capture.time - position.time < longest]
        chosen = near[-1] if near else backlog[0]
        self._stride = chosen.time - position.time
        return chosen
