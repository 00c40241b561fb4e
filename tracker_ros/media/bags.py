"""Reads a camera topic, and others beside it, from a rosbag2 recording, without ROS."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from tracker_ros.errors import InputError
from tracker_ros.media import bag_files
from tracker_ros.media.bag_types import MessageTypes
from tracker_ros.media.frame_names import list_images, visible_in
from tracker_ros.media.source import Numbered, Source

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
IMAGE = "image"


class Recorded(NamedTuple):
    role: str
    number: int
    """Of this image, or of the next."""
    seconds: float
    """When it was recorded."""
    message: Any

    @property
    def stamp(self) -> float:
        stamp = self.message.header.stamp
        return float(stamp.sec + stamp.nanosec / 1e9 or self.seconds)


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return bool(bag_files.STORAGE.fullmatch(path.name)) or path.suffix == ".bag"
    names = [each.name for each in visible_in(path)]
    signs = bag_files.METADATA in names, any(map(bag_files.STORAGE.fullmatch, names))
    return all(signs) or (any(signs) and not list_images(path))


class Bag(Source):
    """Frames carry their header's stamp, or the time of recording where that is zero."""

    def __init__(self, path: Path, topic: str | None) -> None:
        super().__init__(path)
        if path.suffix == ".bag" and path.is_file():
            raise InputError(f"{path} is a ROS 1 bag; convert it with `rosbags-convert`")
        self._types = MessageTypes()
        with ExitStack() as cleanup:
            readers = self._open(bag_files.storage_files(path), cleanup)
            cameras = {
                name: [c for c in reader.connections if c.msgtype in IMAGE_TYPES]
                for name, reader in readers.items()
            }
            topic = self._choose({c.topic for own in cameras.values() for c in own}, topic)
            self._parts = [
                (name, readers[name], [c for c in own if c.topic == topic])
                for name, own in cameras.items()
            ]
            used = [c for reader in readers.values() for c in reader.connections if c.msgcount]
            self.topics: dict[str, str] = {c.topic: c.msgtype for c in used}
            """The type of each that has a message."""
            self.length = sum(c.msgcount for *_, chosen in self._parts for c in chosen)
            if seconds := sum(reader.duration for _, reader, own in self._parts if own) / 1e9:
                self.fps = min(max((self.length - 1) / seconds, 1), 240)
            self._cleanup = cleanup.pop_all()

    def _open(self, files: list[Path], cleanup: ExitStack) -> dict[str, Any]:
        readers = {}
        for file in files:
            try:
                readers[file.name] = bag_files.open_storage(file, cleanup)
            except InputError as error:
                self.faults.append(str(error))
            if (journal := Path(f"{file}-wal")).is_file() and journal.stat().st_size:
                self.faults.append(
                    f"the last messages are still in {journal.name}; "
                    "move them in with sqlite3's `PRAGMA wal_checkpoint`"
                )
        return readers

    def _choose(self, topics: set[str], wanted: str | None) -> str:
        chosen = [t for t in topics if not wanted or t.lstrip("/") == wanted.lstrip("/")]
        if not topics:
            self.raise_faults()
        if len(chosen) != 1:
            names = ", ".join(sorted(topics)) or "none"
            raise InputError(
                f"{self.name}: choose an image topic with --topic; the bag has: {names}"
            )
        return chosen[0]

    def check_defined(self, topics: Container[str]) -> None:
        """Raises `InputError` now if `messages` could not read one of them."""
        for _, reader, _ in self._parts:
            for connection in reader.connections:
                if connection.topic in topics:
                    self._types.learn(connection)

    def messages(self, roles: Mapping[str, str]) -> Iterator[Recorded]:
        """The images and the topics that have a role, in the order of recording."""
        with self._cleanup:
            self.check_defined(roles)
            for role, number, (connection, recorded, data) in self._serialised(roles):
                try:
                    message = self._types.deserialised(connection.msgtype, data)
                except InputError as error:
                    place = "" if role == IMAGE else f"{connection.topic} before "
                    self.faults.append(f"{place}image {number}: {error}")
                    continue
                if role == IMAGE:  # Like rclpy's, and unlike an array, it compares as a whole.
                    message.data = memoryview(message.data)
                yield Recorded(role, number, recorded / 1e9, message)

    def _read(self) -> Iterator[Numbered]:
        for image in self.messages({}):
            try:
                yield image.number, self._from_message(image.message, image.stamp)
            except InputError as error:
                self.faults.append(f"image {image.number}: {error}")

    def _serialised(self, roles: Mapping[str, str]) -> Iterator[tuple[str, int, Any]]:
        first = 0
        for name, reader, cameras in self._parts:
            others = [c for c in reader.connections if c.topic in roles]
            count, declared, cause = 0, sum(c.msgcount for c in cameras), ""
            try:
                for row in reader.messages(cameras + others) if cameras or others else ():
                    role = roles.get(row[0].topic, IMAGE)
                    yield role, first + count, row
                    count += role == IMAGE
            except Exception as error:  # A damaged file raises whatever its parser trips over.
                cause = f" ({error})"
            if cause or count < declared:
                self.faults.append(
                    f"the bag's file {name} is damaged after {count} of {declared} images{cause}"
                )
            first += max(count, declared)
