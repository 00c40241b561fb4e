"""Boxes that wait for their frame, or for the tracker."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box, target_box
from tracker_ros.pipeline.history import Capture, History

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
    """Each box leaves through `accept` or through `reject`, once.

    A box keeps its frame from the moment that frame is known. Only a valid box pre-empts.
    """

    def __init__(self, history: History, reject: Callable[[str], None]) -> None:
        self._history, self._reject = history, reject
        self._open: list[Request] = []
        self._taken: Request | None = None

    def __contains__(self, request: Request) -> bool:
        return request in self._open

    @property
    def any_ready(self) -> bool:
        return any(request.capture for request in self._open)

    def add(self, request: Request) -> None:
        self._open.append(request)
        self.resolve(request.received)
        waiting = [other for other in self._open if other is not self._taken]
        if len(waiting) > MOST_WAITING:
            self.reject(waiting[0], f"{MOST_WAITING} newer boxes are waiting")

    def resolve(self, now: float) -> None:
        for request in [request for request in self._open if not request.capture]:
            try:
                if capture := self._frame_of(request, now):
                    request.box, request.capture = target_box(request.box, capture.bounds), capture
            except InputError as error:
                self.reject(request, str(error))

    def take(self) -> Request | None:
        """The newest box that has its frame. Older ones stay, in case the tracker refuses it."""
        self._taken = next((request for request in reversed(self._open) if request.capture), None)
        return self._taken

    def accept(self, request: Request) -> None:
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
        if request.stamp:
            self.reject(request, reason)
        else:
            request.capture = self._taken = None
            self.resolve(now)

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
