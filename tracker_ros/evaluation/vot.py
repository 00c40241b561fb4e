"""The VOT challenges' files. A turned box, a polygon or a mask counts as the box round it."""

from __future__ import annotations

import math
import re
from pathlib import Path

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.evaluation.labels import absent_as_nan, read_text

IMAGES, INFO = "color", "sequence"
FIRST_REGION = re.compile(r"\s*(m\d+(,\d+){4,}|[-\d.]+(, ?[-\d.]+){7})\s*$", re.MULTILINE)


def has_regions(labels: Path) -> bool:
    return bool(FIRST_REGION.match(read_text(labels))) or (labels.parent / INFO).is_file()


def read_regions(path: Path) -> np.ndarray:
    boxes = []
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        try:
            if line:
                boxes.append(_box(line))
        except (ValueError, OverflowError):
            raise InputError(
                f"{path}:{number}: expected a VOT box, polygon or mask but found {line!r:.80}"
            ) from None
    return absent_as_nan(path, np.array(boxes).reshape(-1, 4))


def _box(line: str) -> list[float]:
    values = np.array(line.removeprefix("m").split(","), float)
    if np.isinf(values).any():
        raise ValueError(line)
    if line.startswith("m"):
        x, y, w, h = map(int, values[:4])
        return _mask_box(x, y, w, h, values[4:])
    if len(values) == 1:  # A code for a frame without a region.
        return [math.nan] * 4
    if len(values) == 4:
        return values.tolist()
    if len(values) < 6:
        raise ValueError(line)
    points = values.reshape(-1, 2)
    return [*points.min(axis=0), *np.ptp(points, axis=0)]


def _mask_box(x: int, y: int, w: int, h: int, runs: np.ndarray) -> list[float]:
    """`runs` are the lengths of zeros and of ones in turn, along the rows of that rectangle."""
    ends = np.cumsum(runs)
    is_filled = (np.arange(len(runs)) % 2 == 1) & (runs > 0)
    if w <= 0 or h <= 0 or not is_filled.any():
        return [math.nan] * 4
    (top, left), (bottom, right) = (np.divmod(e[is_filled], w) for e in (ends - runs, ends - 1))
    low, high = (0, w - 1) if (top != bottom).any() else (left.min(), right.max())
    return [x + low, y + top[0], high - low + 1, bottom[-1] - top[0] + 1]
