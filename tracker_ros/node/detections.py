"""Speaks `vision_msgs`, where it is installed: `target_detections` and `init_detection`."""

from __future__ import annotations

import math

from rclpy.node import Node

from tracker_ros import Box, Result
from tracker_ros.geometry import parse_box
from tracker_ros.pipeline.history import Capture

try:
    from vision_msgs import msg as vision_msgs
except ImportError:
    vision_msgs = None


class DetectionPublisher:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(
            vision_msgs.Detection2DArray, "target_detections", 10
        )

    def __call__(self, capture: Capture, result: Result, target_id: int) -> None:
        if not self._publisher.get_subscription_count():
            return
        message = vision_msgs.Detection2DArray(header=capture.message.header)
        if box := result.box:
            detection = vision_msgs.Detection2D(header=message.header, id=str(target_id))
            detection.bbox.center.position.x, detection.bbox.center.position.y = map(
                float, box.centre
            )
            detection.bbox.size_x, detection.bbox.size_y = float(box.w), float(box.h)
            guess = vision_msgs.ObjectHypothesisWithPose()
            guess.hypothesis.class_id, guess.hypothesis.score = "target", float(result.score)
            detection.results = [guess]
            message.detections = [detection]
        self._publisher.publish(message)


def detection_box(detection: vision_msgs.Detection2D) -> Box:
    """The upright box round a detection's, which may be rotated."""
    bbox = detection.bbox
    _, _, w, h = parse_box((bbox.center.theta, 0, bbox.size_x, bbox.size_y))
    cos, sin = abs(math.cos(bbox.center.theta)), abs(math.sin(bbox.center.theta))
    centre = bbox.center.position
    return parse_box(Box.around(centre.x, centre.y, w * cos + h * sin, w * sin + h * cos))
