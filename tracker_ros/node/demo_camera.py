"""Plays a clip to a tracker node in another process, and reports what comes back."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from tracker_ros import Box, InputError, TrackerError
from tracker_ros.node.loopback import confine_to_loopback, use_large_image_profile
from tracker_ros.node.plumbing import (
    EVENT_QOS,
    box_message,
    image_message,
)
from tracker_ros.pipeline.messages import nanoseconds, polygon_box

START_SECONDS = 900.0
"""Long enough for a first engine build on a Jetson."""
ANSWER_SECONDS = 10.0


class DemoCamera:
    def __init__(
        self, node: Node, tracker: subprocess.Popen[bytes], report: Callable[[str], None]
    ) -> None:
        self.answers: dict[int, Box | None] = {}
        self._node, self._tracker, self._report = node, tracker, report
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._images = node.create_publisher(Image, "image", 10)
        self._boxes = node.create_publisher(PolygonStamped, "init_box", 10)
        node.create_subscription(PolygonStamped, "target_box", self._on_box, 100)
        node.create_subscription(DiagnosticArray, "target_events", self._on_event, EVENT_QOS)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_health, 10)
        self._frame_of: dict[int, int] = {}
        self._is_ready, self._due = False, 0.0

    def play(self, frames: Iterable[np.ndarray], box: Box, rate: float) -> None:
        for _ in self._until(lambda: self._is_listening, START_SECONDS):
            self._spin_until(time.monotonic() + 0.005)
        self._boxes.publish(box_message(Header(), box))
        self._due = time.monotonic()
        for index, image in enumerate(frames):
            self._show(index, image, rate)
            # Frames can be lost while the node's subscription settles, and the box needs this one.
            for _ in self._until(lambda: bool(self.answers), ANSWER_SECONDS):
                self._show(index, image, rate)
        self._spin_until(time.monotonic() + 0.3)

    @property
    def _is_listening(self) -> bool:
        inputs = self._images, self._boxes
        return self._is_ready and all(each.get_subscription_count() for each in inputs)

    def _show(self, index: int, image: np.ndarray, rate: float) -> None:
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id="camera")
        self._frame_of[nanoseconds(header.stamp)] = index
        self._due = max(self._due, time.monotonic() - 1 / rate) + 1 / rate
        self._images.publish(image_message(header, image))
        self._spin_until(self._due)

    def _on_box(self, message: PolygonStamped) -> None:
        index, box = self._frame_of[nanoseconds(message.header.stamp)], polygon_box(message)
        self.answers[index] = box
        text = (
            " ".join(f"{key}={value:6.1f}" for key, value in box._asdict().items())
            if box
            else "empty"
        )
        self._report(f"frame {index:4d}  /target_box     {text}")

    def _on_event(self, message: DiagnosticArray) -> None:
        status, index = message.status[0], self._frame_of.get(nanoseconds(message.header.stamp), 0)
        values = {pair.key: pair.value for pair in status.values}
        if status.message == "rejected":
            raise InputError(f"the node rejects the box: {values['reason']}")
        text = " ".join(f"{key}={value}" for key, value in values.items())
        self._report(f"frame {index:4d}  /target_events  {status.message.upper()} {text}")

    def _on_health(self, message: DiagnosticArray) -> None:
        self._is_ready |= any(pair.key == "backend" for pair in message.status[0].values)

    def _until(self, is_done: Callable[[], bool], seconds: float) -> Iterator[None]:
        deadline = time.monotonic() + seconds
        while not is_done():
            if time.monotonic() > deadline:
                raise TrackerError(f"the tracker node did not answer within {seconds:g} s")
            yield

    def _spin_until(self, deadline: float) -> None:
        while True:
            self._executor.spin_once(timeout_sec=max(deadline - time.monotonic(), 0.0))
            if self._tracker.poll() is not None:
                raise TrackerError("the tracker node has exited; its log is above")
            if time.monotonic() >= deadline:
                return


def run_demo(
    frames: Iterable[np.ndarray],
    box: Box,
    rate: float,
    parameters: dict[str, object],
    report: Callable[[str], None],
) -> dict[int, Box | None]:
    """The node's answer to each frame that it answered."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        confine_to_loopback(folder)
        # JSON is YAML, and keeps a path or a name from being read as anything but text.
        (folder / "demo.yaml").write_text(json.dumps({"tracker": {"ros__parameters": parameters}}))
        command = [sys.executable, "-m", "tracker_ros.node", "--ros-args", "--log-level", "warn"]
        tracker = subprocess.Popen([*command, "--params-file", str(folder / "demo.yaml")])
        cleanup.callback(tracker.wait)
        cleanup.callback(tracker.terminate)
        use_large_image_profile(folder)
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        cleanup.callback(rclpy.try_shutdown)
        node = Node("demo_camera")
        cleanup.callback(node.destroy_node)
        camera = DemoCamera(node, tracker, report)
        camera.play(frames, box, rate)
        return camera.answers
