"""Does the scheduled work on a tracker. It takes the lock only before and after each call."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from tracker_ros import Box, InputError, MultiTracker, Result
from tracker_ros.camera.encodings import Decoder
from tracker_ros.frame import Frame
from tracker_ros.geometry import target_box
from tracker_ros.longterm.multi_tracker import Target
from tracker_ros.pipeline.catch_up import CATCH_UP_SECONDS, CatchUp
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.outputs import BadImage
from tracker_ros.pipeline.requests import Request
from tracker_ros.pipeline.schedule import FileJob, Schedule, Start, Stride

log = logging.getLogger(__name__)
TRACKER_SETTINGS = ("lost_threshold", "lost_timeout", "reacquire", "min_detection_score")
"""Handed to the tracker before each step, so that they can change at any time."""


class Stepper:
    def __init__(self, schedule: Schedule) -> None:
        self.failure: str | None = None
        self._schedule, self._lock, self._clock = schedule, schedule.lock, schedule.clock
        self._roster, self._requests = schedule.roster, schedule.requests
        self._decoder, self._step_seconds = Decoder(), 0.0

    def step(self, tracker: MultiTracker) -> bool:
        with self._lock:
            if not self._schedule.has_work:
                return False
            due = self._schedule.due()
            alarms = {entry.key: entry.watchdog.take_alarm() for entry in self._roster}
        with self._guard(lambda _: None):
            self._synchronise(tracker, alarms)
        starts = [start for start in due if not self._correct(tracker, *start)]
        with self._lock:
            work = self._schedule.choose(starts, self._step_seconds)
        match work:
            case Start(request, capture):
                with self._guard(partial(self._requests.reject, request), InputError):
                    (self._start if request.box else self._outline)(tracker, request, capture)
            case Stride():
                with self._guard(partial(self._give_up, work)):
                    self._track(tracker, work)
            case FileJob():
                with self._guard(partial(self._fail_job, work), InputError, OSError):
                    (self._load if work.is_load else self._save)(tracker, work)
        with self._lock:
            for entry in self._roster:
                if entry.catch_up and not entry.watchdog.alarm:  # It may be waiting its turn.
                    entry.watchdog.note_progress(self._clock())
            self._roster.summarise()
        return True

    @contextmanager
    def _guard(self, tell: Callable[[str], None], *refusals: type[Exception]) -> Iterator[None]:
        """`tell` gets the reason, under the lock. Only `refusals` are not the tracker's fault."""
        try:
            yield
        except Exception as error:
            reason = str(error)
            if not isinstance(error, refusals):
                reason = f"the tracker failed: {error!r}"
                if not self.failure:
                    log.error("%s", reason, exc_info=error)
                self.failure = reason
            with self._lock:
                tell(reason)

    def _synchronise(self, tracker: MultiTracker, alarms: dict[int, str | None]) -> None:
        for name in TRACKER_SETTINGS:
            setattr(tracker, name, self._schedule.settings[name])
        for key in tracker.ids:
            if key not in alarms:
                tracker.remove(key)
            elif alarm := alarms[key]:
                tracker.lose(key, alarm)

    def _correct(self, tracker: MultiTracker, request: Request, capture: Capture) -> bool:
        """Whether the box is on a target, and so starts none."""
        key = None
        with self._guard(partial(self._requests.reject, request), InputError):
            key = tracker.correct(request.box, capture.time) if request.box else None
        with self._lock:
            for entry in self._roster:
                if entry.key == key and entry.is_tracking and request in self._requests:
                    self._requests.accept(request, self._roster.is_single)
                    entry.label = request.label or entry.label
                    entry.report.confirm(capture, Result(request.box, 1.0), corrected="true")
                    return True
        return False

    def _outline(self, tracker: MultiTracker, request: Request, capture: Capture) -> None:
        if request.point and (frame := self._decode(Decoder(), capture, request)):
            try:
                request.box = target_box(tracker.box_at(frame, request.point), frame.bounds)
            except InputError as error:
                raise InputError(f"no detection is under the point, and {error}") from None

    def _start(self, tracker: MultiTracker, request: Request, capture: Capture) -> None:
        assert request.box
        with self._lock:
            self._schedule.check_room()
            decoder = self._next_decoder()
        fitted_to = None if decoder is self._decoder else request.box
        if not (frame := self._decode(decoder, capture, request, fitted_to)):
            return
        key = tracker.add(frame, request.box)
        target = tracker.target(key)
        with self._lock:
            if request not in self._requests:  # A stop came meanwhile.
                return
            self._requests.accept(request, self._roster.is_single)
            now, self.failure, self._decoder = self._clock(), None, decoder
            entry = self._roster.add(key, capture, now)
            entry.label = request.label
            if self._schedule.history.after(capture):
                seconds = min(CATCH_UP_SECONDS, self._schedule.settings["silence_timeout"] / 2)
                entry.catch_up = CatchUp(now + seconds)
            self._schedule.detections.repeat_from(capture)
            entry.report.confirm(capture, target.result)
            self._roster.answer(entry, capture, target, now)

    def _track(self, tracker: MultiTracker, stride: Stride) -> None:
        started, (entries, capture) = self._clock(), stride
        if not (frame := self._decode(self._decoder, capture)):
            return
        with self._lock:
            batches = self._schedule.detections.take()
        for batch in batches:
            tracker.detect(batch.detections, batch.time)
        results = tracker.update(frame, only=[entry.key for entry in entries])
        targets = {key: target_after(tracker, key, result) for key, result in results.items()}
        with self._lock:
            now, self.failure = self._clock(), None
            self._step_seconds = now - started
            for entry in self._roster:
                if entry in entries:
                    self._roster.answer(entry, capture, targets[entry.key], now)

    def _give_up(self, stride: Stride, reason: str) -> None:
        for entry in self._roster:
            if entry in stride.entries:
                entry.position = stride.capture
                self._roster.alarm(entry, reason)

    def _save(self, tracker: MultiTracker, job: FileJob) -> None:
        with self._lock:
            if not (entry := self._roster.get(self._roster.primary_id)):
                raise InputError("there is no primary target to save")
            self._schedule.jobs.remove(job)  # A stop can no longer keep the file as it was.
        tracker.save(entry.key, job.path)
        job.done.set_result(entry.report.target_id)

    def _load(self, tracker: MultiTracker, job: FileJob) -> None:
        with self._lock:
            self._schedule.check_room()
        key = tracker.load(job.path)
        target = tracker.target(key)
        with self._lock:
            if job not in self._schedule.jobs:  # A stop came meanwhile.
                return
            self._schedule.jobs.remove(job)
            self._decoder, newest = self._next_decoder(), self._schedule.history.newest
            entry = self._roster.add(key, newest, self._clock())
            entry.position, entry.lost_reason = newest, target.result.reason
            entry.report.answer(newest, target)
            job.done.set_result(entry.report.target_id)

    def _fail_job(self, job: FileJob, reason: str) -> None:
        if job in self._schedule.jobs:
            self._schedule.jobs.remove(job)
        if not job.done.done():
            job.done.set_exception(InputError(reason))

    def _next_decoder(self) -> Decoder:
        """Targets that stay must go on looking as they did, so a further one gets their range."""
        return self._decoder if self._roster and not self._roster.is_single else Decoder()

    def _decode(
        self,
        decoder: Decoder,
        capture: Capture,
        request: Request | None = None,
        fitted_to: Box | None = None,
    ) -> Frame | None:
        try:
            return decoder.decode(capture.message, capture.time, fitted_to)
        except InputError as error:
            with self._lock:
                self._schedule.emit(BadImage(str(error)))
                self._schedule.history.discard(capture)
                if request:
                    self._requests.lose_frame(request, str(error), self._clock())
            return None


def target_after(tracker: MultiTracker, key: int, result: Result) -> Target:
    """The tracker has already forgotten a target that stopped."""
    return tracker.target(key) if key in tracker.ids else Target("idle", result, None, None)
