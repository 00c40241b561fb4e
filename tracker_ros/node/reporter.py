"""Turns the pipeline's outputs into messages, on a thread of its own."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable
from queue import Queue
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PolygonStamped
from rclpy.node import Node
from std_msgs.msg import Header

from tracker_ros import Result
from tracker_ros.node.plumbing import EVENT_QOS, ThrottledLog, box_message, key_values
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.outputs import Answer, BadImage, Event, Overview

log = logging.getLogger(__name__)
Listener = Callable[[Capture, Result, int], None]
"""Hears each result of the primary target, with its id."""
Onlooker = Callable[[Overview], None]
WARNINGS = ("lost", "rejected")


class Reporter:
    def __init__(
        self,
        node: Node,
        outputs: Queue[Any],
        listeners: Iterable[Listener],
        onlookers: Iterable[Onlooker],
        on_bad_image: Callable[[str], None],
    ) -> None:
        self._onlookers = list(onlookers)
        self._outputs, self._listeners, self._on_bad_image = outputs, list(listeners), on_bad_image
        self._name, self._throttled = node.get_fully_qualified_name(), ThrottledLog()
        self._boxes = node.create_publisher(PolygonStamped, "target_box", 10)
        self._events = node.create_publisher(DiagnosticArray, "target_events", EVENT_QOS)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """What is already queued is published first."""
        self._outputs.put(None)
        self._thread.join()

    def _run(self) -> None:
        for output in iter(self._outputs.get, None):
            try:
                match output:
                    case Answer():
                        self._publish_answer(output)
                    case Overview():
                        for onlooker in self._onlookers:
                            onlooker(output)
                    case Event():
                        self._publish_event(output)
                    case BadImage(reason):
                        self._on_bad_image(reason)
            except Exception as error:  # Later boxes and events must still go out.
                self._throttled.warn(f"cannot publish a result: {error!r}")
            self._outputs.task_done()

    def _publish_answer(self, answer: Answer) -> None:
        self._boxes.publish(box_message(answer.capture.message.header, answer.result.box))
        for listener in self._listeners:
            listener(*answer)

    def _publish_event(self, event: Event) -> None:
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if event.name in WARNINGS else DiagnosticStatus.OK,
            name=self._name,
            message=event.name,
            values=key_values({"state": event.state, "target_id": event.target_id} | event.details),
        )
        header = event.capture.message.header if event.capture else Header()
        self._events.publish(DiagnosticArray(header=header, status=[status]))
        if "corrected" not in event.details:  # A detector may send many a second.
            log.info("%s: %s", event.name, " ".join(f"{v.key}={v.value}" for v in status.values))
