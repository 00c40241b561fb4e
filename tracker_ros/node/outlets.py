"""Everything that the tracker node publishes, and what it says of its own condition."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from tracker_ros.node import detections
from tracker_ros.node.health import Health
from tracker_ros.node.masks import MaskPublisher
from tracker_ros.node.overlay import Overlay
from tracker_ros.node.plumbing import ThrottledLog
from tracker_ros.node.reporter import Listener, Onlooker, Reporter
from tracker_ros.node.steering import Steering
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.outputs import Overview
from tracker_ros.pipeline.stream import Pipeline, Status
from tracker_ros.pipeline.worker import Worker


class Outlets:
    """Closing `threads` ends its threads."""

    def __init__(
        self, node: Node, pipeline: Pipeline, settings: Mapping[str, Any], threads: ExitStack
    ) -> None:
        self._pipeline, self._settings, self._warn = pipeline, settings, ThrottledLog().warn
        self._health = Health(node)
        self.steering = Steering(node, settings, self._warn)
        self._overlay = Overlay(node, settings, self._warn)
        threads.callback(self._overlay.close)
        listeners: list[Listener] = [self._health, self.steering, MaskPublisher(node)]
        onlookers: list[Onlooker] = [self._overlay]
        if detections.vision_msgs:
            onlookers.append(detections.DetectionPublisher(node, self.steering.locate))
        reporter = Reporter(node, pipeline.outputs, listeners, onlookers, self.skip_image)
        threads.callback(reporter.close)

    def note_image(self, capture: Capture) -> None:
        self._health.count_image()
        if not self._pipeline.status.states:
            self._overlay(Overview(capture, {}))

    def skip_image(self, reason: str) -> None:
        self._health.count_bad_image()
        self._warn(f"skipping an image: {reason}")

    def report_health(self, worker: Worker | None, camera: str | None) -> None:
        """`camera` is the image topic, while the node is active."""
        steering, status = self.steering.report(), self._pipeline.status
        problem = self._input_problem(status) or steering.problem
        self._health.publish(
            *self._condition(worker, camera, status.state, problem),
            steering.counts,
            state=status.state,
            target_id=status.primary_id,
            targets=", ".join(f"{key} {state}" for key, state in status.states.items()),
            bad_detections=status.bad_detections,
            tracker=self._settings["tracker"],
            backend=worker.backend if worker else None,
            **{f"no_{name}": cause for name, cause in steering.causes.items()},
        )

    def _input_problem(self, status: Status) -> str | None:
        if status.states and status.primary_id not in status.states:
            return f"the primary target {status.primary_id} does not exist; set primary_target"
        if self._settings["follow_class"] and not (detections.vision_msgs or detections.yolo_msgs):
            return "follow_class needs vision_msgs or yolo_msgs, and neither is installed"
        return status.detections_problem and f"detections are ignored: {status.detections_problem}"

    def _condition(
        self, worker: Worker | None, camera: str | None, state: str, problem: str | None
    ) -> tuple[bytes, str]:
        if not (worker and camera):
            return DiagnosticStatus.OK, "inactive"
        if failure := self._pipeline.failure:
            return DiagnosticStatus.ERROR, failure
        if not worker.backend:
            return DiagnosticStatus.WARN, worker.progress
        if silence := self._pipeline.seconds_silent:
            message = f"the camera is silent: no usable image on {camera}"
            if silence > 5:
                self._warn(message)
            return DiagnosticStatus.ERROR, message
        if problem:
            return DiagnosticStatus.WARN, f"{state}, but {problem}"
        return DiagnosticStatus.WARN if state == "lost" else DiagnosticStatus.OK, state
