"""The other targets of a `MultiTracker`, as one of them sees them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.longterm.motion import Motion

ONE_OBJECT = 0.65
"""The overlap from which two boxes cannot both be on what they follow."""
TOUCHING = 0.3
CLEAR_LEAD = 0.2
"""In similarity."""


class Rival(NamedTuple):
    motion: Motion
    fit: float
    """Its similarity less its usual one, since each identity model has a scale of its own."""
    view: np.ndarray | None
    """Its latest descriptor, if it is sure."""


def taken(rivals: Sequence[Rival], box: Box, fit: float = -1.0) -> float:
    """How surely a box is on a rival: it lies there, and fits worse. A lost target always does."""
    claims = [0.0]
    for rival in rivals:
        place = (box.overlap(rival.motion.box) - TOUCHING) / (ONE_OBJECT - TOUCHING)
        looks = 0.5 + (rival.fit - fit) / (2 * CLEAR_LEAD)
        claims.append(min(max(place, 0.0), 1.0) * min(max(looks, 0.0), 1.0))
    return max(claims)
