"""The scheduler of a sweep: which tile of the image to scan next, and at which size."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count, cycle, islice

import numpy as np

from tracker_ros.geometry import Box

TILE_OVERLAP = 1.25
"""In target sizes, so that every place is seen whole in some tile."""
OTHER_SCALES = 1.7, 0.58, 3.2
SMALLEST_SOUGHT = 12.0


def tiles(bounds: Box, like: Box, span: float, most: int | None = None) -> list[Box]:
    """Boxes whose tiles, `span` times as large, cover the image. The nearest comes first."""

    def centres(length: float, side: float, own: float) -> list[float]:
        if length <= side * span:
            return [length / 2]
        steps = math.ceil((length - side * span) / (side * (span - TILE_OVERLAP)))
        every = np.linspace(side * span / 2, length - side * span / 2, steps + 1)
        return list(every[np.sort(np.argsort(abs(every - own))[:most])])

    across, down = map(centres, bounds[2:], like[2:], like.centre)
    boxes = (Box.around(x, y, *like[2:]) for x in across for y in down)
    return sorted(boxes, key=like.distance)[:most]


def sweep(bounds: Box, like: Box, span: float) -> Iterator[Box]:
    """For ever: all tiles at the target's own size, then half as many at other sizes."""
    own = tiles(bounds, like, span)
    sizes = [b for b in map(like.grown, OTHER_SCALES) if SMALLEST_SOUGHT <= b.size <= bounds.size]
    others = cycle([tile for size in sizes for tile in tiles(bounds, size, span)])
    for _ in count():
        yield from own
        yield from islice(others, max(len(own) // 2, 2))
