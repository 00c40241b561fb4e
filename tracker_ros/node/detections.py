"""Speaks `vision_msgs` and `yolo_msgs`, where they are installed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from rclpy.node import Node
from rclpy.serialization import deserialize_message

from tracker_ros import Box, InputError
from tracker_ros.node.plumbing import xyz_fields
from tracker_ros.node.subscriptions import MatchingSubscription
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.messages import check_count, serialised_count
from tracker_ros.pipeline.outputs import Overview

try:
    from vision_msgs import msg as vision_msgs
except ImportError:
    vision_msgs = None
try:
    from yolo_msgs import msg as yolo_msgs
except ImportError:
    yolo_msgs = None


def subscribe_to_detections(
    node: Node, callback: Callable[[Any], None], refuse: Callable[[str], None]
) -> MatchingSubscription | None:
    """In the type that the detector publishes."""
    kinds = [vision_msgs.Detection2DArray] if vision_msgs else []
    kinds += [yolo_msgs.DetectionArray] if yolo_msgs else []
    if not kinds:
        return None

    def on_bytes(data: bytes) -> None:
        try:  # Making objects of thousands would keep the camera waiting for seconds.
            check_count(serialised_count(data))
        except InputError as error:
            refuse(str(error))
        else:
            callback(deserialize_message(data, subscription.kind))

    subscription = MatchingSubscription(
        node, kinds[0], "detections", on_bytes, other_kinds=kinds[1:], raw=True
    )
    return subscription


class DetectionPublisher:
    """`locate` gives a box's place in metres, if that is known."""

    def __init__(self, node: Node, locate: Callable[[Box, Capture], np.ndarray | None]) -> None:
        self._locate = locate
        self._publisher = node.create_publisher(
            vision_msgs.Detection2DArray, "target_detections", 10
        )

    def __call__(self, overview: Overview) -> None:
        if not self._publisher.get_subscription_count():
            return
        header, detections = overview.capture.message.header, []
        for target_id, target in overview.targets.items():
            if not (box := target.result.box):
                continue
            detection = vision_msgs.Detection2D(header=header, id=str(target_id))
            centre = detection.bbox.center.position
            centre.x, centre.y = map(float, box.centre)
            detection.bbox.size_x, detection.bbox.size_y = float(box.w), float(box.h)
            guess = vision_msgs.ObjectHypothesisWithPose()
            guess.hypothesis.class_id = target.label or "target"
            guess.hypothesis.score = float(target.result.score)
            if (place := self._locate(box, overview.capture)) is not None:
                guess.pose.pose.position = Point(**xyz_fields(place))
            detection.results = [guess]
            detections.append(detection)
        self._publisher.publish(vision_msgs.Detection2DArray(header=header, detections=detections))
