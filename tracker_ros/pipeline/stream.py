"""Decides which image or box the tracker gets next, and which of its results are given out."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from queue import Queue
from typing import Any

from tracker_ros import Box, InputError, Result, Tracker
from tracker_ros.camera.encodings import Decoder, image_bounds
from tracker_ros.frame import Frame
from tracker_ros.pipeline.catch_up import CATCH_UP_SECONDS, CatchUp
from tracker_ros.pipeline.history import Capture, History
from tracker_ros.pipeline.outputs import BadImage, Event, Output
from tracker_ros.pipeline.report import Report
from tracker_ros.pipeline.requests import Request, Requests
from tracker_ros.pipeline.watchdog import Watchdog

log = logging.getLogger(__name__)
TRACKER_SETTINGS = ("lost_threshold", "lost_timeout", "reacquire")
"""Handed to the tracker before each step, so that they can change at any time."""


@dataclass(eq=False)
class Target:
    report: Report
    watchdog: Watchdog
    decoder: Decoder
    position: Capture
    """The last image that the tracker saw."""
    catch_up: CatchUp | None
    lost_reason: str | None = None


class Pipeline:
    """One thread calls `step`. Any thread may call the rest, none of which waits for the tracker.

    Under its lock it only keeps books: it neither tracks, decodes nor logs there, and what it has
    to say goes to `outputs`.

    Args:
        settings: `silence_timeout` and `TRACKER_SETTINGS`, read anew at each use.
        clock: Steady seconds.
    """

    def __init__(self, settings: Mapping[str, Any], clock: Callable[[], float]) -> None:
        self.outputs: Queue[Output] = Queue()
        self.target_id = 0
        """Of the current target, or the last."""
        self.failure: str | None = None
        self._settings, self._clock = settings, clock
        self._lock = threading.Condition()
        self._history = History()
        self._requests = Requests(self._history, self.reject)
        self._target: Target | None = None
        self._step_seconds, self._reset_at = 0.0, clock()

    @property
    def state(self) -> str:
        with self._lock:
            return self._target.report.state if self._target else "idle"

    @property
    def newest(self) -> Capture | None:
        with self._lock:
            return self._history.newest

    @property
    def seconds_silent(self) -> float:
        """How long there has been no usable image; 0 until that is `silence_timeout`."""
        newest = self.newest
        seconds = self._clock() - (newest.received if newest else self._reset_at)
        return seconds if seconds > self._timeout else 0.0

    def add_image(self, message: Any, stamp: int) -> Capture:
        """Takes the fields of an Image or CompressedImage.

        A broken or repeated one raises `InputError`.
        """
        bounds = image_bounds(message)
        with self._lock:
            capture = self._history.add(message, bounds, stamp, self._clock())
            self._requests.resolve(capture.received)
            self._lock.notify_all()
            return capture

    def hold(self, holder: str, stamp: int, capture: Capture | None = None) -> None:
        with self._lock:
            if capture := capture or self._history.find(stamp):
                self._history.hold(holder, stamp, capture)
            else:
                self._history.await_stamp(holder, stamp)

    def submit(self, box: Box, stamp: int = 0) -> None:
        """It is answered by one `initialized` or one `rejected`."""
        with self._lock:
            self._requests.add(Request(box, stamp, self._clock()))
            self._lock.notify_all()

    def reject(self, reason: str) -> None:
        with self._lock:
            details = {"reason": reason}
            self.outputs.put(Event("rejected", self.newest, self.state, self.target_id, details))

    def stop(self, reason: str) -> None:
        with self._lock:
            self._requests.reject_all(f"a stop came before it started: {reason}")
            self._drop_target(reason)

    def reset(self) -> None:
        """Forgets the camera's images and the tracker's failure, as when either may change."""
        with self._lock:
            self._history.captures, self._reset_at, self.failure = [], self._clock(), None

    def watch(self) -> None:
        """Call it often: it ends the wait for a frame, and withdraws a box that has gone stale."""
        with self._lock:
            now, target = self._clock(), self._target
            self._requests.resolve(now)
            if self._requests.any_ready:
                self._lock.notify_all()
            if target and target.watchdog.is_overdue(now, self._timeout):
                is_stuck = self._backlog() and not self.seconds_silent
                camera = f"the camera is {'frozen' if self._history.is_frozen else 'silent'}"
                self._alarm(target, "the tracker is stuck" if is_stuck else camera)

    def wait(self, cancelled: threading.Event) -> bool:
        """Blocks until `step` has work. False once `cancelled` is set and `wake` is called."""
        with self._lock:
            self._lock.wait_for(
                lambda: cancelled.is_set() or self._requests.any_ready or self._backlog()
            )
            return not cancelled.is_set()

    def wake(self) -> None:
        with self._lock:
            self._lock.notify_all()

    def step(self, tracker: Tracker) -> bool:
        """Starts on one box, or else tracks one image. False if there was neither."""
        with self._lock:
            request, target = self._requests.take(), self._target
            capture = request.capture if request else self._next_capture()
            if capture is None:
                return False
            alarm = target.watchdog.take_alarm() if target else None
        try:
            for name in TRACKER_SETTINGS:
                setattr(tracker, name, self._settings[name])
            if alarm:
                tracker.lose(alarm)
            if request:
                self._start(tracker, request, capture)
            elif target:
                self._track(tracker, target, capture)
        except Exception as error:
            self._fail(error, request, target, capture)
        return True

    @property
    def _timeout(self) -> float:
        return float(self._settings["silence_timeout"])

    def _backlog(self) -> list[Capture]:
        return self._history.after(self._target.position) if self._target else []

    def _next_capture(self) -> Capture | None:
        """The newest image, so that delay never builds up; during a catch-up, the next stride."""
        target, backlog = self._target, self._backlog()
        if not (target and backlog):
            return None
        if target.catch_up:
            now = self._clock()
            capture = target.catch_up.choose(target.position, backlog, now, self._step_seconds)
            if capture is not backlog[-1]:
                return capture
            target.catch_up = None
        return backlog[-1]

    def _decode(
        self, decoder: Decoder, capture: Capture, request: Request | None = None
    ) -> Frame | None:
        try:
            return decoder.decode(capture.message, capture.time, request.box if request else None)
        except InputError as error:
            with self._lock:
                self.outputs.put(BadImage(str(error)))
                self._history.discard(capture)
                if request:
                    self._requests.lose_frame(request, str(error), self._clock())
            return None

    def _start(self, tracker: Tracker, request: Request, capture: Capture) -> None:
        decoder = Decoder()
        if not (frame := self._decode(decoder, capture, request)):
            return
        try:
            result = tracker.init(frame, request.box)
        except InputError as error:
            with self._lock:
                self._requests.reject(request, str(error))
            return
        with self._lock:
            if request not in self._requests:  # A stop came meanwhile.
                return
            self._requests.accept(request)
            self.target_id += 1
            now, self.failure = self._clock(), None
            deadline = now + min(CATCH_UP_SECONDS, self._timeout / 2)
            catch_up = CatchUp(deadline) if self._history.after(capture) else None
            report = Report(self.target_id, capture, result, self.outputs.put)
            self._target = Target(report, Watchdog(now), decoder, capture, catch_up)
            self._answer(self._target, result, tracker.state)

    def _track(self, tracker: Tracker, target: Target, capture: Capture) -> None:
        started = self._clock()
        if not (frame := self._decode(target.decoder, capture)):
            return
        result = tracker.update(frame)
        with self._lock:
            self._step_seconds = self._clock() - started
            if target is self._target:
                target.position, self.failure = capture, None
                self._answer(target, result, tracker.state)

    def _answer(self, target: Target, result: Result, state: str) -> None:
        now, target.lost_reason = self._clock(), result.reason or target.lost_reason
        if state == "idle":
            self._drop_target(result.reason)
        elif target.watchdog.alarm:
            return  # The tracker has yet to hear of it, so this result is out of date.
        elif target.catch_up:
            target.watchdog.note_progress(now)
        elif now - target.position.received > self._timeout:
            self._alarm(target, "the newest image is too old")
        else:
            target.watchdog.note_progress(now)
            target.report.answer(target.position, result._replace(reason=target.lost_reason), state)

    def _fail(
        self, error: Exception, request: Request | None, target: Target | None, capture: Capture
    ) -> None:
        reason = f"the tracker failed: {error!r}"
        if not self.failure:
            log.error("%s", reason, exc_info=error)
        with self._lock:
            self.failure = reason
            if request and request in self._requests:
                self._requests.reject(request, reason)
                self._drop_target(reason)  # The tracker may hold half of each target now.
            elif target and target is self._target:
                target.position = capture
                self._alarm(target, reason)

    def _alarm(self, target: Target, reason: str) -> None:
        target.lost_reason = reason
        if target.watchdog.raise_alarm(reason):
            target.report.withdraw("lost", reason)

    def _drop_target(self, reason: str | None) -> None:
        if self._target:
            self._target.report.withdraw("idle", reason)
            self._target = None
