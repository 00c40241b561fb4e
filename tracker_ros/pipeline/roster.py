"""The targets: their ids, which is the primary one, and which of their results are given out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tracker_ros.longterm.multi_tracker import Target
from tracker_ros.pipeline.catch_up import CatchUp
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.outputs import Answer, Emit, Output, Overview
from tracker_ros.pipeline.report import NO_BOX, Report
from tracker_ros.pipeline.watchdog import Watchdog


@dataclass(eq=False)
class Entry:
    key: int
    """The tracker's id for it. Ours go on counting when the tracker is loaded anew."""
    report: Report
    watchdog: Watchdog
    position: Capture | None = None
    """The last image that the tracker saw."""
    is_tracking: bool = False
    """On that image. During a catch-up, the report does not know yet."""
    catch_up: CatchUp | None = None
    label: str | None = None
    lost_reason: str | None = None

    def is_before(self, capture: Capture) -> bool:
        return not self.position or self.position.time < capture.time


class Roster:
    def __init__(self, settings: Mapping[str, Any], emit: Emit) -> None:
        self.awaited_class: tuple[str, float] | None = None
        """The class to start on by itself, and since when. Any stop ends the wait."""
        self._settings, self._emit = settings, emit
        self._entries: dict[int, Entry] = {}
        self._last_id = self._first_id = 0
        self._last_answer: Answer | None = None
        self._unsummarised: Capture | None = None

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self._entries.values()))

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, target_id: int) -> Entry | None:
        return self._entries.get(target_id)

    @property
    def primary_id(self) -> int:
        """It stays when that target stops."""
        return int(self._settings["primary_target"] or self._first_id)

    @property
    def is_single(self) -> bool:
        """Whether a new target replaces the old."""
        return bool(self._settings["max_targets"] == 1)

    @property
    def is_full(self) -> bool:
        return bool(len(self) >= self._settings["max_targets"])

    def add(self, key: int, capture: Capture | None, now: float) -> Entry:
        self._last_id += 1
        if self.is_single:
            self._entries.clear()
            if not self._settings["primary_target"]:  # The new target's box follows the old one's.
                self._last_answer = None
        if not self._entries:
            self._first_id = self._last_id
        entry = Entry(key, Report(self._last_id, capture, self._pass_on), Watchdog(now))
        self._entries[self._last_id] = entry
        if self.is_full:
            self.awaited_class = None
        return entry

    def answer(self, entry: Entry, capture: Capture, target: Target, now: float) -> None:
        result, entry.position = target.result, capture
        entry.lost_reason = result.reason or entry.lost_reason
        entry.label = target.label or entry.label
        entry.is_tracking = target.state == "tracking" and not entry.watchdog.alarm
        if target.state == "idle":
            self.drop(entry, result.reason)
        elif entry.watchdog.alarm or entry.catch_up:
            return  # The tracker has yet to hear of the alarm, or to reach the present.
        elif now - capture.received > self._settings["silence_timeout"]:
            self.alarm(entry, "the newest image is too old")
        else:
            entry.watchdog.note_progress(now)
            result = result._replace(reason=entry.lost_reason)
            entry.report.answer(capture, target._replace(result=result, label=entry.label))

    def alarm(self, entry: Entry, reason: str) -> None:
        entry.lost_reason, entry.is_tracking = reason, False
        if entry.watchdog.raise_alarm(reason):
            entry.report.withdraw("lost", reason)

    def drop(self, entry: Entry, reason: str | None) -> None:
        entry.report.withdraw("idle", reason)
        del self._entries[entry.report.target_id]
        self.awaited_class = None

    def summarise(self) -> None:
        """Call it after any change. It waits until all boxes are of the same image."""
        self._check_primary()
        if not self._unsummarised:
            return
        reports = [entry.report for entry in self if entry.report.said]
        captures = [self._unsummarised, *(r.capture for r in reports if r.capture)]
        capture = max(captures, key=lambda capture: capture.time)
        if all(r.capture is capture or r.state != "tracking" for r in reports):
            self._emit(Overview(capture, {r.target_id: r.said for r in reports if r.said}))
            self._unsummarised = None

    def _pass_on(self, output: Output) -> None:
        if isinstance(output, Answer):
            self._unsummarised = output.capture
            self._check_primary()
            if output.target_id != self.primary_id:
                return
            self._last_answer = output
        self._emit(output)

    def _check_primary(self) -> None:
        """The box of a target that is no longer the primary must not be the last word."""
        last = self._last_answer
        if last and (last.target_id != self.primary_id or not self.get(last.target_id)):
            self._last_answer = None
            if last.result.box:
                self._emit(last._replace(result=NO_BOX))
