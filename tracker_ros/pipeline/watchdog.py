"""Notices when a target's answers stop coming."""

from __future__ import annotations


class Watchdog:
    """The tracker may be busy or stuck, so an alarm waits here until it can be told."""

    def __init__(self, now: float) -> None:
        self.alarm: str | None = None
        self._progress_at: float | None = now

    def note_progress(self, now: float) -> None:
        self._progress_at = now

    def is_overdue(self, now: float, timeout: float) -> bool:
        return self._progress_at is not None and now - self._progress_at > timeout

    def raise_alarm(self, reason: str) -> bool:
        """True for the first alarm since the last progress."""
        is_first = self._progress_at is not None
        self.alarm, self._progress_at = reason, None
        return is_first

    def take_alarm(self) -> str | None:
        alarm, self.alarm = self.alarm, None
        return alarm
