"""How often an output is given, and why it is not."""

from __future__ import annotations

from typing import NamedTuple


class Summary(NamedTuple):
    given: int
    cause: str | None
    """Of the latest one that is missing."""
    is_failing: bool
    """Most are missing."""


class Tally:
    def __init__(self) -> None:
        self._given = self._missed = 0
        self._cause: str | None = None
        self._last_missed = False

    def give(self) -> None:
        self._given, self._last_missed = self._given + 1, False

    def miss(self, cause: str) -> None:
        self._missed, self._cause, self._last_missed = self._missed + 1, cause, True

    def take(self, waiting_for: str | None = None) -> Summary:
        """Since the last call. With nothing new, the last outcome still stands."""
        given, missed, self._given, self._missed = self._given, self._missed, 0, 0
        if missed or self._last_missed:
            return Summary(given, self._cause, missed >= given)
        is_stalled = bool(waiting_for) and not given
        return Summary(given, waiting_for if is_stalled else None, is_stalled)
