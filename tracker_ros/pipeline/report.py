"""What has been said about one target."""

from __future__ import annotations

from typing import Any

from tracker_ros import Result
from tracker_ros.longterm.multi_tracker import Target
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.outputs import Answer, Emit, Event

NO_BOX = Result(None, 0.0)


class Report:
    """It decides nothing: `state` is the tracker's, as of the last answer.

    Events are the changes between answers, not the tracker's own, because some results are never
    given out, such as those of a catch-up.
    """

    def __init__(self, target_id: int, capture: Capture | None, emit: Emit) -> None:
        self.target_id, self.state, self.capture = target_id, "tracking", capture
        self.said: Target | None = None
        """Of `capture`."""
        self._emit, self._lost_at = emit, capture.time if capture else 0.0

    def confirm(self, capture: Capture, result: Result, **details: Any) -> None:
        """Answers a user's box."""
        self._event("initialized", capture, **_described(result), **details)

    def answer(self, capture: Capture | None, target: Target) -> None:
        """There is no image only for a target that was loaded before the first."""
        result, state, previous = target.result, target.state, self.state
        self.capture, self.said, self.state = capture, target, state
        if capture:
            self._emit(Answer(capture, result, self.target_id))
        if state == previous:
            return
        time = capture.time if capture else self._lost_at
        seconds_lost = time - self._lost_at if previous == "lost" else None
        if state == "tracking":
            self._event("redetected", capture, **_described(result), seconds_lost=seconds_lost)
        elif state == "lost":
            self._lost_at = time
            self._event("lost", capture, reason=result.reason)
        else:
            self._event("stopped", capture, reason=result.reason, seconds_lost=seconds_lost)

    def withdraw(self, state: str, reason: str | None) -> None:
        """Answers the last image again without a box, so that a stale one is not the last word."""
        self.answer(self.capture, Target(state, NO_BOX._replace(reason=reason), None, None))

    def _event(self, name: str, capture: Capture | None, **details: Any) -> None:
        self._emit(Event(name, capture, self.state, self.target_id, details))


def _described(result: Result) -> dict[str, float]:
    return {**(result.box._asdict() if result.box else {}), "score": result.score}
