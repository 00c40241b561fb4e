"""Looks at a frame with the short-term tracker and with the identity model."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import MIN_TARGET_SIDE, Box
from tracker_ros.longterm.describer import Describer, FeatureMap
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.neighbours import Neighbours
from tracker_ros.trackers.base import Candidate, ShortTermTracker
from tracker_ros.trackers.peaks import find_peaks

FILLING = 1 / 3
"""A box that spans this share of the image shows enough, however much of it is cut off."""
LEAST_INSIDE = 0.55


class Place(NamedTuple):
    box: Box
    similarity: float
    descriptor: np.ndarray


class SimilarityMap:
    """How like the target, its last sure view and each neighbour every place round a box is."""

    def __init__(self, features: FeatureMap, maps: np.ndarray, bounds: Box) -> None:
        self.features, self._bounds = features, bounds
        self.target, self.last_sure, self.neighbours = maps[0], maps[1], maps[2:]

    def best_places(self, count: int, besides: Box | None = None) -> list[Place]:
        return self._peaks(self.target, count, besides)

    def closest_look_alike(self, besides: Box) -> list[Place]:
        """One or none. Unlike `best_places`, it still finds what is known to be a distractor."""
        return self._peaks(self.last_sure, 1, besides)

    def _peaks(self, values: np.ndarray, count: int, besides: Box | None) -> list[Place]:
        features, is_open = self.features, self.features.open_places(self._bounds, besides)
        values = np.where(is_open, values, np.float32(-1))
        return [
            Place(
                features.box_at(peak.x, peak.y),
                self.target.item(peak.row, peak.column),
                features.descriptor(peak.row, peak.column),
            )
            for peak in find_peaks(values, count, features.parts - 1)
            if is_open[peak.row, peak.column]
        ]


class Observation:
    def __init__(self, candidates: list[Candidate], box: Box, similarities: SimilarityMap) -> None:
        self.candidate, self.runners_up = candidates[0], candidates[1:]
        self.box, self.map = box, similarities
        """The box has its part beyond the image's edge."""
        self.view = similarities.features.own_view()
        self.descriptor = self.view.descriptor
        self.similarity = min(_near_middle(similarities.target), 1.0)
        self.last_sure = _near_middle(similarities.last_sure)
        self.prominence = _prominence(similarities.target, similarities.features.parts // 2)

    @cached_property
    def others(self) -> list[Place]:
        """The places beside the box that are most like the target, the best first."""
        return self.map.best_places(2, besides=self.box)


class Observer:
    def __init__(self, tracker: ShortTermTracker, describer: Describer, memory: Memory) -> None:
        self._tracker, self._describer, self._memory = tracker, describer, memory
        self.neighbours = Neighbours(memory.identity)
        self.tile_span, self.descriptor_of = describer.tile_span, describer.descriptor_of

    def locate(self, frame: Frame, prior: Box, seconds: float) -> list[Candidate]:
        w = min(max(prior.w, MIN_TARGET_SIDE), 1.2 * frame.bounds.w)
        h = min(max(prior.h, MIN_TARGET_SIDE), 1.2 * frame.bounds.h)
        prior = Box.around(*prior.centre, w, h)
        return self._tracker.locate(self._memory.state, frame, prior, seconds)

    def observe(self, frame: Frame, candidates: list[Candidate]) -> Observation:
        box = completed(candidates[0].box, self._memory.habits.aspect, frame.bounds)
        return Observation(candidates, box, self.compare(frame, box))

    def compare(self, frame: Frame, box: Box, is_tile: bool = False) -> SimilarityMap:
        identity = self._memory.identity
        views = [identity.centred(self._memory.checkpoint.view.descriptor)]
        views += [neighbour.view for neighbour in self.neighbours.tracks]
        describe = self._describer.scan if is_tile else self._describer.describe
        features = describe(frame, box, identity.filters + views)
        return SimilarityMap(features, identity.similarities(features, views), frame.bounds)


def completed(box: Box, aspect: float, bounds: Box) -> Box:
    """Gives back the part beyond the image's edge, which a tracker cannot see."""
    x, y, w, h = box
    left, right, top, bottom = x < 1, x + w > bounds.w - 1, y < 1, y + h > bounds.h - 1
    if left + right + top + bottom != 1:
        return box
    if left or right:
        missing = max(h * aspect - w, 0.0) * (w < FILLING * bounds.w)
        return Box(x - missing * left, y, w + missing, h)
    missing = max(w / aspect - h, 0.0) * (h < FILLING * bounds.h)
    return Box(x, y - missing * top, w, h + missing)


def has_left(box: Box, bounds: Box) -> bool:
    sides = zip(box.intersection(bounds)[2:], box[2:], bounds[2:], strict=True)
    return any(seen < min(LEAST_INSIDE * own, FILLING * whole) for seen, own, whole in sides)


def _prominence(values: np.ndarray, apart: int) -> float:
    row, column = (side // 2 for side in values.shape)
    steps = (0, -apart), (0, apart), (-apart, 0), (apart, 0)
    return values.item(row, column) - max(values.item(row + y, column + x) for y, x in steps)


def _near_middle(values: np.ndarray) -> float:
    """The highest within one place of the middle, since no box sits exactly."""
    row, column = (side // 2 for side in values.shape)
    return float(values[row - 1 : row + 2, column - 1 : column + 2].max())
