"""The topics on which targets are chosen and removed."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from geometry_msgs.msg import Point, PointStamped, PolygonStamped
from rclpy.node import Node
from std_msgs.msg import Header, String

from tracker_ros import InputError
from tracker_ros.geometry import parse_box
from tracker_ros.longterm.multi_tracker import MOST_TARGETS
from tracker_ros.node.corners import Corners
from tracker_ros.node.detections import subscribe_to_detections, vision_msgs
from tracker_ros.node.subscriptions import raw_topic
from tracker_ros.pipeline.inputs import Inputs
from tracker_ros.pipeline.stream import Pipeline

TOPICS = {
    "init_box": PolygonStamped,
    "init_point": PointStamped,
    "remove_target": String,
    "hold_frame": Header,
} | ({"init_detection": vision_msgs.Detection2D} if vision_msgs else {})


class BoxInputs:
    def __init__(self, node: Node, pipeline: Pipeline, settings: Mapping[str, Any]) -> None:
        self._node, self._pipeline, self._settings = node, pipeline, settings
        self._subscriptions, inputs = ExitStack(), Inputs(pipeline, time.monotonic)
        for topic, kind in TOPICS.items():
            self._listen(kind, topic, partial(inputs.receive, topic))
        if detections := subscribe_to_detections(
            node, partial(inputs.receive, "detections"), pipeline.refuse_detections
        ):
            self._subscriptions.callback(detections.destroy)
        # rqt_image_view names its click topic after the image that it shows.
        for topic, is_overlay in (("image", False), ("target_image", True)):
            base = raw_topic(node, topic)
            if not is_overlay and not base.startswith(node.get_namespace().rstrip("/") + "/"):
                continue  # Trackers in other namespaces may share this camera.
            for shown in (base, f"{base}/compressed"):
                self._listen(
                    Point, f"{shown}_mouse_left", partial(self._on_click, Corners(), is_overlay)
                )

    def destroy(self) -> None:
        self._subscriptions.close()

    def _listen(self, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        subscription = self._node.create_subscription(kind, topic, callback, MOST_TARGETS)
        self._subscriptions.callback(self._node.destroy_subscription, subscription)

    def _on_click(self, corners: Corners, is_overlay: bool, point: Point) -> None:
        newest, scale = self._pipeline.newest, 1.0
        if is_overlay and newest:
            scale = max(max(newest.bounds.w, newest.bounds.h) / self._settings["overlay_size"], 1.0)
        try:
            if box := corners.click((point.x * scale, point.y * scale)):
                self._pipeline.submit(parse_box(box))
        except InputError as error:
            self._pipeline.reject(str(error))
