"""Everything that waits for the tracker, and what it gets next. Use it only under its lock."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

from tracker_ros.errors import InputError
from tracker_ros.longterm.detections import Detection
from tracker_ros.pipeline.detections import DetectionLog
from tracker_ros.pipeline.history import Capture, History
from tracker_ros.pipeline.origin import Origin
from tracker_ros.pipeline.outputs import Emit, Event
from tracker_ros.pipeline.refusals import Refusals
from tracker_ros.pipeline.requests import Request, Requests
from tracker_ros.pipeline.roster import Entry, Roster


class FileJob(NamedTuple):
    path: Path
    is_load: bool
    done: Future[int]
    """Gets the target's id."""


class Start(NamedTuple):
    request: Request
    capture: Capture


class Stride(NamedTuple):
    entries: list[Entry]
    capture: Capture


class Schedule:
    def __init__(self, settings: Mapping[str, Any], clock: Callable[[], float], emit: Emit) -> None:
        self.settings, self.clock, self.emit = settings, clock, emit
        self.lock = threading.Condition()
        self.history, self.roster = History(), Roster(settings, emit)
        self.refusals = Refusals()
        self.detections = DetectionLog(self.history, settings, self.refuse_detections)
        self.requests = Requests(self.history, self.detections, self.reject)
        self.jobs: list[FileJob] = []
        self._is_presents_turn = False

    @property
    def state(self) -> str:
        primary = self.roster.get(self.roster.primary_id)
        return primary.report.state if primary else "idle"

    @property
    def has_work(self) -> bool:
        has_images = any(map(self.backlog, self.roster))
        return bool(has_images or self.requests.ready or self.jobs or self._of_awaited_class())

    def backlog(self, entry: Entry) -> list[Capture]:
        return self.history.after(entry.position)

    def reject(self, reason: str, **details: str) -> None:
        newest, target_id = self.history.newest, self.roster.primary_id
        self.emit(Event("rejected", newest, self.state, target_id, {"reason": reason, **details}))

    def refuse_detections(self, reason: str) -> None:
        if self.refusals.note(reason, self.clock()):
            self.reject(f"ignoring detections: {reason}", input="detections")

    def check_room(self) -> None:
        if self.roster.is_full and not self.roster.is_single:
            raise InputError(
                f"there are {len(self.roster)} targets already; remove one, or raise max_targets"
            )

    def resolve(self) -> None:
        """Call it when an image or a message has come, or time has passed."""
        now = self.clock()
        self.detections.resolve(now)
        self.requests.resolve(now)
        if self.has_work:
            self.lock.notify_all()

    def due(self) -> list[Start]:
        """A request waits until the targets have reached its image: it may be on one of them."""
        if found := self._of_awaited_class():
            (detection, capture), self.roster.awaited_class = found, None
            origin = Origin(capture.stamp, self.clock())
            self.requests.add(Request(detection.box, origin, None, detection.label, capture))
        behind = [entry for entry in self.roster if entry.is_tracking and self.backlog(entry)]
        return [
            Start(request, capture)
            for request, capture in self.requests.ready
            if not any(entry.is_before(capture) for entry in behind)
        ]

    def choose(self, starts: list[Start], step_seconds: float) -> FileJob | Start | Stride | None:
        """The present gets at least every other step, so nothing starves a robot of its boxes."""
        starts = [start for start in starts if start.request in self.requests]
        present = self._present()
        is_turn, self._is_presents_turn = self._is_presents_turn, True
        if not (present and is_turn):
            if self.jobs:
                return self.jobs[0]
            if starts:
                start = starts[-1 if self.roster.is_single else 0]
                self.requests.taken = start.request
                return start
            if stride := self._catch_up(step_seconds):
                return stride
        self._is_presents_turn = False
        return present

    def _of_awaited_class(self) -> tuple[Detection, Capture] | None:
        awaited = self.roster.awaited_class
        return self.detections.most_central(*awaited) if awaited else None

    def _present(self) -> Stride | None:
        """The newest image, so that delay never builds up, unless a box waits for another."""
        entries = [entry for entry in self.roster if not entry.catch_up and self.backlog(entry)]
        if not entries:
            return None
        asked = [capture for _, capture in self.requests.ready]
        awaited = [c for e in entries if e.is_tracking for c in self.backlog(e) if c in asked]
        return self._stride_to(max(awaited or self.history.captures, key=lambda c: c.time))

    def _catch_up(self, step_seconds: float) -> Stride | None:
        """For the targets that are furthest behind. On the newest image, they join the others."""
        late = [(e, e.position, e.catch_up) for e in self.roster if self.backlog(e)]
        waiting = [(position, plan) for _, position, plan in late if position and plan]
        if not waiting:
            return None
        position, plan = min(waiting, key=lambda each: each[0].time)
        entries = [entry for entry, at, own_plan in late if own_plan and at is position]
        backlog = self.history.after(position)
        capture = plan.choose(position, backlog, self.clock(), step_seconds)
        if capture is not backlog[-1]:
            return Stride(entries, capture)
        for entry in entries:
            entry.catch_up = None
        return self._stride_to(capture)

    def _stride_to(self, capture: Capture) -> Stride:
        return Stride([e for e in self.roster if not e.catch_up and e.is_before(capture)], capture)
