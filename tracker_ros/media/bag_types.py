"""Turns a bag's bytes into messages, also of types that rosbags does not know."""

from __future__ import annotations

from typing import Any

from tracker_ros.errors import InputError, TrackerError
from tracker_ros.media import bag_files

VISION_MSGS = {
    "Point2D": "float64 x, float64 y",
    "Pose2D": "Point2D position, float64 theta",
    "BoundingBox2D": "Pose2D center, float64 size_x, float64 size_y",
    "ObjectHypothesis": "string class_id, float64 score",
    "ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis, geometry_msgs/PoseWithCovariance pose"
    ),
    "Detection2D": (
        "std_msgs/Header header, ObjectHypothesisWithPose[] results, BoundingBox2D bbox, string id"
    ),
    "Detection2DArray": "std_msgs/Header header, Detection2D[] detections",
}
"""The fields since Humble, whose sqlite3 bags hold no definitions."""


class MessageTypes:
    def __init__(self) -> None:
        self._typesys = bag_files.library("rosbags.typesys")
        self.store = self._typesys.get_typestore(self._typesys.Stores.ROS2_HUMBLE)

    def learn(self, connection: Any) -> None:
        """From the bag's own definition, if it has one."""
        kind, definition = connection.msgtype, connection.msgdef
        if kind in self.store.types:
            return
        if kind.startswith("vision_msgs/"):
            self.learn_vision_msgs()
        elif definition.format.name == "MSG":
            self._register(definition.data, kind)
        else:
            raise InputError(
                f"the bag does not define {kind}, which {connection.topic} carries; "
                "record with `--storage mcap`"
            )

    def learn_vision_msgs(self) -> None:
        for name, fields in VISION_MSGS.items():
            self._register(fields.replace(", ", "\n"), f"vision_msgs/msg/{name}")

    def deserialised(self, kind: str, data: bytes) -> Any:
        try:
            return self.store.deserialize_cdr(bag_files.unpacked(data), kind)
        except TrackerError:
            raise
        except Exception as error:
            raise InputError(f"the message is damaged ({error})") from None

    def _register(self, text: str, kind: str) -> None:
        try:
            types = self._typesys.get_types_from_msg(text, kind)
            self.store.register({k: v for k, v in types.items() if k not in self.store.types})
        except self._typesys.TypesysError as error:
            raise InputError(f"the bag's definition of {kind} is damaged ({error!s:.80})") from None
