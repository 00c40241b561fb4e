"""Publishes what a robot steers by: the target's bearing and, given depth, its place."""

from __future__ import annotations

import posixpath
import re
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, PointStamped, TransformStamped, Vector3, Vector3Stamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from tracker_ros import Box, InputError, Result
from tracker_ros.camera.encodings import raw_pixels
from tracker_ros.camera.rays import Lens, target_depth
from tracker_ros.node.plumbing import nanoseconds
from tracker_ros.node.subscriptions import MatchingSubscription
from tracker_ros.pipeline.history import Capture

try:
    from tf2_msgs.msg import TFMessage
except ImportError:
    TFMessage = None

METRES_A_UNIT = {"16uc1": 1e-3, "mono16": 1e-3, "32fc1": 1.0}
DEPTH_SECONDS = 0.1
DEPTHS_KEPT = 12


class Steering:
    def __init__(
        self, node: Node, settings: Mapping[str, Any], warn: Callable[[str], None]
    ) -> None:
        self._node, self._settings, self._warn = node, settings, warn
        self._bearings = node.create_publisher(Vector3Stamped, "target_bearing", 10)
        self._points = node.create_publisher(PointStamped, "target_point", 10)
        self._markers = node.create_publisher(Marker, "target_marker", 10)
        self._transforms = TFMessage and node.create_publisher(TFMessage, "/tf", 100)
        self._image_topic = node.resolve_topic_name("image").removesuffix("/compressed")
        self._default_frame = posixpath.join(node.get_namespace(), "target").lstrip("/")
        self._lens: Lens | None = None
        self._depths: list[tuple[Image, float]] = []
        self._unplaced: tuple[Capture, Box, np.ndarray] | None = None
        self._is_marked = False
        self._lock = threading.Lock()

    def subscribe(self) -> list[MatchingSubscription]:
        node, topic = self._node, "camera_info"
        if node.resolve_topic_name(topic) == node.resolve_topic_name(topic, only_expand=True):
            topic = posixpath.join(posixpath.dirname(self._image_topic), topic)
        return [
            MatchingSubscription(node, CameraInfo, topic, self._on_camera_info),
            MatchingSubscription(node, Image, "depth", self._on_depth),
        ]

    def __call__(self, capture: Capture, result: Result, _target_id: int) -> None:
        header, lens = capture.message.header, self._lens
        with self._lock:
            was_placed, self._unplaced = self._unplaced is None, None
            try:
                if result.box and lens:
                    ray = lens.ray(result.box, capture.bounds)
                    self._bearings.publish(
                        Vector3Stamped(header=header, vector=Vector3(**_xyz(ray)))
                    )
                    self._unplaced = capture, result.box, ray
            except InputError as error:
                self._warn(f"no target_bearing: {error}")
            if self._is_marked and not (was_placed and self._unplaced):
                self._markers.publish(Marker(header=header, ns="target", action=Marker.DELETE))
                self._is_marked = False
            self._place()

    def _on_camera_info(self, info: CameraInfo) -> None:
        geometry = self._settings["image_geometry"]
        is_named_rectified = bool(re.search(r"[/_]rect(ified)?([/_]|$)", self._image_topic))
        try:
            self._lens = Lens.from_camera_info(
                info, is_named_rectified if geometry == "auto" else geometry == "rectified"
            )
        except InputError as error:
            self._lens = None
            self._warn(f"no target_bearing: {error}")

    def _on_depth(self, message: Image) -> None:
        self._depths = [(message, time.monotonic()), *self._depths[: DEPTHS_KEPT - 1]]
        with self._lock:
            self._place()

    def _place(self) -> None:
        """Publishes the newest box's point once there is depth for it, which may come later."""
        if self._unplaced:
            capture, box, ray = self._unplaced
            try:
                if depth := self._depth_of(box, capture):
                    self._publish_point(capture.message.header, ray * depth / ray[2])
                    self._unplaced, self._is_marked = None, True
            except InputError as error:
                self._warn(f"no target_point: {error}")

    def _depth_of(self, box: Box, capture: Capture) -> float | None:
        def seconds_apart(depth: tuple[Image, float]) -> float:
            message, received = depth
            if not capture.stamp:
                return abs(received - capture.received)
            return abs(nanoseconds(message.header.stamp) - capture.stamp) / 1e9

        nearest = min(self._depths, key=seconds_apart, default=None)
        if nearest is None or seconds_apart(nearest) > DEPTH_SECONDS:
            return None
        message, image = nearest[0], capture.bounds
        unit = METRES_A_UNIT.get(message.encoding.lower())
        if unit is None:
            raise InputError(f"depth must be 16UC1 or 32FC1, not {message.encoding!r:.40}")
        pixels, fx, fy = raw_pixels(message), message.width / image.w, message.height / image.h
        if abs(fx / fy - 1) > 0.02:
            raise InputError(
                f"depth is {message.width}x{message.height}, so not aligned to the image"
            )
        depth = target_depth(pixels, box.rescaled(fx, fy))
        return depth and depth * unit

    def _publish_point(self, header: Header, point: np.ndarray) -> None:
        position = Point(**_xyz(point))
        self._points.publish(PointStamped(header=header, point=position))
        marker = Marker(header=header, ns="target", type=Marker.SPHERE, lifetime=Duration(sec=1))
        marker.pose.position, marker.scale = position, Vector3(x=0.1, y=0.1, z=0.1)
        marker.color = ColorRGBA(r=0.2, g=0.9, b=0.35, a=1.0)
        self._markers.publish(marker)
        if self._transforms and header.frame_id:
            child = self._settings["target_frame"] or self._default_frame
            transform = TransformStamped(header=header, child_frame_id=child)
            transform.transform.translation = Vector3(**_xyz(point))
            self._transforms.publish(TFMessage(transforms=[transform]))


def _xyz(vector: np.ndarray) -> dict[str, float]:
    return dict(zip("xyz", vector.tolist(), strict=True))
