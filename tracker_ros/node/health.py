"""Publishes the node's rates, delay and troubles on `/diagnostics`."""

from __future__ import annotations

import statistics
import time
from collections import deque
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from tracker_ros import Result
from tracker_ros.node.plumbing import key_values
from tracker_ros.pipeline.history import Capture


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._since = time.monotonic()
        self._images = self._dropped = self._bad_images = 0
        self._last_target = self._last_number = 0
        self._delays: deque[float] = deque(maxlen=1000)

    def count_image(self) -> None:
        self._images += 1

    def count_bad_image(self) -> None:
        self._bad_images += 1

    def __call__(self, capture: Capture, _result: Result, target_id: int) -> None:
        if target_id == self._last_target:
            self._dropped += max(capture.number - self._last_number - 1, 0)
        self._last_target, self._last_number = target_id, capture.number
        self._delays.append(time.monotonic() - capture.received)

    def publish(
        self, level: bytes, message: str, counts: Mapping[str, int], /, **details: object
    ) -> None:
        """`counts` are of other outputs since the last call, and are given as rates."""
        now, delays = time.monotonic(), [self._delays.popleft() for _ in range(len(self._delays))]
        seconds = max(now - self._since, 1e-3)
        figures = {
            "image_hz": self._images / seconds,
            "box_hz": len(delays) / seconds,
            **{f"{name}_hz": count / seconds for name, count in counts.items()},
            "latency_ms": 1000 * statistics.median(delays) if delays else None,
            "dropped_frames": self._dropped,
            "bad_images": self._bad_images,
        }
        self._since, self._images = now, 0
        name = self._node.get_fully_qualified_name()
        status = DiagnosticStatus(
            level=level,
            name=name,
            hardware_id=name,
            message=message,
            values=key_values(details | figures),
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
