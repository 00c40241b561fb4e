"""Publishes the target's box and events. Callers take turns, under the worker's lock."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PolygonStamped
from rclpy.node import Node
from std_msgs.msg import Header

from tracker_ros import Result
from tracker_ros.longterm.history import Capture
from tracker_ros.node.plumbing import EVENT_QOS, box_message, key_values

log = logging.getLogger(__name__)
NO_BOX = Result(None, 0.0)
Listener = Callable[[Capture, Result, int], None]
"""Hears each published result, with the target's id."""


class Reporter:
    """Events come from changes in what was published, so that the two never disagree."""

    def __init__(self, node: Node, listeners: Iterable[Listener]) -> None:
        self.state, self.target_id = "idle", 0
        self._name, self._listeners = node.get_fully_qualified_name(), list(listeners)
        self._boxes = node.create_publisher(PolygonStamped, "target_box", 10)
        self._events = node.create_publisher(DiagnosticArray, "target_events", EVENT_QOS)
        self._last: Capture | None = None
        self._lost_at = 0.0

    def initialized(self, capture: Capture, result: Result) -> None:
        self.state, self.target_id, self._last = "tracking", self.target_id + 1, capture
        self._event("initialized", capture, **_described(result))

    def rejected(self, newest: Capture | None, reason: str) -> None:
        self._event("rejected", newest, reason=reason)

    def answer(self, capture: Capture, result: Result) -> None:
        self._publish(capture, result)
        if result.box and self.state == "lost":
            self.state, seconds = "tracking", capture.time - self._lost_at
            self._event("redetected", capture, **_described(result), seconds_lost=seconds)
        elif not result.box and self.state == "tracking":
            self.state, self._lost_at = "lost", capture.time
            self._event("lost", capture, reason=result.reason)

    def withdraw(self, reason: str) -> None:
        if self._last:
            self.answer(self._last, NO_BOX._replace(reason=reason))

    def stopped(self, reason: str) -> None:
        if capture := self._last:
            seconds = capture.time - self._lost_at if self.state == "lost" else None
            self.state = "idle"
            self._publish(capture, NO_BOX)
            self._event("stopped", capture, reason=reason, seconds_lost=seconds)
            self._last = None

    def _publish(self, capture: Capture, result: Result) -> None:
        self._last = capture
        self._boxes.publish(box_message(capture.message.header, result.box))
        for listener in self._listeners:
            listener(capture, result, self.target_id)

    def _event(self, event: str, capture: Capture | None, **details: Any) -> None:
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if event in ("lost", "rejected") else DiagnosticStatus.OK,
            name=self._name,
            message=event,
            values=key_values({"state": self.state, "target_id": self.target_id, **details}),
        )
        header = capture.message.header if capture else Header()
        self._events.publish(DiagnosticArray(header=header, status=[status]))
        log.info("%s: %s", event, " ".join(f"{pair.key}={pair.value}" for pair in status.values))


def _described(result: Result) -> dict[str, float]:
    return {**(result.box._asdict() if result.box else {}), "score": result.score}
