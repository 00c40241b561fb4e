"""A plain window on the live camera topic, in which a drag or a click chooses the target."""

from __future__ import annotations

import signal
import time
from typing import Any

import rclpy
from geometry_msgs.msg import Point, PointStamped, PolygonStamped
from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_topic_name import validate_topic_name
from std_msgs.msg import Header

from tracker_ros import Box, InputError
from tracker_ros.camera.encodings import Decoder
from tracker_ros.media.rubber_band import RubberBand
from tracker_ros.node.plumbing import ThrottledLog, box_message
from tracker_ros.node.subscriptions import subscribe_to_camera
from tracker_ros.pipeline.messages import nanoseconds, polygon_box

PERIOD_MS = 30
CALLBACKS_A_TICK = 8


class SelectWindow:
    def __init__(self, node: Node, transport: str) -> None:
        self._node, self._throttled = node, ThrottledLog()
        self._boxes = node.create_publisher(PolygonStamped, "init_box", 10)
        self._points = node.create_publisher(PointStamped, "init_point", 10)
        self._holds = node.create_publisher(Header, "hold_frame", 10)
        node.create_subscription(PolygonStamped, "target_box", self._on_target, 1)
        camera = subscribe_to_camera(node, self._on_image, transport)
        self._waiting: Any = None
        self._shown, self._decoder = Header(), Decoder()
        self._target: Box | None = None
        title = f"{camera.topic}: drag a box or click; right click stops, Escape closes"
        self.band = RubberBand(
            title, self._send, lambda: self._holds.publish(self._shown), self._send_point
        )
        self.band.root.bind("<Button-3>", lambda _: self._send(None))
        self._tick()

    def _on_image(self, message: Any) -> None:
        self._waiting = message

    def _on_target(self, message: PolygonStamped) -> None:
        self._target = polygon_box(message)

    def _send(self, box: Box | None) -> None:
        self._boxes.publish(box_message(self._shown, box))

    def _send_point(self, pixel: tuple[float, float]) -> None:
        point = Point(x=float(pixel[0]), y=float(pixel[1]))
        self._points.publish(PointStamped(header=self._shown, point=point))

    def _tick(self) -> None:
        self.band.root.after(PERIOD_MS, self._tick)
        for _ in range(CALLBACKS_A_TICK):
            rclpy.spin_once(self._node, timeout_sec=0.0)
        # The picture stands still under a drag, unless no stamp could say which picture that was.
        if self._waiting is None or (self.band.is_dragging and nanoseconds(self._shown.stamp)):
            return
        message, self._waiting = self._waiting, None
        try:
            self.band.show(self._decoder.decode(message, time.monotonic()), self._target)
            self._shown = message.header
        except InputError as error:
            self._throttled.warn(f"skipping an image: {error}")


def select(image_topic: str, transport: str, namespace: str) -> None:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        try:
            validate_topic_name(image_topic)
            node = Node(
                "tracker_select",
                namespace=namespace,
                cli_args=["--ros-args", "-r", f"image:={image_topic}"],
            )
        except NameValidationException as error:
            raise InputError(str(error)) from None
        root = SelectWindow(node, transport).band.root
        signal.signal(signal.SIGINT, lambda *_: root.quit())
        root.mainloop()
        node.destroy_node()
    finally:
        rclpy.try_shutdown()
