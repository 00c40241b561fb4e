"""Describes every place round a box, in one pass of the identity network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model

CLEAR = 0.3
"""A place that shares less than this with a box shows something else."""
LEAST_INSIDE = 0.5


@dataclass(frozen=True)
class DescriberSettings:
    crop: tuple[int, int]
    tile: tuple[int, int]
    target: int
    stride: int
    filters: int
    channels: int


class View(NamedTuple):
    descriptor: np.ndarray
    surroundings: np.ndarray | None = None
    """Left, right, above and below. A saved target has none."""

    def backdrop_change(self, old: View) -> float:
        """On the side that has changed least: what comes in front leaves one side as it was."""
        if self.surroundings is None or old.surroundings is None:
            return 0.0
        return float(np.linalg.norm(self.surroundings - old.surroundings, axis=1).min())


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """A place is a box of the size of `centre`. Places are one stripe's height apart."""

    centre: Box
    stripes: np.ndarray
    responses: np.ndarray
    """For each filter, its product with the descriptor of each place."""

    @property
    def parts(self) -> int:
        """Stripes in a descriptor, which is also places in a box's side."""
        return int(len(self.stripes) - self.responses.shape[1] + 1)

    def box_at(self, x: float, y: float) -> Box:
        """From a place in cells, where cell `i` has its centre at `i + 0.5`."""
        (rows, columns), box, parts = self.responses.shape[1:], self.centre, self.parts
        return box.shifted((x - columns / 2) * box.w / parts, (y - rows / 2) * box.h / parts)

    def place_of(self, box: Box) -> tuple[float, float]:
        (rows, columns), own, parts = self.responses.shape[1:], self.centre, self.parts
        (x, y), (own_x, own_y) = box.centre, own.centre
        return columns / 2 + (x - own_x) * parts / own.w, rows / 2 + (y - own_y) * parts / own.h

    def descriptor(self, row: int, column: int) -> np.ndarray:
        """A unit vector."""
        return self.stripes[row : row + self.parts, column].flatten()

    def own_descriptor(self) -> np.ndarray:
        rows, columns = self.responses.shape[1:]
        return self.descriptor(rows // 2, columns // 2)

    def own_view(self) -> View:
        parts, (row, column) = self.parts, (side // 2 for side in self.responses.shape[1:])
        beside = self.stripes[row : row + parts, [column - parts, column + parts]].mean(0)
        sides = np.vstack([beside, self.stripes[[row - 1, row + parts], column]])
        return View(self.own_descriptor(), sides * parts**0.5)

    def descriptor_at(self, box: Box) -> np.ndarray | None:
        """Of the nearest place, if the map reaches so far."""
        (rows, columns), (x, y) = self.responses.shape[1:], self.place_of(box)
        return self.descriptor(int(y), int(x)) if 0 <= x < columns and 0 <= y < rows else None

    def open_places(self, bounds: Box, besides: Box | None = None) -> np.ndarray:
        """Which places are mostly in the image, and clear of `besides`."""
        least = LEAST_INSIDE * min(bounds.area / self.centre.area, 1)
        is_inside = self._shares(bounds) > least
        return is_inside & (self._shares(besides) < CLEAR) if besides else is_inside

    def spread_over(self, bounds: Box, besides: Box) -> list[np.ndarray]:
        """The descriptors of the open places that lie a whole box apart."""
        first, apart = self.parts // 2, self.parts
        places = np.argwhere(self.open_places(bounds, besides)[first::apart, first::apart])
        return [self.descriptor(row, column) for row, column in places * apart + first]

    def _shares(self, box: Box) -> np.ndarray:
        """The share of each place that lies inside `box`."""
        (rows, columns), (x, y), parts = self.responses.shape[1:], self.place_of(box), self.parts
        across, down = (
            ((1 + side) / 2 - abs(np.arange(0.5, count) - at) / parts).clip(0, min(side, 1))
            for count, at, side in (
                (columns, x, box.w / self.centre.w),
                (rows, y, box.h / self.centre.h),
            )
        )
        return np.asarray(down[:, None] * across)


class Describer:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._settings, self._runtime = model.settings_as(DescriberSettings), runtime
        self.tile_span = self._settings.tile[0] / self._settings.target
        """A tile's side, in target sizes."""

    def describe(self, frame: Frame, box: Box, filters: Sequence[np.ndarray] = ()) -> FeatureMap:
        """The box and its near surroundings."""
        return self._run("describe", self._settings.crop, frame, box, filters)

    def descriptor_of(self, frame: Frame, box: Box) -> np.ndarray:
        return self.describe(frame, box).own_descriptor()

    def scan(self, frame: Frame, box: Box, filters: Sequence[np.ndarray] = ()) -> FeatureMap:
        """The same for a tile, which is larger."""
        return self._run("scan", self._settings.tile, frame, box, filters)

    def _run(
        self,
        graph: str,
        size: tuple[int, int],
        frame: Frame,
        box: Box,
        filters: Sequence[np.ndarray],
    ) -> FeatureMap:
        settings, (width, height) = self._settings, size
        sides = box.w * width / settings.target, box.h * height / settings.target
        crop = frame.crop(Box.around(*box.centre, *sides), width, height)
        parts = settings.target // settings.stride
        slots = np.zeros((settings.filters, parts, settings.channels), np.float32)
        for slot, values in zip(slots, filters, strict=False):
            slot[:] = values.reshape(slot.shape)
        maps = self._runtime.run(graph, crop=crop[None], filters=slots)
        return FeatureMap(box, maps["stripes"], maps["responses"])
