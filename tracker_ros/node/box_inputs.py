"""The topics on which a target is chosen."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from geometry_msgs.msg import Point, PolygonStamped
from rclpy.node import Node
from rclpy.subscription import Subscription
from std_msgs.msg import Header

from tracker_ros import Box, InputError
from tracker_ros.geometry import parse_box
from tracker_ros.node.corners import Corners
from tracker_ros.node.detections import detection_box, vision_msgs
from tracker_ros.node.plumbing import nanoseconds, polygon_box
from tracker_ros.pipeline.stream import Pipeline

REPEAT_SECONDS = 2.0


class BoxInputs:
    def __init__(self, node: Node, pipeline: Pipeline, settings: Mapping[str, Any]) -> None:
        self._node, self._pipeline, self._settings = node, pipeline, settings
        self._last_heard: dict[type, tuple[str, float]] = {}
        self._subscriptions: list[Subscription] = []
        self._listen(PolygonStamped, "init_box", partial(self._on_request, _read_polygon))
        if vision_msgs:
            self._listen(
                vision_msgs.Detection2D, "init_detection", partial(self._on_request, detection_box)
            )
        self._listen(
            Header, "hold_frame", lambda header: pipeline.hold("window", nanoseconds(header.stamp))
        )
        # rqt_image_view names its click topic after the image that it shows.
        for topic, is_overlay in (("image", False), ("target_image", True)):
            base = node.resolve_topic_name(topic).removesuffix("/compressed")
            if not is_overlay and not base.startswith(node.get_namespace().rstrip("/") + "/"):
                continue  # Trackers in other namespaces may share this camera.
            for shown in (base, f"{base}/compressed"):
                self._listen(
                    Point, f"{shown}_mouse_left", partial(self._on_click, Corners(), is_overlay)
                )

    def destroy(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _listen(self, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        self._subscriptions.append(self._node.create_subscription(kind, topic, callback, 10))

    def _on_request(self, read: Callable[[Any], Box | None], message: Any) -> None:
        is_repeat = self._is_repeat(message)
        try:
            box = read(message)
        except InputError as error:
            if not is_repeat:
                self._pipeline.reject(str(error))
            return
        if box is None:  # A stop always counts: a target may have come some other way meanwhile.
            self._pipeline.stop("an empty box asked for it")
        elif not is_repeat:
            self._pipeline.submit(box, nanoseconds(message.header.stamp))

    def _is_repeat(self, message: Any) -> bool:
        """`ros2 topic pub` repeats itself. Text is compared because NaN never equals itself."""
        text, now = repr(message), time.monotonic()
        last_text, last_time = self._last_heard.get(type(message), ("", 0.0))
        self._last_heard[type(message)] = text, now
        return text == last_text and now - last_time < REPEAT_SECONDS

    def _on_click(self, corners: Corners, is_overlay: bool, point: Point) -> None:
        newest, scale = self._pipeline.newest, 1.0
        if is_overlay and newest:
            scale = max(max(newest.bounds.w, newest.bounds.h) / self._settings["overlay_size"], 1.0)
        try:
            if box := corners.click((point.x * scale, point.y * scale)):
                self._pipeline.submit(parse_box(box))
        except InputError as error:
            self._pipeline.reject(str(error))


def _read_polygon(message: PolygonStamped) -> Box | None:
    if len(message.polygon.points) == 1:
        raise InputError("a box needs 2 or more points, or none to stop")
    box = polygon_box(message)
    return box and parse_box(box)
