"""Publishes `target_mask`, for trackers that segment and only while someone listens."""

from __future__ import annotations

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from tracker_ros import Result
from tracker_ros.node.plumbing import image_message
from tracker_ros.pipeline.history import Capture


class MaskPublisher:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(Image, "target_mask", 1)
        self._masked_target: int | None = None

    def __call__(self, capture: Capture, result: Result, target_id: int) -> None:
        if result.mask is not None:
            self._masked_target = target_id
        if target_id == self._masked_target and self._publisher.get_subscription_count():
            if (mask := result.mask) is None:
                # A blank mask follows a loss, so that a stale one is never the last word.
                mask = np.zeros((int(capture.bounds.h), int(capture.bounds.w)), np.uint8)
            self._publisher.publish(image_message(capture.message.header, mask))
