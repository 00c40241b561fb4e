"""Steers a base or a gimbal itself: one command for each bearing."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, PoseStamped, Vector3Stamped
from nav_msgs.msg import Odometry
from rclpy.node import Node

from tracker_ros.node.cmd_vel import CmdVel
from tracker_ros.node.follow_inputs import FollowInputs, direction, finite
from tracker_ros.node.plumbing import xyz, xyzw
from tracker_ros.node.rate_source import RateSource
from tracker_ros.steering.control import Controller
from tracker_ros.steering.transforms import frame_name, rotation_matrix

UNSURE_SPEED = 0.5
"""A variance in m²/s², as in a new target's first frames."""


class BaseDriver:
    def __init__(self, node: Node, settings: Mapping[str, Any], inputs: FollowInputs) -> None:
        self._settings, self._inputs, self._clock = settings, inputs, node.get_clock()
        self._controller, self._cmd_vel = Controller(settings), CmdVel(node, settings)
        self._rate_source = RateSource(node, "target_bearing_rate")
        self._optical_frame, self._away, self._hears_range = "", np.zeros(3), False
        inputs.listen(Vector3Stamped, "target_bearing", self._on_bearing)
        inputs.listen(Vector3Stamped, "target_bearing_rate", self._on_rate)

    def watch(self) -> None:
        # Not before it is to drive: the tracker warns of what is subscribed to and missing.
        if self._settings["distance"] and not self._hears_range:
            self._hears_range = True
            self._inputs.listen(PointStamped, "target_point", self._on_point)
            self._inputs.listen(PoseStamped, "target_pose", self._on_pose)
            self._inputs.listen(Odometry, "target_odometry", self._on_odometry)
        if self._cmd_vel.is_moving and self._controller.is_outdated(time.monotonic()):
            self._command()

    def stop(self) -> None:
        self._controller.reset()
        self._cmd_vel.stop()

    def close(self) -> None:
        self._cmd_vel.close()

    def _command(self) -> None:
        robot_time = self._clock.now().nanoseconds / 1e9
        if (command := self._controller.command(time.monotonic(), robot_time)) is None:
            self.stop()
        else:
            self._cmd_vel.send(command)

    def _on_bearing(self, bearing: Vector3Stamped, until: float) -> None:
        self._controller.see_bearing(direction(xyz(bearing.vector)), until)
        self._optical_frame = frame_name(bearing.header.frame_id)
        self._command()

    def _on_rate(self, rate: Vector3Stamped, until: float) -> None:
        if self._rate_source.is_absolute:
            self._controller.see_rate(finite(xyz(rate.vector)), until)

    def _on_point(self, point: PointStamped, until: float) -> None:
        self._controller.see_point(finite(xyz(point.point)), until)

    def _on_pose(self, pose: PoseStamped, _until: float) -> None:
        self._away = rotation_matrix(direction(xyzw(pose.pose.orientation)))[:, 0]

    def _on_odometry(self, odometry: Odometry, until: float) -> None:
        receding = float(self._away @ finite(xyz(odometry.twist.twist.linear)))
        if odometry.twist.covariance[0] < UNSURE_SPEED:
            is_relative = frame_name(odometry.header.frame_id) == self._optical_frame
            self._controller.see_speed(receding, is_relative, until)
