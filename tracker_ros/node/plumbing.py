"""Small ROS pieces that several parts of the node use."""

from __future__ import annotations

import array
import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import KeyValue
from geometry_msgs.msg import Point32, PolygonStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.timer import Timer
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from tracker_ros.geometry import Box

log = logging.getLogger(__name__)
EVENT_QOS = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
JPEG_QUALITY = 80


class ThrottledLog:
    """Logs each distinct problem once in a while, however often it happens."""

    PERIOD = 10.0
    MOST = 20

    def __init__(self) -> None:
        self._logged: dict[str, float] = {}

    def recent(self) -> dict[str, float]:
        now = time.monotonic()
        return {text: at for text, at in self._logged.copy().items() if now - at < self.PERIOD}

    def warn(self, text: str) -> None:
        recent = self.recent()
        if text not in recent and len(recent) < self.MOST:
            self._logged = recent | {text: time.monotonic()}
            log.warning("%s", text)


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """A timer that runs on while simulated time stands still."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def xyzw(quaternion: Any) -> tuple[float, float, float, float]:
    return (*xyz(quaternion), quaternion.w)


def xyz_fields(vector: np.ndarray) -> dict[str, float]:
    return dict(zip("xyz", map(float, vector), strict=True))


def key_values(values: Mapping[str, Any]) -> list[KeyValue]:
    return [
        KeyValue(key=key, value=f"{value:.3f}" if isinstance(value, float) else str(value))
        for key, value in values.items()
        if value is not None
    ]


def box_message(header: Header, box: Box | None) -> PolygonStamped:
    message = PolygonStamped(header=header)
    # Anything but a Python float is silently sent as 0.
    message.polygon.points = [
        Point32(x=float(x), y=float(y)) for x, y in (box.corners() if box else ())
    ]
    return message


def image_message(header: Header, pixels: np.ndarray) -> Image:
    """From BGR or grey bytes."""
    height, width = pixels.shape[:2]
    encoding, step = ("bgr8", 3 * width) if pixels.ndim == 3 else ("mono8", width)
    # Any other type of `data` is checked byte by byte, which takes a second.
    data = array.array("B", pixels.tobytes())
    return Image(header=header, height=height, width=width, encoding=encoding, step=step, data=data)


def jpeg_message(header: Header, bgr: np.ndarray) -> CompressedImage:
    _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    data = array.array("B", jpeg.tobytes())
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=data)
