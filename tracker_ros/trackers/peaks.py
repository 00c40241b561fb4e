"""Finds the peaks of a response map, to a fraction of a cell."""

from __future__ import annotations

import heapq
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from tracker_ros.geometry import Box


class Peak(NamedTuple):
    x: float
    y: float
    """In cells, with the centre of cell `i` at `i + 0.5`."""
    row: int
    column: int

    def in_image(self, window: Box, cells: int) -> tuple[float, float]:
        """Its place in pixels, given the window that its map covers."""
        return Box(self.x, self.y, 0, 0).from_crop(window, cells).centre


def find_peaks(response: np.ndarray, count: int, radius: int) -> list[Peak]:
    """Up to `count` maxima, the highest first, that each top all within `radius` cells."""
    if count == 1:
        highest = [int(response.argmax())]
    else:
        (indices,) = (response >= cv2.dilate(response, _square(radius))).ravel().nonzero()
        highest = heapq.nlargest(4 * count, indices.tolist(), key=response.item)
    peaks: list[Peak] = []
    for index in highest:
        row, column = divmod(index, response.shape[1])
        if any(max(abs(row - p.row), abs(column - p.column)) <= radius for p in peaks):
            continue  # Equal cells of one flat top.
        x, y = refine(response[row], column), refine(response[:, column], row)
        peaks.append(Peak(x + 0.5, y + 0.5, row, column))
        if len(peaks) == count:
            break
    return peaks


def refine(values: np.ndarray, index: int) -> float:
    """The top of the parabola through `values[index]` and its neighbours."""
    if not 0 < index < len(values) - 1:
        return float(index)
    before, top, after = values[index - 1 : index + 2].tolist()
    bend = 2 * top - before - after
    return index + (min(max((after - before) / (2 * bend), -0.5), 0.5) if bend > 0 else 0.0)


def value_at(maps: np.ndarray, x: float, y: float) -> np.ndarray:
    """`maps[row, column]`, interpolated at a point given in cells."""
    rows, columns = maps.shape[:2]
    x, y = min(max(x - 0.5, 0), columns - 1), min(max(y - 0.5, 0), rows - 1)
    column, row = min(int(x), columns - 2), min(int(y), rows - 2)
    upper, lower = maps[row : row + 2, column : column + 2]
    left, right = upper + (y - row) * (lower - upper)
    return np.asarray(left + (x - column) * (right - left))


@cache
def log_nearness(cells: int, spread: float) -> np.ndarray:
    """The logarithm of a Gaussian on the map's centre, whose `spread` is in map sides."""
    along = ((np.arange(cells, dtype=np.float32) + 0.5) / cells - 0.5) ** 2
    return np.asarray(-0.5 / spread**2 * (along[:, None] + along))


@cache
def nearness(cells: int, spread: float) -> np.ndarray:
    return np.asarray(np.exp(log_nearness(cells, spread)))


@cache
def _square(radius: int) -> np.ndarray:
    return np.ones((2 * radius + 1,) * 2, np.uint8)
