"""Feeds calibration, depth, transforms and one target's boxes to the steering estimator."""

from __future__ import annotations

import logging
import posixpath
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from tracker_ros import Box, InputError, Result
from tracker_ros.node import tf
from tracker_ros.node.plumbing import xyz, xyzw
from tracker_ros.node.steering_topics import SteeringTopics
from tracker_ros.node.subscriptions import MatchingSubscription, raw_topic
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.messages import nanoseconds
from tracker_ros.steering.estimator import Estimator
from tracker_ros.steering.locator import Locator

log = logging.getLogger(__name__)


class SteeringHealth(NamedTuple):
    counts: dict[str, int]
    """Messages of each output since the last report."""
    causes: dict[str, str]
    """Why outputs are missing."""
    problem: str | None
    """The first output that someone needs and does not get."""


class Steering:
    """A listener for the one target that the robot steers by. Another id starts it afresh."""

    def __init__(
        self, node: Node, settings: Mapping[str, Any], warn: Callable[[str], None]
    ) -> None:
        self._node, self._settings, self._warn = node, settings, warn
        self._tf = tf.Tf(node, self._on_transforms)
        self._topics = SteeringTopics(node, settings, self._tf)
        self._image_topic = raw_topic(node)
        self._depth_topic = node.resolve_topic_name("depth")
        self._lock = threading.Lock()
        self._is_active = self._has_box = False
        self._explained: set[str] = set()
        self._locator = self._new_locator()
        self._restart(None)

    def subscribe(self) -> ExitStack:
        """Until the result is closed."""
        with self._lock:
            self._locator, self._is_active = self._new_locator(), True
            self._restart(None)
        inputs = [
            (CameraInfo, self._info_topic("camera_info", self._image_topic), self._on_camera_info),
            (Image, "depth", self._on_depth),
            (
                CameraInfo,
                self._info_topic("depth_camera_info", self._depth_topic),
                self._on_depth_info,
            ),
        ]
        if self._locator.depth.topic == self._locator.colour.topic:
            inputs.pop()
        subscriptions = ExitStack()
        for kind, topic, callback in inputs:
            subscriptions.callback(MatchingSubscription(self._node, kind, topic, callback).destroy)
        subscriptions.callback(self._deactivate)
        self._listen_to_tf()
        return subscriptions

    def __call__(self, capture: Capture, result: Result, target_id: int) -> None:
        subject = target_id, self._settings["fixed_frame"], capture.message.header.frame_id
        with self._lock:
            if subject != self._subject:
                self._restart(subject)
            self._has_box = result.box is not None
            self._estimator.observe(capture, result.box)
            self._advance()

    def locate(self, box: Box, capture: Capture) -> np.ndarray | None:
        """Any box's place in metres in the optical frame, from the depth that has come so far."""
        with self._lock:
            try:
                return self._locator.point(box, capture)
            except InputError:
                return None

    def report(self) -> SteeringHealth:
        """Call it about once a second, from the executor. It also logs what is missing."""
        self._listen_to_tf()
        with self._lock:
            self._advance()
            summaries = self._estimator.summaries()
        causes = {n: s.cause for n, s in summaries.items() if s.cause and self._has_box}
        problems: dict[str, str] = {}
        # Without a bearing, the point is missing for the same reason.
        first_missing = "bearing" if "bearing" in causes else "point"
        for name, cause in causes.items():
            text = f"no target_{name}: {cause}"
            if not summaries[name].is_failing or cause in problems:
                continue
            if self._is_needed(name):
                problems[cause] = text
                self._warn(text)
            elif name not in self._explained and name == first_missing:
                self._explained.add(name)
                log.info("%s", text)
        counts = {name: summary.given for name, summary in summaries.items()}
        return SteeringHealth(counts, causes, next(iter(problems.values()), None))

    def _is_needed(self, name: str) -> bool:
        """Many robots want only boxes, and have neither calibration nor depth."""
        has_depth = self._locator.has_depth or self._is_remapped("depth")
        is_set_up = {
            "bearing": has_depth,
            "bearing_rate": bool(self._settings["fixed_frame"]),
            "point": has_depth,
            "odometry": has_depth or self._topics.is_heard("pose"),
        }
        return is_set_up[name] or self._topics.is_heard(name)

    def _new_locator(self) -> Locator:
        resolve = self._node.resolve_topic_name
        locator = Locator(
            resolve(self._info_topic("camera_info", self._image_topic)),
            self._depth_topic,
            resolve(self._info_topic("depth_camera_info", self._depth_topic)),
        )
        locator.transforms.unavailable = tf.UNAVAILABLE
        return locator

    def _restart(self, subject: tuple[int, str, str] | None) -> None:
        self._subject, self._has_box = subject, False
        self._topics.unmark()
        self._estimator = Estimator(
            self._locator, self._settings["fixed_frame"], self._settings, self._topics.publish
        )

    def _deactivate(self) -> None:
        with self._lock:
            self._is_active = False
            self._restart(None)
        self._listen_to_tf()

    def _advance(self) -> None:
        self._estimator.advance(time.monotonic())
        if not self._has_box:
            self._topics.unmark()

    def _listen_to_tf(self) -> None:
        is_needed = bool(self._settings["fixed_frame"]) or self._locator.needs_transforms
        self._tf.listen(self._is_active and is_needed)

    def _is_remapped(self, topic: str) -> bool:
        resolve = self._node.resolve_topic_name
        return bool(resolve(topic) != resolve(topic, only_expand=True))

    def _info_topic(self, name: str, image_topic: str) -> str:
        """Unless it is remapped, a calibration lies beside its image."""
        if self._is_remapped(name):
            return name
        return posixpath.join(posixpath.dirname(image_topic), "camera_info")

    def _on_camera_info(self, info: CameraInfo) -> None:
        geometry = self._settings["image_geometry"]
        is_named = _is_named_rectified(self._image_topic)
        with self._lock:
            self._locator.colour.update(
                info, is_named if geometry == "auto" else geometry == "rectified"
            )

    def _on_depth_info(self, info: CameraInfo) -> None:
        with self._lock:
            self._locator.depth.update(info, _is_named_rectified(self._depth_topic))

    def _on_depth(self, message: Image) -> None:
        with self._lock:
            self._locator.add_depth(message, nanoseconds(message.header.stamp), time.monotonic())
            self._advance()
        self._listen_to_tf()

    def _on_transforms(self, transforms: list[TransformStamped], is_static: bool) -> None:
        with self._lock:
            for message in transforms:
                header, transform = message.header, message.transform
                try:
                    self._locator.transforms.add(
                        header.frame_id,
                        message.child_frame_id,
                        None if is_static else nanoseconds(header.stamp),
                        xyz(transform.translation),
                        xyzw(transform.rotation),
                    )
                except InputError as error:
                    self._warn(f"ignoring a transform: {error}")
            self._advance()


def _is_named_rectified(topic: str) -> bool:
    return bool(re.search(r"[/_]rect(ified)?([/_]|$)", topic))
