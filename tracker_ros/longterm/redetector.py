"""Describes places in a frame, and scans it for the target a tile at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.memory import Memory, likeness_from
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.peaks import find_peaks, value_at

TILE_OVERLAP = 1.25
"""In target sizes, so that every place is seen whole in some tile."""
PEAKS_A_TILE = 4


@dataclass(frozen=True)
class RedetectorSettings:
    crop: int
    tile: int
    target: int
    stride: int


class Sighting(NamedTuple):
    box: Box
    descriptor: np.ndarray
    likeness: float


@dataclass(frozen=True)
class Tiling:
    like: Box
    xs: np.ndarray
    ys: np.ndarray

    def __len__(self) -> int:
        return len(self.xs) * len(self.ys)

    def place(self, turn: int) -> Box:
        """Turns go round for ever."""
        row, column = divmod(turn % len(self), len(self.xs))
        return Box.around(self.xs[column], self.ys[row], self.like.w, self.like.h)


class Redetector:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(RedetectorSettings), runtime
        self._parts = self._settings.target // self._settings.stride

    def describe(self, frame: Frame, box: Box) -> np.ndarray:
        return self._descriptor(self._cells("describe", self._settings.crop, frame, box))

    def inspect(self, frame: Frame, box: Box, memory: Memory) -> tuple[Sighting, Sighting]:
        """What is at `box`, and the place close by that is most like the target."""
        cells = self._cells("describe", self._settings.crop, frame, box)
        here = self._descriptor(cells)
        return Sighting(box, here, memory.likeness(here)), self._peaks(cells, box, memory, 1)[0]

    def tiling(self, bounds: Box, like: Box) -> Tiling:
        """The places to `scan` so as to cover the image, for a target of this size."""
        across = self._settings.tile / self._settings.target
        tile = like.grown(across)

        def centres(length: float, side: float) -> np.ndarray:
            if length <= side:
                return np.array([length / 2])
            count = 1 + math.ceil((length - side) / (side * (1 - TILE_OVERLAP / across)))
            return np.linspace(side / 2, length - side / 2, count)

        return Tiling(like, centres(bounds.w, tile.w), centres(bounds.h, tile.h))

    def scan(self, frame: Frame, box: Box, memory: Memory) -> list[Sighting]:
        """The places most like the target in one tile round `box`."""
        cells = self._cells("scan", self._settings.tile, frame, box)
        sightings = self._peaks(cells, box, memory, PEAKS_A_TILE)
        return [s for s in sightings if s.box.intersection(frame.bounds).area > 0.4 * s.box.area]

    def _cells(self, graph: str, side: int, frame: Frame, box: Box) -> np.ndarray:
        """The network's map round `box`, which is stretched to a square."""
        crop = frame.crop(box.grown(side / self._settings.target), side)
        return self._runtime.run(graph, crop=crop[None])["cells"]

    def _descriptor(self, cells: np.ndarray, x: float = 0.0, y: float = 0.0) -> np.ndarray:
        """Of the place that is `x`, `y` cells from the map's centre."""
        parts = self._parts
        corner = (len(cells) - parts) / 2 + 0.5
        grids = sliding_window_view(cells, (parts, parts), axis=(0, 1))
        grid = value_at(grids, corner + x, corner + y)
        return np.ravel(grid / (parts * np.maximum(np.linalg.norm(grid, axis=0), 1e-6)))

    def _peaks(self, cells: np.ndarray, like: Box, memory: Memory, count: int) -> list[Sighting]:
        parts, places = self._parts, len(cells) - self._parts + 1
        views = memory.views.reshape(len(memory.views), -1, parts, parts) / parts
        # Each part's product with each cell, then summed under the grid at every place.
        products = np.tensordot(views, cells, (1, 2))
        cosines = np.zeros((len(views), places, places), np.float32)
        for row, column in np.ndindex(parts, parts):
            cosines += products[:, row, column, row : row + places, column : column + places]
        sightings = []
        for peak in find_peaks(likeness_from(cosines), count, radius=parts - 1):
            x, y = peak.x - places / 2, peak.y - places / 2
            descriptor = self._descriptor(cells, x, y)
            box = like.shifted(x * like.w / parts, y * like.h / parts)
            sightings.append(Sighting(box, descriptor, memory.likeness(descriptor)))
        return sightings
