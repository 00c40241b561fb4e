"""Boxes that wait for their frame, or for the worker."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box, target_box
from tracker_ros.longterm.history import Capture, History

WAIT_SECONDS = 1.0
LATE_STAMP = 0.1
"""After the wait, a stamp this many seconds past the newest frame still means that frame."""
MOST_WAITING = 16


@dataclass(eq=False)
class Request:
    box: Box
    stamp: int
    """In nanoseconds; 0 means the newest frame."""
    received: float
    capture: Capture | None = None


class Requests:
    """A box keeps its frame from the moment that frame is known. Only a valid box pre-empts."""

    def __init__(self, history: History, reject: Callable[[str], None]) -> None:
        self._history, self._reject = history, reject
        self._waiting: list[Request] = []

    @property
    def any_ready(self) -> bool:
        return any(request.capture for request in self._waiting)

    def add(self, request: Request) -> None:
        self._waiting = [*self._waiting, request][-MOST_WAITING:]
        self.resolve(request.received)

    def resolve(self, now: float) -> None:
        for request in [request for request in self._waiting if not request.capture]:
            try:
                if capture := self._frame_of(request, now):
                    request.box, request.capture = target_box(request.box, capture.bounds), capture
            except InputError as error:
                self._waiting.remove(request)
                self._reject(str(error))

    def take(self) -> Request | None:
        """The newest box that has its frame. Older ones stay until `forget_before`."""
        request = next((request for request in reversed(self._waiting) if request.capture), None)
        if request:
            self._waiting.remove(request)
        return request

    def forget_before(self, received: float) -> None:
        self._waiting = [request for request in self._waiting if request.received > received]

    def _frame_of(self, request: Request, now: float) -> Capture | None:
        newest = self._history.newest
        capture = self._history.find(request.stamp) if request.stamp else newest
        if capture or not request.stamp:
            return capture
        stamp = f"{request.stamp / 1e9:.3f}"
        if newest and request.stamp < newest.stamp:
            raise InputError(
                f"the frame at {stamp} s is no longer kept; a zero stamp means the newest"
            )
        if now - request.received < WAIT_SECONDS:
            return None
        if newest and newest.stamp and (request.stamp - newest.stamp) / 1e9 <= LATE_STAMP:
            return newest
        raise InputError(f"no frame with the stamp {stamp} s came; a zero stamp means the newest")
