"""Turns an estimator's outputs into messages."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import (
    Point,
    PointStamped,
    Pose,
    PoseStamped,
    Quaternion,
    Vector3,
    Vector3Stamped,
)
from nav_msgs.msg import Odometry
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from tracker_ros.node.plumbing import xyz_fields
from tracker_ros.node.tf import Tf
from tracker_ros.pipeline.messages import nanoseconds
from tracker_ros.steering.estimator import Bearing, BearingRate, Estimate, Output, Place

TOPICS = {
    "bearing": Vector3Stamped,
    "bearing_rate": Vector3Stamped,
    "point": PointStamped,
    "odometry": Odometry,
    "pose": PoseStamped,
    "marker": Marker,
}
UNKNOWN_VARIANCE = 1e6
"""Of the target's orientation and spin, which are not measured."""


class SteeringTopics:
    def __init__(self, node: Node, settings: Mapping[str, Any], tf: Tf) -> None:
        self._clock, self._settings, self._tf = node.get_clock(), settings, tf
        self._publishers = {
            name: node.create_publisher(kind, f"target_{name}", 10) for name, kind in TOPICS.items()
        }
        self._default_frame = posixpath.join(node.get_namespace(), "target").lstrip("/")
        self._marked: Header | None = None

    def is_heard(self, name: str) -> bool:
        return bool(self._publishers[name].get_subscription_count())

    def publish(self, output: Output) -> None:
        header = output.capture.message.header
        match output:
            case Bearing(_, vector) | BearingRate(_, vector):
                publisher = self._publishers[
                    "bearing" if isinstance(output, Bearing) else "bearing_rate"
                ]
                publisher.publish(
                    Vector3Stamped(header=header, vector=Vector3(**xyz_fields(vector)))
                )
            case Place(_, point) if point is not None:
                self._publish_point(header, point)
            case Place():
                self.unmark()
            case Estimate():
                self._publish_estimate(header.stamp, output)

    def unmark(self) -> None:
        if self._marked:
            marker = Marker(header=self._marked, ns="target", action=Marker.DELETE)
            self._publishers["marker"].publish(marker)
            self._marked = None

    @property
    def _target_frame(self) -> str:
        return str(self._settings["target_frame"] or self._default_frame)

    def _publish_point(self, header: Header, point: np.ndarray) -> None:
        position = Point(**xyz_fields(point))
        self._publishers["point"].publish(PointStamped(header=header, point=position))
        marker = Marker(header=header, ns="target", type=Marker.SPHERE, lifetime=Duration(sec=1))
        marker.pose.position, marker.scale = position, Vector3(x=0.1, y=0.1, z=0.1)
        marker.color = ColorRGBA(r=0.2, g=0.9, b=0.35, a=1.0)
        self._publishers["marker"].publish(marker)
        self._marked = header
        if not self._settings["fixed_frame"]:
            self._tf.publish(header, self._target_frame, point)

    def _publish_estimate(self, stamp: Time, estimate: Estimate) -> None:
        header, motion = Header(stamp=stamp, frame_id=estimate.frame), estimate.motion
        position = Point(**xyz_fields(motion.position))
        if self.is_heard("odometry"):
            odometry = Odometry(header=header, child_frame_id=self._target_frame)
            odometry.pose.pose.position = position
            odometry.pose.covariance = _with_unknown_angles(motion.covariance[:3, :3])
            odometry.twist.twist.linear = Vector3(**xyz_fields(motion.velocity))
            odometry.twist.covariance = _with_unknown_angles(motion.covariance[3:, 3:])
            self._publishers["odometry"].publish(odometry)
        if not estimate.facing:
            return
        if self._settings["fixed_frame"]:
            self._tf.publish(header, self._target_frame, motion.position)
        if not nanoseconds(stamp):  # Nav2 ignores a goal with a zero stamp.
            now = self._clock.now()
            header.stamp = now.to_msg() if now.nanoseconds else Time(nanosec=1)
        orientation = Quaternion(**dict(zip("xyzw", estimate.facing, strict=True)))
        pose = Pose(position=position, orientation=orientation)
        self._publishers["pose"].publish(PoseStamped(header=header, pose=pose))


def _with_unknown_angles(linear: np.ndarray) -> np.ndarray:
    covariance = UNKNOWN_VARIANCE * np.eye(6)
    covariance[:3, :3] = linear
    return covariance.ravel()
