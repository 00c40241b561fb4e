"""Reads a camera topic from a rosbag2 recording, sqlite3 or mcap, without ROS."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path

from tracker_ros.camera.encodings import Decoder
from tracker_ros.errors import InputError, TrackerError
from tracker_ros.frame import NOMINAL_PERIOD, Frame

log = logging.getLogger(__name__)
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in (".db3", ".mcap") or (path / "metadata.yaml").is_file()


class Bag:
    """Frames carry their header's stamp, or the time of recording where that is zero."""

    def __init__(self, path: Path, topic: str | None) -> None:
        try:
            from rosbags.rosbag2 import Reader, ReaderError
            from rosbags.typesys import Stores, get_typestore
        except ImportError:
            raise TrackerError("reading a bag needs rosbags: pip install rosbags") from None
        try:
            self._reader = reader = Reader(path)
            reader.open()
        except (ReaderError, OSError) as error:
            raise InputError(f"{path}: not a readable bag: {error}") from None
        self._path, self._types = path, get_typestore(Stores.ROS2_HUMBLE)
        cameras = [c for c in reader.connections if c.msgtype in IMAGE_TYPES]
        self._connections = [
            c for c in cameras if not topic or c.topic.lstrip("/") == topic.lstrip("/")
        ]
        if len({c.topic for c in self._connections}) != 1:
            reader.close()
            names = ", ".join(sorted({c.topic for c in cameras})) or "none"
            raise InputError(f"{path}: choose an image topic with --topic; the bag has: {names}")
        self.length = sum(connection.msgcount for connection in self._connections)
        seconds = reader.duration / 1e9
        self.fps = (
            min(max((self.length - 1) / seconds, 1), 240) if seconds > 0 else 1 / NOMINAL_PERIOD
        )

    def __iter__(self) -> Iterator[Frame]:
        decoder = Decoder()
        try:
            for index, (connection, recorded, data) in enumerate(
                self._reader.messages(self._connections)
            ):
                message = self._types.deserialize_cdr(data, connection.msgtype)
                stamp = message.header.stamp  # type: ignore[attr-defined]
                try:
                    yield decoder.decode(message, stamp.sec + stamp.nanosec / 1e9 or recorded / 1e9)
                except InputError as error:
                    log.warning("%s: skipping image %d: %s", self._path, index, error)
        finally:
            self._reader.close()
