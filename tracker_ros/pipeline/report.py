"""What has been said about one target."""

from __future__ import annotations

from typing import Any

from tracker_ros import Result
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.outputs import Answer, Emit, Event

NO_BOX = Result(None, 0.0)


class Report:
    """It decides nothing: `state` is the tracker's, as of the last answer.

    Events are the changes between answers, not the tracker's own, because some results are never
    given out, such as those of a catch-up.
    """

    def __init__(self, target_id: int, capture: Capture, result: Result, emit: Emit) -> None:
        self.target_id, self.state = target_id, "tracking"
        self._emit, self._last, self._lost_at = emit, capture, capture.time
        self._event("initialized", **_described(result))

    def answer(self, capture: Capture, result: Result, state: str) -> None:
        self._last, previous, self.state = capture, self.state, state
        self._emit(Answer(capture, result, self.target_id))
        if state == previous:
            return
        seconds_lost = capture.time - self._lost_at if previous == "lost" else None
        if state == "tracking":
            self._event("redetected", **_described(result), seconds_lost=seconds_lost)
        elif state == "lost":
            self._lost_at = capture.time
            self._event("lost", reason=result.reason)
        else:
            self._event("stopped", reason=result.reason, seconds_lost=seconds_lost)

    def withdraw(self, state: str, reason: str | None) -> None:
        """Answers the last image again without a box, so that a stale one is not the last word."""
        self.answer(self._last, NO_BOX._replace(reason=reason), state)

    def _event(self, name: str, **details: Any) -> None:
        self._emit(Event(name, self._last, self.state, self.target_id, details))


def _described(result: Result) -> dict[str, float]:
    return {**(result.box._asdict() if result.box else {}), "score": result.score}
