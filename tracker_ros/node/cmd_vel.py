"""Publishes `cmd_vel` in the message type that the base subscribes to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node

from tracker_ros.node.plumbing import ThrottledLog, steady_timer
from tracker_ros.steering.control import Command

KINDS = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}


class CmdVel:
    def __init__(self, node: Node, settings: Mapping[str, Any]) -> None:
        self.is_moving = False
        self._node, self._settings, self._warn = node, settings, ThrottledLog().warn
        self._open(TwistStamped if settings["stamped"] is True else Twist)
        if settings["stamped"] == "auto":
            steady_timer(node, 0.5, self._match)

    def send(self, command: Command) -> None:
        message = twist = Twist()
        twist.linear.x, twist.angular.z, twist.angular.y = command
        if self._publisher.msg_type is TwistStamped:
            message = TwistStamped(twist=twist)
            message.header.stamp = self._node.get_clock().now().to_msg()
            message.header.frame_id = self._settings["base_frame"]
        self._publisher.publish(message)
        self.is_moving = True

    def stop(self) -> None:
        """Only once, which leaves `cmd_vel` free for a joystick."""
        if self.is_moving:
            self.send(Command())
            self.is_moving = False

    def close(self) -> None:
        self.stop()
        self._publisher.wait_for_all_acked(Duration(seconds=0.5))
        self._node.destroy_publisher(self._publisher)

    def _open(self, kind: type) -> None:
        self._publisher = self._node.create_publisher(kind, "cmd_vel", 10)

    def _match(self) -> None:
        topic = self._publisher.topic_name
        wanted = {
            KINDS.get(s.topic_type) for s in self._node.get_subscriptions_info_by_topic(topic)
        }
        if wanted >= {Twist, TwistStamped}:
            self._warn(f"{topic} has subscribers of both types; set stamped to choose")
        # A recorder takes whichever type it finds first, so only a base asks for the other.
        kind = TwistStamped if TwistStamped in wanted else Twist if Twist in wanted else None
        if kind and kind is not self._publisher.msg_type:
            self.close()
            self._open(kind)
