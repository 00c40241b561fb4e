"""Reads and converts only those pixels of an image that a crop needs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from tracker_ros.frame import COARSE_STEP, cropped
from tracker_ros.geometry import Box

MARGIN = 4
"""Pixels round a window that interpolation and demosaicing may need."""
Index = slice | np.ndarray
"""Rows or columns: a run of them, or a choice."""


class Plane(NamedTuple):
    """Pixels where they lie in a buffer, in any byte order and alignment."""

    cells: np.ndarray
    """Each pixel is one opaque item, which NumPy picks far faster than a row of channels."""
    dtype: np.dtype

    @classmethod
    def over(
        cls, data: Any, dtype: np.dtype, shape: tuple[int, int, int], step: int, offset: int = 0
    ) -> Plane:
        size = shape[2] * dtype.itemsize
        return cls(np.ndarray(shape[:2], f"V{size}", data, offset, (step, size)), dtype)

    def first_channels(self, count: int) -> Plane:
        return Plane(self.cells.getfield(f"V{count * self.dtype.itemsize}"), self.dtype)

    def bytes(self) -> np.ndarray:
        """As rows, columns and channels of one byte each, without a copy."""
        return self.cells.view(np.dtype((np.uint8, (self.cells.itemsize,))))

    def read(self, rows: Index, columns: Index) -> np.ndarray:
        """As rows, columns and channels, in this machine's byte order."""
        if isinstance(rows, slice):
            cells = self.cells[rows, columns]
        elif self.cells.flags.c_contiguous:  # Twice as fast, but it would copy a padded image.
            cells = self.cells.take(rows[:, None] * self.cells.shape[1] + columns)
        else:
            cells = self.cells[rows[:, None], columns]
        values = np.ascontiguousarray(cells).view(self.dtype).reshape(*cells.shape, -1)
        return np.require(values, self.dtype.newbyteorder("="), "A")


class SampledImage(NamedTuple):
    shape: tuple[int, ...]
    read_bgr: Callable[[Index, Index], np.ndarray]
    period: int
    """Of the colour pattern. The rows and columns that are asked for keep their place in it."""

    def crop(self, window: Box, width: int, height: int) -> np.ndarray:
        if least_step(window, width, height) >= COARSE_STEP:
            samples = self.read_bgr(*spread(window, 2 * width, 2 * height, self.shape, self.period))
            return cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA)
        rows = _run(window.y, window.h, self.shape[0])
        columns = _run(window.x, window.w, self.shape[1])
        window = window.shifted(-columns.start, -rows.start)
        return cropped(self.read_bgr(rows, columns), window, width, height)


def least_step(window: Box, width: int, height: int) -> float:
    """The image's pixels for each of the crop's. A negative side mirrors the crop."""
    return min(abs(window.w) / width, abs(window.h) / height)


def spread(
    window: Box, width: int, height: int, shape: tuple[int, ...], period: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns evenly over `window`, which form a smaller image of the same pattern."""

    def along(start: float, length: float, count: int, size: int) -> np.ndarray:
        number = np.arange(count)
        phase, place = number % period, start - 0.5 + (number + 0.5) * (length / count)
        cell = np.minimum(np.maximum(np.rint((place - phase) / period), 0), size // period - 1)
        return np.maximum(cell.astype(np.intp) * period + phase, 0)

    return along(window.y, window.h, height, shape[0]), along(window.x, window.w, width, shape[1])


def _run(start: float, length: float, size: int) -> slice:
    """It starts and ends on a whole cell of the pattern, and is never empty."""
    low, high = sorted((start, start + length))
    first = 2 * math.floor(max(min(low, size) - MARGIN, 0) / 2)
    return slice(first, min(2 * math.ceil((max(high, 0) + MARGIN) / 2), size))
