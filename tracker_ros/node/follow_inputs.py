"""Lets through only what a follower may act on: fresh, sound, and not from before a loss."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from geometry_msgs.msg import PolygonStamped
from rclpy.node import Node

from tracker_ros.errors import InputError
from tracker_ros.node.plumbing import ThrottledLog
from tracker_ros.pipeline.messages import nanoseconds
from tracker_ros.steering.backlog import NEW_LAP_NANOSECONDS
from tracker_ros.steering.freshness import Freshness


class FollowInputs:
    def __init__(
        self, node: Node, settings: Mapping[str, Any], on_loss: Callable[[], None]
    ) -> None:
        self._is_closed = False
        self._node, self._settings, self._on_loss = node, settings, on_loss
        self._warn, self._lost_stamp = ThrottledLog().warn, 0
        self._withheld: dict[str, tuple[int, Callable[[], None]]] = {}
        node.create_subscription(PolygonStamped, "target_box", self._on_box, 10)

    def listen(self, kind: type, topic: str, use: Callable[[Any, float], None]) -> None:
        """`use` gets a message and the steady time until which it holds, or raises `InputError`."""
        freshness, clock, settings = Freshness(), self._node.get_clock(), self._settings

        def on_message(message: Any) -> None:
            stamp = nanoseconds(message.header.stamp)
            # Topics overtake one another, so what came before a loss may arrive after it.
            if stamp and 0 <= self._lost_stamp - stamp < NEW_LAP_NANOSECONDS:
                self._withheld[topic] = stamp, partial(on_message, message)
                return
            if self._is_closed or not settings["enabled"]:
                return
            try:
                left = freshness.seconds_left(stamp, clock.now().nanoseconds, settings["timeout"])
                use(message, time.monotonic() + left)
            except InputError as error:
                self._warn(f"ignoring a {topic}: {error}")

        self._node.create_subscription(kind, topic, on_message, 1)

    def close(self) -> None:
        self._is_closed = True

    def _on_box(self, box: PolygonStamped) -> None:
        box_stamp, withheld, self._withheld = nanoseconds(box.header.stamp), self._withheld, {}
        if not box.polygon.points:
            self._lost_stamp = box_stamp
            self._on_loss()
            return
        # A new target may start on the very image in which the last one was lost.
        self._lost_stamp = 0
        for stamp, deliver in withheld.values():
            if stamp == box_stamp:
                deliver()


def finite(values: tuple[float, ...]) -> tuple[float, ...]:
    if not math.hypot(*values) < 1e9:
        raise InputError("it has a value that is not a finite number")
    return values


def direction(values: tuple[float, ...]) -> tuple[float, ...]:
    if math.hypot(*finite(values)) < 1e-9:
        raise InputError("it has no direction")
    return values
