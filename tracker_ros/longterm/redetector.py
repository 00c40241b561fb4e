"""A trained network that, if the user gives one, proposes where a lost target may be."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.peaks import find_peaks


@dataclass(frozen=True)
class RedetectorSettings:
    crop: int
    tile: int
    small_tile: int
    target: int
    stride: int
    views: int
    channels: int


class Redetector:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        self.settings, self._runtime = model.settings_as(RedetectorSettings), runtime
        self._parts = self.settings.target // self.settings.stride
        self.tile_span = self.settings.small_tile / self.settings.target
        self.most_views = self.settings.views

    def describe(self, frame: Frame, box: Box) -> np.ndarray:
        parts, no_view = self._parts, np.zeros(1, np.float32)
        cells = self._run("describe", self.settings.crop, frame, box, [no_view])["cells"]
        first = (len(cells) - parts) // 2
        return cells[first : first + parts, first : first + parts].transpose(2, 0, 1) / parts

    def scan(self, frame: Frame, like: Box, views: list[np.ndarray]) -> list[Box]:
        """The place in the tile round `like` that is nearest to any of the views."""
        cosines = self._run("scan_small", self.settings.small_tile, frame, like, views)["cosines"]
        (peak,) = find_peaks(cosines.max(axis=0), 1, self._parts)
        x, y = ((place - cosines.shape[1] / 2) / self._parts for place in (peak.x, peak.y))
        return [like.shifted(x * like.w, y * like.h)]

    def _run(
        self, graph: str, side: int, frame: Frame, box: Box, views: list[np.ndarray]
    ) -> dict[str, np.ndarray]:
        settings = self.settings
        crop = frame.crop(box.grown(side / settings.target), side)
        # Repeating views fills the graph's fixed slots without changing the best cosine.
        slots = np.resize(views, (settings.views, settings.channels, self._parts, self._parts))
        return self._runtime.run(graph, crop=crop[None], views=slots)
