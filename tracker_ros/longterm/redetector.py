"""A trained network that, if the user gives one, proposes where a lost target may be."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.peaks import find_peaks

VIEW_SECONDS = 1.0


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

    def describe(self, frame: Frame, box: Box) -> np.ndarray:
        parts, no_view = self._parts, np.zeros(1, np.float32)
        cells = self._run("describe", self.settings.crop, frame, box, [no_view])["cells"]
        first = (len(cells) - parts) // 2
        return cells[first : first + parts, first : first + parts].transpose(2, 0, 1) / parts

    def scan(self, frame: Frame, like: Box, views: list[np.ndarray]) -> Box:
        """The place in the tile round `like` that is nearest to any of the views."""
        cosines = self._run("scan_small", self.settings.small_tile, frame, like, views)["cosines"]
        (peak,) = find_peaks(cosines.max(axis=0), 1, self._parts)
        x, y = ((place - cosines.shape[1] / 2) / self._parts for place in (peak.x, peak.y))
        return like.shifted(x * like.w, y * like.h)

    def _run(
        self, graph: str, side: int, frame: Frame, box: Box, views: list[np.ndarray]
    ) -> dict[str, np.ndarray]:
        settings = self.settings
        crop = frame.crop(box.grown(side / settings.target), side)
        # Repeating views fills the graph's fixed slots without changing the best cosine.
        slots = np.resize(views, (settings.views, settings.channels, self._parts, self._parts))
        return self._runtime.run(graph, crop=crop[None], views=slots)


class Proposer:
    """One target's views for a re-detector. The identity model still judges what it proposes."""

    def __init__(self, redetector: Redetector, frame: Frame, box: Box) -> None:
        self._redetector, settings = redetector, redetector.settings
        self.tile_span = settings.small_tile / settings.target
        self._first = redetector.describe(frame, box)
        self._later: deque[tuple[float, np.ndarray]] = deque(maxlen=settings.views - 1)
        self._next_view, self._sure_until = frame.stamp + VIEW_SECONDS, frame.stamp

    def learn(self, frame: Frame, box: Box, sure_until: float) -> None:
        self._sure_until = sure_until
        if frame.stamp >= self._next_view:
            self._later.append((frame.stamp, self._redetector.describe(frame, box)))
            self._next_view = frame.stamp + VIEW_SECONDS

    def propose(self, frame: Frame, like: Box) -> Box:
        sure = [view for stamp, view in self._later if stamp <= self._sure_until]
        return self._redetector.scan(frame, like, [self._first, *sure])
