"""Describes places in a frame, and sweeps the whole frame for the target a tile at a time."""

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

OTHER_SCALES = (1.8, 0.55)
SMALLEST_SOUGHT = 12.0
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

    def scan(self, frame: Frame, like: Box, index: int, memory: Memory) -> list[Sighting]:
        """Step `index` of an endless sweep for a target shaped like `like`.

        Every other step looks for its own size; the rest share the larger and the smaller.
        """
        bounds = frame.bounds
        others = [
            box
            for box in map(like.grown, OTHER_SCALES)
            if SMALLEST_SOUGHT <= box.size <= 1.2 * bounds.size
        ]
        turn, is_other = divmod(index, 2) if others else (index, 0)
        grids = [self._grid(bounds, box) for box in (others if is_other else [like])]
        turn %= sum(len(xs) * len(ys) for _, xs, ys in grids)
        for box, xs, ys in grids:
            if turn < len(xs) * len(ys):
                row, column = divmod(turn, len(xs))
                return self.scan_around(
                    frame, Box.around(xs[column], ys[row], box.w, box.h), memory
                )
            turn -= len(xs) * len(ys)
        raise AssertionError("the turn is within the grids")

    def scan_around(self, frame: Frame, box: Box, memory: Memory) -> list[Sighting]:
        cells = self._cells("scan", self._settings.tile, frame, box)
        sightings = self._peaks(cells, box, memory, PEAKS_A_TILE)
        return [s for s in sightings if s.box.intersection(frame.bounds).area > 0.4 * s.box.area]

    def _grid(self, bounds: Box, box: Box) -> tuple[Box, np.ndarray, np.ndarray]:
        """The centres of the tiles that cover the image."""
        across = self._settings.tile / self._settings.target
        tile = box.grown(across)

        def centres(length: float, side: float) -> np.ndarray:
            if length <= side:
                return np.array([length / 2])
            count = 1 + math.ceil((length - side) / (side * (1 - TILE_OVERLAP / across)))
            return np.linspace(side / 2, length - side / 2, count)

        return box, centres(bounds.w, tile.w), centres(bounds.h, tile.h)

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
