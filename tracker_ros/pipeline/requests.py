"""Boxes and points that wait for their frame, or for the tracker."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box, parse_point, target_box
from tracker_ros.pipeline.detections import DetectionLog
from tracker_ros.pipeline.history import Capture, History
from tracker_ros.pipeline.origin import Origin

MOST_WAITING = 16


@dataclass(eq=False)
class Request:
    box: Box | None
    """None for a point, until a detection or a mask gives it one."""
    origin: Origin
    point: tuple[float, float] | None = None
    label: str | None = None
    capture: Capture | None = None
    is_ready: bool = False
    """Whether only the tracker is missing."""


class Requests:
    """Each leaves through `accept` or through `reject`, once.

    A box keeps its frame from the moment that frame is known. Only a valid box pre-empts.
    """

    def __init__(
        self, history: History, detections: DetectionLog, reject: Callable[[str], None]
    ) -> None:
        self.taken: Request | None = None
        """The one that the tracker works on."""
        self._history, self._detections, self._reject = history, detections, reject
        self._open: list[Request] = []

    def __contains__(self, request: Request) -> bool:
        return request in self._open

    @property
    def ready(self) -> list[tuple[Request, Capture]]:
        """The oldest first."""
        return [(each, each.capture) for each in self._open if each.is_ready and each.capture]

    def add(self, request: Request, most: int = MOST_WAITING) -> None:
        self._open.append(request)
        self.resolve(request.origin.received)
        waiting = [other for other in self._open if other is not self.taken]
        if len(waiting) > most:
            self.reject(waiting[0], f"{most} newer boxes are waiting")

    def resolve(self, now: float) -> None:
        for request in [request for request in self._open if not request.is_ready]:
            try:
                self._resolve(request, now)
            except InputError as error:
                self.reject(request, str(error))

    def accept(self, request: Request, replaces_older: bool) -> None:
        if replaces_older:
            for older in self._open[: self._open.index(request)]:
                self.reject(older, "a newer box replaced it")
        self._open.remove(request)

    def reject(self, request: Request, reason: str) -> None:
        if request in self._open:
            self._open.remove(request)
            self._reject(reason)

    def reject_all(self, reason: str) -> None:
        for request in self._open.copy():
            self.reject(request, reason)

    def lose_frame(self, request: Request, reason: str, now: float) -> None:
        """Its frame cannot be decoded. A box without a stamp can take another."""
        if request.origin.stamp:
            self.reject(request, reason)
        else:
            request.capture, request.is_ready, self.taken = None, False, None
            self.resolve(now)

    def _resolve(self, request: Request, now: float) -> None:
        request.capture = capture = request.capture or request.origin.find(self._history, now)
        if not capture:
            return
        if request.point and not request.box:
            point = parse_point(request.point, capture.bounds)
            if self._detections.may_come(capture, request.origin.received, now):
                return
            if found := self._detections.under(point, capture):
                detection, request.capture = found
                request.box, request.label = detection.box, detection.label
        request.box = request.box and target_box(request.box, capture.bounds)
        request.is_ready = True
