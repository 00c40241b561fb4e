"""Keeps a stream of bad messages from becoming a stream of events."""

from __future__ import annotations

import re

QUIET_SECONDS = 10.0
MOST_CAUSES = 16
RECENT_SECONDS = 2.0


class Refusals:
    def __init__(self) -> None:
        self.count = 0
        self._told: dict[str, float] = {}
        self._last: tuple[str, float] | None = None

    def note(self, reason: str, now: float) -> bool:
        """Whether it is news. Reasons that differ only in their numbers have one cause."""
        self.count, self._last = self.count + 1, (reason, now)
        self._told = {cause: at for cause, at in self._told.items() if now - at < QUIET_SECONDS}
        cause = re.sub(r"[-\d.]+", "", reason)
        if cause in self._told or len(self._told) >= MOST_CAUSES:
            return False
        self._told[cause] = now
        return True

    def recent(self, now: float) -> str | None:
        return self._last[0] if self._last and now - self._last[1] < RECENT_SECONDS else None
