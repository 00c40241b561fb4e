"""Reads ROS messages by their fields alone, so that the node's and a bag's read alike."""

from __future__ import annotations

import math
import struct
from typing import Any

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box
from tracker_ros.longterm.detections import MOST_DETECTIONS, Detection, parse_detections


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 10**9 + stamp.nanosec)


def polygon_box(message: Any) -> Box | None:
    points = [(point.x, point.y) for point in message.polygon.points]
    return Box.bounding(points) if points else None


def read_detection(message: Any) -> Detection:
    """From a `vision_msgs` Detection2D or a `yolo_msgs` Detection. Its box may have no area."""
    bbox = message.bbox
    if hasattr(message, "class_name"):
        box = _upright(bbox.center, bbox.size.x, bbox.size.y)
        label = message.class_name or str(message.class_id)
        return Detection(box, message.score, label, message.id or None)
    box = _upright(bbox.center, bbox.size_x, bbox.size_y)
    guesses = [result.hypothesis for result in message.results]
    best = max(guesses, key=lambda guess: guess.score, default=None)
    score, label = (best.score, best.class_id or None) if best else (1.0, None)
    return Detection(box, score, label, message.id or None)


def read_detections(message: Any) -> tuple[list[Detection], dict[str, str]]:
    """From either package's array, with the names of the classes by their numbers."""
    check_count(len(message.detections))
    detections = parse_detections([read_detection(each) for each in message.detections])
    named = [each for each in message.detections if getattr(each, "class_name", "")]
    return detections, {str(each.class_id): each.class_name for each in named}


def check_count(count: int) -> None:
    if count > MOST_DETECTIONS:
        raise InputError(f"{count} detections in one image are more than {MOST_DETECTIONS}")


def serialised_count(data: bytes) -> int:
    """The length of the list that follows the header, in a message that is still CDR."""
    order = "<" if data[1] & 1 else ">"
    (name_length,) = struct.unpack_from(f"{order}I", data, 12)
    return int(struct.unpack_from(f"{order}I", data, 16 + math.ceil(name_length / 4) * 4)[0])


def _upright(centre: Any, w: float, h: float) -> Box:
    """The box round one that may be rotated."""
    x, y, theta = centre.position.x, centre.position.y, centre.theta
    if not math.isfinite(x + y + theta + w + h):
        raise InputError("a box has a coordinate that is not a finite number")
    if min(w, h) < 0:
        raise InputError(f"a box has no area: its size is {w:g}x{h:g}")
    cos, sin = abs(math.cos(theta)), abs(math.sin(theta))
    return Box.around(x, y, w * cos + h * sin, w * sin + h * cos)
