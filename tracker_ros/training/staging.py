"""Where a clip's target stands in each view, in which pose, and whether it is there at all.

The first two views always show the target, so either can be a template. The last is the hard
one: its size is further off, and the target may be hidden or gone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.training.compositing import Pose
from tracker_ros.training.shots import Shot

VIEWS = 3
View = tuple[np.ndarray, Box, bool]
"""A crop, the target's box in it, and whether the target can be seen."""


@dataclass(frozen=True)
class ClipStyle:
    shift: float
    """How far the target may be from the centre, in target sizes."""
    size_spread: tuple[float, float, float]
    """For each view, the standard deviation of the target's log size."""
    absent: float
    new_background: float
    squared: bool = False
    """Whether the target is stretched to about a square."""
    side: int = 192
    target: float = 48.0


class Staging:
    def __init__(self, style: ClipStyle, rng: np.random.Generator) -> None:
        self._style, self._rng = style, rng

    def poses(self, target: Box, stretch: float, change: float) -> list[Pose]:
        rng = self._rng
        middle = Pose.random(rng, stretch)
        if self._style.squared:
            level = Pose.random(rng, 0.08)
            middle = Pose(level.linear * target.size / [target.w, target.h], level.bend)
        change *= rng.uniform(0.2, 1.4)
        return [
            middle.changed(rng, change),
            middle,
            middle.changed(rng, change * rng.uniform(0.2, 1)),
        ]

    def place(self, index: int) -> Box:
        style, rng = self._style, self._rng
        size = style.target * math.exp(style.size_spread[index] * np.clip(rng.normal(), -2.3, 2.3))
        shift = rng.uniform(-1, 1, 2) * style.shift * style.target * (0.6, 0.6, 1.0)[index]
        return Box.around(style.side / 2, style.side / 2, size, size).shifted(*shift)

    def outside(self, place: Box, shot: Shot, pose: Pose) -> Box:
        """A place beyond the crop's edge, so that the crop shows the rest of the photograph."""
        side = self._style.side
        away = np.subtract(shot.box.centre, np.divide(shot.image.shape[1::-1], 2))
        away = pose.linear @ away + self._rng.normal(0, 0.1 * shot.box.size, 2)
        reach = side / 2 + 0.8 * place.size * max(shot.box.w, shot.box.h) / shot.box.size
        x, y = side / 2 + reach * away / np.abs(away).max()
        return Box.around(x, y, place.w, place.h)

    def is_present(self, index: int) -> bool:
        return index < VIEWS - 1 or self._rng.random() >= self._style.absent
