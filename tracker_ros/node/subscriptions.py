"""Subscribes to a sensor with the reliability that its publisher has."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image

from tracker_ros.node.plumbing import steady_timer

log = logging.getLogger(__name__)
FORCED = {"reliable": ReliabilityPolicy.RELIABLE, "best_effort": ReliabilityPolicy.BEST_EFFORT}
DEPTH = 5


class MatchingSubscription:
    """A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses
    many large frames from a reliable camera. So it looks twice a second, and follows.
    """

    def __init__(
        self,
        node: Node,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        reliability: str = "auto",
        other_kinds: Iterable[type] = (),
        raw: bool = False,
    ) -> None:
        """It also follows the publisher to any of `other_kinds`. With `raw`, it gives bytes."""
        self._node, self.kind, self._callback, self._raw = node, kind, callback, raw
        self._kinds = {_type_name(each): each for each in (kind, *other_kinds)}
        self._name, self.topic = topic, node.resolve_topic_name(topic)
        self._forced = FORCED.get(reliability)
        self._policy: ReliabilityPolicy | None = None
        self._subscription: Subscription | None = None
        self._other_types: set[str] = set()
        self._timer = steady_timer(node, 0.5, self._match)
        self._match()

    def destroy(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)

    def _check_types(self, types: set[str]) -> None:
        """ROS delivers nothing from a publisher of another type, such as a video codec's."""
        wanted, others = self.kind.__name__, types - {_type_name(self.kind)}
        for name in others - self._other_types:
            log.warning("%s carries %s, but only %s can be read there", self.topic, name, wanted)
        self._other_types = others

    def _match(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        types, previous = {publisher.topic_type for publisher in publishers}, self.kind
        self.kind = next((kind for name, kind in self._kinds.items() if name in types), previous)
        self._check_types(types)
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        policy = (
            self._forced or FORCED["reliable" if offered == {FORCED["reliable"]} else "best_effort"]
        )
        if policy != self._policy or self.kind is not previous:
            if self._subscription:
                self._node.destroy_subscription(self._subscription)
            self._policy, qos = policy, QoSProfile(depth=DEPTH, reliability=policy)
            self._subscription = self._node.create_subscription(
                self.kind, self._name, self._callback, qos, raw=self._raw
            )


def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def raw_topic(node: Node, name: str = "image") -> str:
    """Users may remap an image topic to its compressed one."""
    return str(node.resolve_topic_name(name).removesuffix("/compressed"))


def subscribe_to_camera(
    node: Node, callback: Callable[[Any], None], transport: str, reliability: str = "auto"
) -> MatchingSubscription:
    if transport == "raw":
        return MatchingSubscription(node, Image, "image", callback, reliability)
    topic = f"{raw_topic(node)}/compressed"  # Remapping `image` does not move `image/compressed`.
    return MatchingSubscription(node, CompressedImage, topic, callback, reliability)
