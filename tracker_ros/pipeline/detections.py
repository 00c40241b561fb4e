"""A detector's recent messages, each tied to the image that it is about."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tracker_ros.errors import InputError
from tracker_ros.geometry import MIN_TARGET_SIDE
from tracker_ros.longterm.detections import LATEST_SECONDS, Detection
from tracker_ros.pipeline.history import MAX_FRAMES, Capture, History
from tracker_ros.pipeline.origin import Origin

SAME_MOMENT, NEAR_MOMENT = 0.1, 0.5
"""Seconds from a clicked image to detections that end the wait, and to the farthest that count."""


@dataclass(eq=False)
class Batch:
    """One message."""

    detections: list[Detection]
    origin: Origin
    class_names: Mapping[str, str] = field(default_factory=dict)
    """By number, from detectors that give both."""
    time: float = math.nan
    """Its image's. The image itself is the history's to keep."""
    is_delivered: bool = False


class DetectionLog:
    def __init__(
        self, history: History, settings: Mapping[str, Any], refuse: Callable[[str], None]
    ) -> None:
        self._history, self._settings, self._refuse = history, settings, refuse
        self._early: deque[Batch] = deque(maxlen=MAX_FRAMES)
        self._batches: dict[float, Batch] = {}
        self._newest: Batch | None = None

    def add(self, batch: Batch) -> None:
        self._early.append(batch)

    def clear(self) -> None:
        self._early.clear()
        self._batches, self._newest = {}, None

    def resolve(self, now: float) -> None:
        for _ in range(len(self._early)):
            batch = self._early.popleft()
            try:
                if capture := batch.origin.find(self._history, now):
                    self._keep(batch, capture)
                elif now - batch.origin.received < LATEST_SECONDS:
                    self._early.append(batch)
            except InputError as error:
                self._refuse(str(error))

    def take(self) -> list[Batch]:
        """Those that the tracker has yet to get, in the order of their images."""
        batches = [batch for _, batch in sorted(self._batches.items()) if not batch.is_delivered]
        for batch in batches:
            batch.is_delivered = True
        return batches

    def repeat_from(self, capture: Capture) -> None:
        """For a new target. The others ignore what they have had."""
        for batch in self._batches.values():
            batch.is_delivered &= batch.time < capture.time

    def may_come(self, capture: Capture, asked: float, now: float) -> bool:
        """Whether a detector is running, and has yet to reach this image."""
        newest = self._newest
        if not newest or now - min(asked, newest.origin.received) >= LATEST_SECONDS:
            return False
        return newest.time < capture.time - SAME_MOMENT

    def under(
        self, point: tuple[float, float], capture: Capture
    ) -> tuple[Detection, Capture] | None:
        """The detection with its centre nearest, and the best image to start on it."""
        time = min(self._batches, key=lambda time: abs(time - capture.time), default=math.inf)
        if abs(time - capture.time) > NEAR_MOMENT:
            return None
        x, y = point
        hits = [
            each
            for each in self._usable(self._batches[time], capture)
            if 0 <= x - each.box.x <= each.box.w and 0 <= y - each.box.y <= each.box.h
        ]
        return _nearest(hits, point, self._image_at(time) or capture)

    def most_central(self, name: str, since: float) -> tuple[Detection, Capture] | None:
        """Of a class, in the newest message if that came after `since`."""
        batch = self._newest
        if not (batch and batch.origin.received >= since):
            return None
        if not (capture := self._image_at(batch.time)):
            return None
        wanted = batch.class_names.get(name, name).casefold()
        hits = [d for d in self._usable(batch, capture) if (d.label or "").casefold() == wanted]
        return _nearest(hits, capture.bounds.centre, capture)

    def _keep(self, batch: Batch, capture: Capture) -> None:
        batch.time, self._batches[capture.time], self._newest = capture.time, batch, batch
        oldest = min((kept.time for kept in self._history.captures), default=capture.time)
        held = [still.time for still in self._history.held]
        self._batches = {
            time: kept
            for time, kept in self._batches.items()
            if time >= oldest - NEAR_MOMENT or any(abs(time - at) <= NEAR_MOMENT for at in held)
        }

    def _image_at(self, time: float) -> Capture | None:
        return next((kept for kept in self._history.captures if kept.time == time), None)

    def _usable(self, batch: Batch, capture: Capture) -> list[Detection]:
        return [
            each
            for each in batch.detections
            if each.score >= self._settings["min_detection_score"]
            and min(each.box.intersection(capture.bounds)[2:]) >= MIN_TARGET_SIDE
        ]


def _nearest(
    detections: list[Detection], point: tuple[float, float], capture: Capture
) -> tuple[Detection, Capture] | None:
    if not detections:
        return None
    return min(detections, key=lambda each: math.dist(each.box.centre, point)), capture
