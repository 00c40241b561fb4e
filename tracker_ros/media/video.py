"""A recording as BGR arrays, for the commands that need every frame or none."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.frame import Frame
from tracker_ros.media.images import ImageFolder
from tracker_ros.media.video_stream import VideoStream


def open_recording(path: Path, ahead: int = 0) -> ImageFolder | VideoStream:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    return ImageFolder(path, ahead) if path.is_dir() else VideoStream(path)


def whole_bgr(frame: Frame) -> np.ndarray:
    if isinstance(frame.pixels, np.ndarray):
        return frame.to_bgr(frame.pixels)
    return frame.crop(frame.bounds, int(frame.bounds.w), int(frame.bounds.h))


class Video:
    """A video file or a folder of images, to be read once. Damage raises InputError."""

    def __init__(self, path: Path) -> None:
        self._source = open_recording(path)
        self.fps, self.length = self._source.fps, self._source.length

    def __iter__(self) -> Iterator[np.ndarray]:
        for _, frame in self._source.frames():
            self._source.raise_faults()
            yield whole_bgr(frame)
        self._source.raise_faults()

    def part(self, first: int, count: int) -> Iterator[np.ndarray]:
        """Up to `count` frames from index `first`, decoding as few others as possible."""
        self._source.skip_to(first)
        return islice(self, count)
