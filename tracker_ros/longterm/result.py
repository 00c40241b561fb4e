"""What one image gives for one target."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tracker_ros.geometry import Box


class Result(NamedTuple):
    box: Box | None
    """In pixels and inside the image, or None while there is no target to give."""
    score: float
    """How sure it is that the box is on the target, from 0 to 1; 0 without a box."""
    event: str | None = None
    """`initialized`, `lost`, `redetected` or `stopped`, on the frame where it happens."""
    reason: str | None = None
    seconds_lost: float | None = None
    mask: np.ndarray | None = None
    """From trackers that segment: the image's size, 255 on the target and 0 elsewhere."""
