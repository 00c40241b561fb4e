"""Carries a box over a calm frame by optical flow, with no network."""

from __future__ import annotations

import math
from statistics import median
from typing import Any

import cv2
import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box

SIDE, ROOM = 48, 1.5
"""Of the patch, in pixels and in box sides."""
POINTS = np.array([(x, y) for y in range(14, 33, 6) for x in range(14, 33, 6)], np.float32) + 0.5
"""In the box's middle. Its rim is mostly background."""
LUCAS_KANADE: dict[str, Any] = {
    "winSize": (8, 8),
    "maxLevel": 1,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 0.03),
}
NOISE = 8.0
"""In grey levels; added to the contrast, so that a plain patch does not seem to change."""
MOST_CHANGE, MOST_SCATTER = 0.3, 0.04
"""Of the typical point: its pixels in contrasts, and its move against the others in box sides."""
LONGEST_STEP, PATIENCE = 0.047, 0.089
"""Seconds between frames, and until the tracker looks again.

Both lie off the periods of common cameras, where rounding would decide.
"""


class Flow:
    def __init__(self, frame: Frame, box: Box) -> None:
        """From a frame on which the tracker found the box."""
        self._until, self._sides, self._patch = frame.stamp + PATIENCE, box[2:], _patch(frame, box)
        self._contrast = cv2.meanStdDev(self._patch)[1].item() + NOISE

    def carried(self, frame: Frame, expected: Box) -> Box | None:
        """None if it is time to look again, or the pixels have not simply moved as one."""
        if frame.stamp > self._until:
            return None
        box = Box.around(*expected.centre, *self._sides)
        ends, found, errors = cv2.calcOpticalFlowPyrLK(
            self._patch, _patch(frame, box), POINTS, None, **LUCAS_KANADE
        )
        is_found = found.ravel() > 0
        if is_found.sum() < len(POINTS) / 2:
            return None
        if median(errors[is_found, 0].tolist()) > MOST_CHANGE * self._contrast:
            return None
        across, down = ((ends - POINTS)[is_found] * (ROOM / SIDE)).T.tolist()
        x, y = median(across), median(down)
        scatter = median(math.hypot(a - x, b - y) for a, b in zip(across, down, strict=True))
        return box.shifted(x * box.w, y * box.h) if scatter < MOST_SCATTER else None


def _patch(frame: Frame, box: Box) -> np.ndarray:
    return cv2.cvtColor(frame.crop(box.grown(ROOM), SIDE), cv2.COLOR_BGR2GRAY)
