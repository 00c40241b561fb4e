"""Reads a camera topic from a rosbag2 recording, sqlite3 or mcap, without ROS."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tracker_ros.errors import InputError, TrackerError
from tracker_ros.media import bag_files
from tracker_ros.media.frame_names import list_images
from tracker_ros.media.source import Numbered, Source

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return bool(bag_files.STORAGE.fullmatch(path.name)) or path.suffix == ".bag"
    names = [each.name for each in path.iterdir()]
    has_metadata, has_storage = (
        bag_files.METADATA in names,
        any(map(bag_files.STORAGE.fullmatch, names)),
    )
    return (has_metadata and has_storage) or (
        (has_metadata or has_storage) and not list_images(path)
    )


class Bag(Source):
    """Frames carry their header's stamp, or the time of recording where that is zero."""

    def __init__(self, path: Path, topic: str | None) -> None:
        super().__init__(path)
        if path.suffix == ".bag" and path.is_file():
            raise InputError(f"{path} is a ROS 1 bag; convert it with `rosbags-convert`")
        typesys = bag_files.library("rosbags.typesys")
        self._types = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
        with ExitStack() as cleanup:
            readers = self._open(bag_files.storage_files(path), cleanup)
            cameras = {
                name: [c for c in reader.connections if c.msgtype in IMAGE_TYPES]
                for name, reader in readers.items()
            }
            topic = self._choose({c.topic for own in cameras.values() for c in own}, topic)
            self._parts = [
                (name, readers[name], chosen)
                for name, own in cameras.items()
                if (chosen := [c for c in own if c.topic == topic])
            ]
            self.length = sum(c.msgcount for *_, chosen in self._parts for c in chosen)
            if seconds := sum(reader.duration for _, reader, _ in self._parts) / 1e9:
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

    def _read(self) -> Iterator[Numbered]:
        with self._cleanup:
            for number, (kind, recorded, data) in self._messages():
                try:
                    message = self._deserialised(kind, data)
                    stamp = message.header.stamp
                    seconds = stamp.sec + stamp.nanosec / 1e9 or recorded / 1e9
                    yield number, self._from_message(message, seconds)
                except InputError as error:
                    self.faults.append(f"image {number}: {error}")

    def _messages(self) -> Iterator[tuple[int, tuple[str, int, bytes]]]:
        first = 0
        for name, reader, connections in self._parts:
            count, declared, cause = 0, sum(c.msgcount for c in connections), ""
            try:
                for connection, recorded, data in reader.messages(connections):
                    yield first + count, (connection.msgtype, recorded, data)
                    count += 1
            except Exception as error:  # A damaged file raises whatever its parser trips over.
                cause = f" ({error})"
            if cause or count < declared:
                self.faults.append(
                    f"the bag's file {name} is damaged after {count} of {declared} images{cause}"
                )
            first += max(count, declared)

    def _deserialised(self, kind: str, data: bytes) -> Any:
        try:
            return self._types.deserialize_cdr(bag_files.unpacked(data), kind)
        except TrackerError:
            raise
        except Exception as error:
            raise InputError(f"the message is damaged ({error})") from None
