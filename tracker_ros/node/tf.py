"""Speaks `/tf`, where `tf2_msgs` is installed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from geometry_msgs.msg import TransformStamped, Vector3
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from tracker_ros.node.plumbing import xyz_fields

try:
    from tf2_msgs.msg import TFMessage
except ImportError:
    TFMessage = None

UNAVAILABLE = None if TFMessage else "tf2_msgs is not installed"
TOPICS = {
    "/tf": QoSProfile(depth=100),
    "/tf_static": QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}


class Tf:
    """`on_transforms` gets each message's transforms, and whether they are static."""

    def __init__(
        self, node: Node, on_transforms: Callable[[list[TransformStamped], bool], None]
    ) -> None:
        self._node, self._on_transforms = node, on_transforms
        self._publisher = TFMessage and node.create_publisher(TFMessage, "/tf", 100)
        self._subscriptions: list[object] = []

    def listen(self, is_wanted: bool) -> None:
        """A robot's `/tf` is busy, and every message costs rclpy about a millisecond."""
        if is_wanted and TFMessage and not self._subscriptions:
            self._subscriptions = [
                self._node.create_subscription(
                    TFMessage, topic, partial(self._on_message, topic == "/tf_static"), qos
                )
                for topic, qos in TOPICS.items()
            ]
        while self._subscriptions and not is_wanted:
            self._node.destroy_subscription(self._subscriptions.pop())

    def publish(self, header: Header, child: str, position: np.ndarray) -> None:
        """The child has its parent's axes."""
        if self._publisher and header.frame_id:
            transform = TransformStamped(header=header, child_frame_id=child)
            transform.transform.translation = Vector3(**xyz_fields(position))
            self._publisher.publish(TFMessage(transforms=[transform]))

    def _on_message(self, is_static: bool, message: TFMessage) -> None:
        self._on_transforms(message.transforms, is_static)
