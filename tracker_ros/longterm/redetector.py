"""Describes places in a frame, and scans it for the target a tile at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.memory import Memory, likeness_from
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.peaks import find_peaks

TILE_OVERLAP = 1.25
"""In target sizes, so that every place is seen whole in some tile."""
PEAKS_A_TILE = 4


@dataclass(frozen=True)
class RedetectorSettings:
    crop: int
    tile: int
    target: int
    stride: int
    views: int
    channels: int
    small_tile: int = 0
    """0 in a model that has no `scan_small` graph."""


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
    def __init__(self, model: Model, runtime: Runtime, small_tiles: bool = False) -> None:
        self._settings = settings = model.settings_as(RedetectorSettings)
        self._runtime, self._parts = runtime, settings.target // settings.stride
        self._sides = {
            "describe": settings.crop,
            "scan": settings.tile,
            "scan_small": settings.small_tile,
        }
        self._scan = "scan_small" if small_tiles and settings.small_tile else "scan"

    def describe(self, frame: Frame, box: Box) -> np.ndarray:
        no_views = np.zeros((1, self._settings.channels * self._parts**2))
        return self._descriptor(self._compare("describe", frame, box, no_views)["cells"])

    def inspect(self, frame: Frame, box: Box, memory: Memory) -> tuple[Sighting, Sighting]:
        """What is at `box`, and the place close by that is most like the target."""
        maps = self._compare("describe", frame, box, memory.views)
        here = self._descriptor(maps["cells"])
        return Sighting(box, here, memory.likeness(here)), self._peaks(maps, box, memory, 1)[0]

    def tiling(self, bounds: Box, like: Box) -> Tiling:
        """The places to `scan` so as to cover the image, for a target of this size."""
        across = self._sides[self._scan] / self._settings.target
        tile = like.grown(across)

        def centres(length: float, side: float) -> np.ndarray:
            if length <= side:
                return np.array([length / 2])
            count = 1 + math.ceil((length - side) / (side * (1 - TILE_OVERLAP / across)))
            return np.linspace(side / 2, length - side / 2, count)

        return Tiling(like, centres(bounds.w, tile.w), centres(bounds.h, tile.h))

    def scan(self, frame: Frame, box: Box, memory: Memory) -> list[Sighting]:
        """The places most like the target in one tile round `box`."""
        maps = self._compare(self._scan, frame, box, memory.views)
        sightings = self._peaks(maps, box, memory, PEAKS_A_TILE)
        return [s for s in sightings if s.box.intersection(frame.bounds).area > 0.4 * s.box.area]

    def _compare(
        self, graph: str, frame: Frame, box: Box, views: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The network's maps round `box`, which is stretched to a square."""
        settings, side = self._settings, self._sides[graph]
        crop = frame.crop(box.grown(side / settings.target), side)
        # Repeating views fills the graph's fixed slots without changing any likeness.
        slots = np.resize(views, (settings.views, settings.channels, self._parts, self._parts))
        return self._runtime.run(graph, crop=crop[None], views=slots)

    def _descriptor(self, cells: np.ndarray, x: float = 0.0, y: float = 0.0) -> np.ndarray:
        """Of the place that is `x`, `y` cells from the map's centre."""
        parts, last = self._parts, len(cells) - self._parts
        x, y = (min(max(last / 2 + offset, 0), last) for offset in (x, y))
        column, row = min(int(x), last - 1), min(int(y), last - 1)
        if (x, y) == (column, row):  # The network's own cells have unit length already.
            return np.ravel(
                cells[row : row + parts, column : column + parts].transpose(2, 0, 1) / parts
            )
        block = cells[row : row + parts + 1, column : column + parts + 1]
        block = block[:-1] + (y - row) * (block[1:] - block[:-1])
        grid = (block[:, :-1] + (x - column) * (block[:, 1:] - block[:, :-1])).transpose(2, 0, 1)
        return np.ravel(grid / (parts * np.maximum(np.linalg.norm(grid, axis=0), 1e-6)))

    def _peaks(
        self, maps: dict[str, np.ndarray], like: Box, memory: Memory, count: int
    ) -> list[Sighting]:
        cells, cosines = maps["cells"], maps["cosines"]
        parts, places = self._parts, cosines.shape[1]
        sightings = []
        for peak in find_peaks(likeness_from(cosines), count, radius=parts - 1):
            x, y = peak.x - places / 2, peak.y - places / 2
            descriptor = self._descriptor(cells, x, y)
            box = like.shifted(x * like.w / parts, y * like.h / parts)
            sightings.append(Sighting(box, descriptor, memory.likeness(descriptor)))
        return sightings
