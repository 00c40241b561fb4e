"""From one pixel to the box of the thing under it, whose size is not known beforehand."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box
from tracker_ros.trackers.segmenter import Masks

ZOOM = 2.5
LEAST_QUALITY = 0.3
AS_GOOD = 0.2
"""A point means a part as much as the whole. Within this much quality, the whole is taken."""
LEAST_CELLS = 4
"""A mask with a shorter side is too coarse for a box, and is left to a closer look."""
MOST_OF_IMAGE = 0.8
"""A mask that spans more of the image's width is the floor, a wall or the sky."""


def box_under(
    point: tuple[float, float], image: Box, segment: Callable[[Box], Masks], least_side: float
) -> Box:
    """`segment` answers the point in a window. Windows shrink from the image's size."""
    found: list[tuple[float, Box]] = []
    side = max(image.w, image.h, least_side)
    while side >= least_side:
        window = _window(point, side, image)
        found += _things(segment(window), point, window, image)
        side /= ZOOM
    best = max((quality for quality, _ in found), default=0.0)
    if best < LEAST_QUALITY:
        raise InputError("nothing there stands out from its surroundings; draw a box")
    return max((box for quality, box in found if quality > best - AS_GOOD), key=lambda b: b.area)


def _window(point: tuple[float, float], side: float, image: Box) -> Box:
    """Round the point, but showing as much of the image as it can."""
    x, y = (
        float(np.median([at, side / 2, length - side / 2])) if side < length else length / 2
        for at, length in zip(point, image[2:], strict=True)
    )
    return Box.around(x, y, side, side)


def _things(
    masks: Masks, point: tuple[float, float], window: Box, image: Box
) -> Iterator[tuple[float, Box]]:
    """Each mask's part under the point, if the window shows all of it."""
    cells = masks.logits.shape[-1]
    column, row = np.clip(Box(*point, 0, 0).to_crop(window, cells)[:2], 0, cells - 1).astype(int)
    for logits, quality in zip(masks.logits[1:], masks.qualities[1:], strict=True):
        _, labels, stats, _ = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8))
        part = Box(*stats[labels[row, column], :4].tolist())
        if not labels[row, column] or min(part.w, part.h) < LEAST_CELLS:
            continue
        box = part.from_crop(window, cells).intersection(image)
        surround = Box.around(*part.centre, part.w + 1, part.h + 1).from_crop(window, cells)
        seen = surround.intersection(image)
        if seen.intersection(window).area > 0.9999 * seen.area and box.w < MOST_OF_IMAGE * image.w:
            yield float(quality), box
