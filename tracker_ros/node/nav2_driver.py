"""Has Nav2 follow the target, where `nav2_msgs` is installed."""

from __future__ import annotations

import time
from collections.abc import Callable

import rclpy
from ament_index_python import PackageNotFoundError, get_package_share_path
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.node import Node

from tracker_ros.errors import InputError
from tracker_ros.node.follow_inputs import FollowInputs, direction, finite
from tracker_ros.node.plumbing import ThrottledLog, xyz, xyzw
from tracker_ros.steering.goal import GoalKeeper

try:
    from nav2_msgs.action import NavigateToPose
except ImportError:
    NavigateToPose = None

FOLLOW_TREE = "behavior_trees/follow_point.xml"
EXIT_SECONDS = 2.0


class Nav2Driver:
    def __init__(
        self, node: Node, tree: str, inputs: FollowInputs, on_cancelled: Callable[[], None]
    ) -> None:
        if not NavigateToPose:
            raise InputError("nav2 needs the package nav2_msgs, which is not installed")
        self._node, self._warn, self._until = node, ThrottledLog().warn, 0.0
        self._tree = tree or _shipped_tree()
        self._client = ActionClient(node, NavigateToPose, "navigate_to_pose")
        self._keeper = GoalKeeper(self._client, on_cancelled)
        self._updates = node.create_publisher(PoseStamped, "goal_update", 1)
        inputs.listen(PoseStamped, "target_pose", self._on_pose)

    def watch(self) -> None:
        if time.monotonic() > self._until:
            self.stop()

    def stop(self) -> None:
        self._keeper.cancel()

    def close(self) -> None:
        """It spins the node until Nav2 has answered, so close the inputs first."""
        self.stop()
        deadline = time.monotonic() + EXIT_SECONDS
        while self._keeper.unanswered and time.monotonic() < deadline:
            rclpy.spin_once(self._node, timeout_sec=0.05)
        self._client.destroy()

    def _on_pose(self, pose: PoseStamped, until: float) -> None:
        finite(xyz(pose.pose.position))
        direction(xyzw(pose.pose.orientation))
        self._until, goal = until, NavigateToPose.Goal(pose=pose, behavior_tree=self._tree)
        if not self._keeper.keep(goal, time.monotonic()):
            self._warn("Nav2 is not running: nothing serves navigate_to_pose")
        self._updates.publish(pose)


def _shipped_tree() -> str:
    try:
        return str(get_package_share_path("nav2_bt_navigator") / FOLLOW_TREE)
    except (PackageNotFoundError, OSError):
        raise InputError(
            "nav2_bt_navigator is not installed here: "
            "set behavior_tree to the path of follow_point.xml on Nav2's machine"
        ) from None
