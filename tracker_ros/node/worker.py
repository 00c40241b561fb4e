"""The thread that tracks. It always takes the newest image, so delay never builds up."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from tracker_ros import Box, InputError, Result, Tracker
from tracker_ros.camera.encodings import Decoder
from tracker_ros.longterm.history import Capture, History
from tracker_ros.longterm.track import GAP_SECONDS
from tracker_ros.node.requests import Request, Requests

if TYPE_CHECKING:
    from tracker_ros.node.reporter import Reporter

log = logging.getLogger(__name__)
CATCH_UP_SECONDS = 0.5
OVERTIME_SECONDS = 1.0
"""For a slow tracker. After that it jumps to the present, and searches if it must."""
LONGEST_STRIDE = 0.8 * GAP_SECONDS


class Worker:
    """Its public methods are for the ROS thread, and none of them waits for the tracker."""

    def __init__(
        self,
        make_tracker: Callable[[], Tracker],
        reporter: Reporter,
        settings: Mapping[str, Any],
        complain: Callable[[str], None],
    ) -> None:
        self.backend: str | None = None
        self.start_failure: Exception | None = None
        self.failure: str | None = None
        self._reporter, self._settings, self._complain = reporter, settings, complain
        self._lock = threading.Condition()
        self._history = History()
        self._requests = Requests(self._history, self.reject)
        self._decoder = Decoder()
        self._position: Capture | None = None
        """The last image that the tracker saw; None with no target."""
        self._stops = 0
        self._alarm: str | None = None
        """Why the target was reported lost behind the tracker's back."""
        self._answered_at = math.inf
        self._catch_up_by = self._step_seconds = 0.0
        self._lost_reason: str | None = None
        self._closing = False
        self._thread = threading.Thread(target=self._run, args=[make_tracker], daemon=True)
        self._thread.start()

    @property
    def newest(self) -> Capture | None:
        with self._lock:
            return self._history.newest

    def add_image(self, message: Any, bounds: Box, stamp: int) -> Capture:
        with self._lock:
            capture = self._history.add(message, bounds, stamp, time.monotonic())
            self._requests.resolve(capture.received)
            self._lock.notify()
            return capture

    def hold(self, holder: str, stamp: int, capture: Capture | None = None) -> None:
        with self._lock:
            if capture := capture or self._history.find(stamp):
                self._history.hold(holder, stamp, capture)
            else:
                self._history.await_stamp(holder, stamp)

    def submit(self, box: Box, stamp: int = 0) -> None:
        with self._lock:
            self._requests.add(Request(box, stamp, time.monotonic()))
            self._lock.notify()

    def reject(self, reason: str) -> None:
        with self._lock:
            self._reporter.rejected(self._history.newest, reason)

    def stop(self, reason: str) -> None:
        with self._lock:
            self._stops += 1
            self._requests.forget_before(math.inf)
            self._drop_target(reason)

    def forget_images(self) -> None:
        with self._lock:
            self._history.captures = []

    def watch(self) -> None:
        """Call it often: it withdraws a box that has gone stale."""
        with self._lock:
            now, limit = time.monotonic(), self._settings["silence_timeout"]
            self._requests.resolve(now)
            if self._requests.any_ready:
                self._lock.notify()
            if now - self._answered_at > limit:
                newest = self._history.newest
                is_stuck = newest and newest is not self._position and now - newest.received < limit
                self._raise_alarm("the tracker is stuck" if is_stuck else "the camera is silent")

    def close(self) -> None:
        with self._lock:
            self._closing = True
            self.stop("the node is shutting down")
            self._lock.notify()
        # An engine build cannot be interrupted, and is not worth waiting for.
        self._thread.join(timeout=3.0)

    def _run(self, make_tracker: Callable[[], Tracker]) -> None:
        try:
            tracker = make_tracker()
        except Exception as error:
            self.start_failure = error
            return
        self.backend = tracker.backend
        log.info("%s is ready on the %s back end", self._settings["tracker"], self.backend)
        while self._work(tracker):
            pass
        tracker.close()

    def _work(self, tracker: Tracker) -> bool:
        with self._lock:
            self._lock.wait_for(
                lambda: self._closing or self._requests.any_ready or self._backlog()
            )
            if self._closing:
                return False
            request, stops = self._requests.take(), self._stops
            capture = request.capture if request else self._next_capture()
            alarm, self._alarm = self._alarm, None
        assert capture
        try:
            tracker.lost_threshold = self._settings["lost_threshold"]
            tracker.lost_timeout = self._settings["lost_timeout"]
            if alarm:
                tracker.lose(alarm)
            if request:
                self._start(tracker, request, capture, stops)
            else:
                self._step(tracker, capture, stops)
        except InputError as error:
            self._skip(capture, request, error, stops)
        except Exception as error:
            self._fail(capture, request, error, stops)
        return True

    def _backlog(self) -> list[Capture]:
        return self._history.after(self._position) if self._position else []

    def _next_capture(self) -> Capture:
        """The newest image; while catching up, as small a stride as the deadline allows."""
        backlog = self._backlog()
        steps_left = (self._catch_up_by - time.monotonic()) / max(self._step_seconds, 1e-3)
        stride = backlog[: math.ceil(len(backlog) / max(steps_left, 1))]
        if self._position and time.monotonic() < self._catch_up_by + OVERTIME_SECONDS:
            # A longer stride would count as a break in the images, and lose the target.
            stride = [c for c in stride if c.time - self._position.time <= LONGEST_STRIDE] or stride
        return stride[-1]

    def _start(self, tracker: Tracker, request: Request, capture: Capture, stops: int) -> None:
        decoder = Decoder()
        result = tracker.init(
            decoder.decode(capture.message, capture.time, request.box), request.box
        )
        with self._lock:
            if stops != self._stops:
                return
            self._requests.forget_before(request.received)
            self._decoder, self._position = decoder, capture
            self._alarm = self._lost_reason = self.failure = None
            self._answered_at = time.monotonic()
            self._catch_up_by = self._answered_at + min(
                CATCH_UP_SECONDS, self._settings["silence_timeout"] / 2
            )
            self._reporter.initialized(capture, result)
            self._answer(capture, result, is_present=not self._backlog())

    def _step(self, tracker: Tracker, capture: Capture, stops: int) -> None:
        started, is_present = time.monotonic(), capture is self.newest
        is_overdue = started >= self._catch_up_by + OVERTIME_SECONDS
        result = tracker.update(self._decoder.decode(capture.message, capture.time))
        with self._lock:
            self._step_seconds = time.monotonic() - started
            if stops == self._stops:
                self._position, self.failure = capture, None
                self._answer(capture, result, is_present or is_overdue)

    def _answer(self, capture: Capture, result: Result, is_present: bool) -> None:
        now, self._lost_reason = time.monotonic(), result.reason or self._lost_reason
        if result.event == "stopped":
            self._drop_target(result.reason or "")
        elif is_present and not self._alarm:
            if now - capture.received > self._settings["silence_timeout"]:
                self._raise_alarm("the newest image is too old")
            else:
                self._catch_up_by, self._answered_at = 0.0, now
                self._reporter.answer(capture, result._replace(reason=self._lost_reason))
        elif not self._alarm:
            self._answered_at = now  # It is catching up, not stuck.

    def _skip(
        self, capture: Capture, request: Request | None, error: InputError, stops: int
    ) -> None:
        self._complain(f"skipping an image: {error}")
        with self._lock:
            self._history.discard(capture)
            if request and request.stamp:
                self.reject(str(error))
            elif request and stops == self._stops:
                self._requests.add(Request(request.box, 0, request.received))

    def _fail(
        self, capture: Capture, request: Request | None, error: Exception, stops: int
    ) -> None:
        reason = f"the tracker failed: {error!r}"
        if not self.failure:
            log.error("%s", reason, exc_info=error)
        with self._lock:
            self.failure = reason
            if request:  # The tracker may hold half of each target now.
                self.reject(reason)
                self._drop_target(reason)
            elif stops == self._stops:
                self._position = capture
                self._raise_alarm(reason)

    def _raise_alarm(self, reason: str) -> None:
        self._alarm = self._lost_reason = reason
        if self._answered_at < math.inf:
            self._answered_at = math.inf
            self._reporter.withdraw(reason)

    def _drop_target(self, reason: str) -> None:
        self._position, self._alarm, self._answered_at = None, None, math.inf
        self._reporter.stopped(reason)
