"""An example: turns towards the target, and stands still unless a fresh bearing says otherwise."""

from __future__ import annotations

import math
import sys
import time

from geometry_msgs.msg import PolygonStamped, Twist, TwistStamped, Vector3Stamped
from rclpy.node import Node

from tracker_ros.errors import InputError
from tracker_ros.node.parameters import Spec, declare
from tracker_ros.node.plumbing import steady_timer
from tracker_ros.node.process import run_node

PARAMETERS = {
    "gain": Spec(2.0, "Turn rate for each radian off centre, in 1/s.", limits=(0, 20)),
    "max_rate": Spec(1.0, "The fastest turn, in rad/s.", limits=(0, 10)),
    "timeout": Spec(0.3, "Seconds without a bearing until it stops.", limits=(0.05, 5)),
    "tilt": Spec(False, "Also command angular.y, for a pan and tilt head."),
    "stamped": Spec(False, "Publish TwistStamped instead of Twist."),
}


class FollowNode(Node):
    def __init__(self) -> None:
        super().__init__("follow")
        self._moving_until: float | None = None
        self._settings = declare(self, PARAMETERS, _refuse_new_type)
        kind = TwistStamped if self._settings["stamped"] else Twist
        self._commands = self.create_publisher(kind, "cmd_vel", 10)
        self.create_subscription(Vector3Stamped, "target_bearing", self._on_bearing, 1)
        self.create_subscription(PolygonStamped, "target_box", self._on_box, 1)
        steady_timer(self, 0.02, self._stop_if_silent)

    def destroy_node(self) -> None:
        self._stop()
        super().destroy_node()

    def _on_bearing(self, bearing: Vector3Stamped) -> None:
        # The optical frame has x right and y down; a robot turns left about z and down about y.
        ray, twist = bearing.vector, Twist()
        twist.angular.z = self._rate(math.atan2(-ray.x, ray.z))
        if self._settings["tilt"]:
            twist.angular.y = self._rate(math.atan2(ray.y, math.hypot(ray.x, ray.z)))
        self._moving_until = time.monotonic() + self._settings["timeout"]
        self._command(twist)

    def _on_box(self, box: PolygonStamped) -> None:
        if not box.polygon.points:
            self._stop()

    def _stop_if_silent(self) -> None:
        if self._moving_until and time.monotonic() > self._moving_until:
            self._stop()

    def _stop(self) -> None:
        """Only once, which leaves `cmd_vel` free for a joystick."""
        if self._moving_until:
            self._moving_until = None
            self._command(Twist())

    def _rate(self, angle: float) -> float:
        limit = self._settings["max_rate"]
        return float(min(max(self._settings["gain"] * angle, -limit), limit))

    def _command(self, twist: Twist) -> None:
        if self._settings["stamped"]:
            twist = TwistStamped(twist=twist)
            twist.header.stamp = self.get_clock().now().to_msg()
        self._commands.publish(twist)


def _refuse_new_type(changes: dict[str, object]) -> None:
    if "stamped" in changes:
        raise InputError("stamped can only be set at start")


def main() -> int:
    return run_node(FollowNode)


if __name__ == "__main__":
    sys.exit(main())
