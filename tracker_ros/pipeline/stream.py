"""One camera's stream: what comes in, from any thread, and the watch over stale boxes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from queue import Queue
from typing import Any, NamedTuple

from tracker_ros import Box, InputError, MultiTracker
from tracker_ros.camera.encodings import image_bounds
from tracker_ros.longterm.detections import Detection
from tracker_ros.pipeline.detections import Batch
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.origin import Origin
from tracker_ros.pipeline.outputs import Output
from tracker_ros.pipeline.requests import MOST_WAITING, Request
from tracker_ros.pipeline.schedule import FileJob, Schedule
from tracker_ros.pipeline.stepper import Stepper

SILENCE_TIMEOUT = 1.0


class Status(NamedTuple):
    state: str
    """The primary target's."""
    primary_id: int
    """Of the current primary target, or the last."""
    states: dict[int, str]
    bad_detections: int
    detections_problem: str | None


class Pipeline:
    """One thread calls `step`. Any thread may call the rest, none of which waits for the tracker.

    Under its lock it only keeps books: it neither tracks, decodes nor logs there, and what it has
    to say goes to `outputs`.

    Args:
        settings: `silence_timeout`, `max_targets`, `primary_target` and `TRACKER_SETTINGS`, read
            anew at each use.
        clock: Steady seconds.
    """

    def __init__(self, settings: Mapping[str, Any], clock: Callable[[], float]) -> None:
        self.outputs: Queue[Output] = Queue()
        self._settings, self._clock, self._reset_at = settings, clock, clock()
        self._schedule = schedule = Schedule(settings, clock, self.outputs.put)
        self._lock, self._history, self._roster = schedule.lock, schedule.history, schedule.roster
        self._stepper = Stepper(schedule)

    @property
    def status(self) -> Status:
        with self._lock:
            states = {entry.report.target_id: entry.report.state for entry in self._roster}
            refusals, state = self._schedule.refusals, self._schedule.state
            problem = refusals.recent(self._clock())
            return Status(state, self._roster.primary_id, states, refusals.count, problem)

    @property
    def failure(self) -> str | None:
        return self._stepper.failure

    @property
    def newest(self) -> Capture | None:
        with self._lock:
            return self._history.newest

    @property
    def seconds_silent(self) -> float:
        """How long there has been no usable image; 0 until that is `silence_timeout`."""
        newest = self.newest
        seconds = self._clock() - (newest.received if newest else self._reset_at)
        return seconds if seconds > self._settings["silence_timeout"] else 0.0

    def add_image(self, message: Any, stamp: int) -> Capture:
        """Takes the fields of an Image or CompressedImage.

        A broken or repeated one raises `InputError`.
        """
        bounds = image_bounds(message)
        with self._changing():
            return self._history.add(message, bounds, stamp, self._clock())

    def add_detections(
        self,
        detections: list[Detection],
        stamp: int = 0,
        frame_id: str = "",
        class_names: Mapping[str, str] | None = None,
    ) -> None:
        with self._changing():
            origin = Origin(stamp, self._clock(), frame_id)
            self._schedule.detections.add(Batch(detections, origin, class_names or {}))

    def hold(self, holder: str, stamp: int, capture: Capture | None = None) -> None:
        with self._lock:
            if capture := capture or self._history.find(stamp):
                self._history.hold(holder, stamp, capture)
            else:
                self._history.await_stamp(holder, stamp)

    def submit(
        self, box: Box, stamp: int = 0, frame_id: str = "", label: str | None = None
    ) -> None:
        """It is answered by one `initialized` or one `rejected`."""
        self._request(Request(box, Origin(stamp, self._clock(), frame_id), label=label))

    def submit_point(self, point: tuple[float, float], stamp: int = 0, frame_id: str = "") -> None:
        """It is answered as a box is."""
        self._request(Request(None, Origin(stamp, self._clock(), frame_id), point))

    def follow_class(self, name: str) -> None:
        """Starts once, on a detection that is yet to come. No name ends the wait."""
        with self._lock:
            self._roster.awaited_class = (name, self._clock()) if name else None

    def save(self, path: Path) -> Future[int]:
        """The primary target's id once it is written, or an `InputError`."""
        return self._queue(FileJob(path, False, Future()))

    def load(self, path: Path) -> Future[int]:
        """The new target's id, or an `InputError`."""
        return self._queue(FileJob(path, True, Future()))

    def reject(self, reason: str) -> None:
        with self._lock:
            self._schedule.reject(reason)

    def refuse_detections(self, reason: str) -> None:
        with self._lock:
            self._schedule.refuse_detections(reason)

    def remove(self, target_id: int) -> bool:
        """It is answered by one `stopped` or, with False, one `rejected`."""
        with self._changing():
            if entry := self._roster.get(target_id):
                self._roster.drop(entry, "it was removed")
            else:
                ids = ", ".join(map(str, self.status.states)) or "none"
                self.reject(f"there is no target {target_id} to remove; the ids are: {ids}")
            return bool(entry)

    def stop(self, reason: str) -> None:
        cancelled = f"a stop came before it started: {reason}"
        with self._changing():
            self._schedule.requests.reject_all(cancelled)
            while self._schedule.jobs:
                self._schedule.jobs.pop().done.set_exception(InputError(cancelled))
            self._roster.awaited_class = None
            for entry in self._roster:
                self._roster.drop(entry, reason)

    def reset(self) -> None:
        """Forgets the camera's images and the tracker's failure, as when either may change."""
        with self._lock:
            self._history.captures, self._reset_at, self._stepper.failure = [], self._clock(), None
            self._schedule.detections.clear()

    def watch(self) -> None:
        """Call it often: it ends the wait for a frame, and withdraws a box that has gone stale."""
        with self._changing():
            for entry in self._roster:
                if entry.watchdog.is_overdue(self._clock(), self._settings["silence_timeout"]):
                    is_stuck = self._schedule.backlog(entry) and not self.seconds_silent
                    camera = f"the camera is {'frozen' if self._history.is_frozen else 'silent'}"
                    self._roster.alarm(entry, "the tracker is stuck" if is_stuck else camera)

    def wait(self, cancelled: threading.Event) -> bool:
        """Blocks until `step` has work. False once `cancelled` is set and `wake` is called."""
        with self._lock:
            self._lock.wait_for(lambda: cancelled.is_set() or self._schedule.has_work)
            return not cancelled.is_set()

    def wake(self) -> None:
        with self._lock:
            self._lock.notify_all()

    def step(self, tracker: MultiTracker) -> bool:
        """Makes the corrections that are due, and one piece of other work. False if it had none."""
        return self._stepper.step(tracker)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            yield
            self._roster.summarise()
            self._schedule.resolve()

    def _request(self, request: Request) -> None:
        with self._changing():
            self._schedule.requests.add(request, max(MOST_WAITING, self._settings["max_targets"]))

    def _queue(self, job: FileJob) -> Future[int]:
        with self._changing():
            if len(self._schedule.jobs) < MOST_WAITING:
                self._schedule.jobs.append(job)
            else:
                job.done.set_exception(InputError(f"{MOST_WAITING} saves and loads are waiting"))
        return job.done
