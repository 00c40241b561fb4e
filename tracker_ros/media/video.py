"""Reads and writes videos, folders of images and cameras."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from tracker_ros.errors import InputError

DEFAULT_FPS = 30.0
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}


def list_images(folder: Path) -> list[Path]:
    """The folder's images, with `2.jpg` before `10.jpg`."""

    def natural(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split(r"([0-9]+)", path.name.lower())]

    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted((path for path in visible if path.suffix.lower() in IMAGE_SUFFIXES), key=natural)


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> np.ndarray:
    """Values wider than a byte are stretched to 0..255, since cameras use few of their bits."""
    image = cv2.imread(str(path), flags | cv2.IMREAD_ANYDEPTH) if path.is_file() else None
    if image is None:
        raise InputError(f"{path}: not a readable image")
    if image.dtype != np.uint8:
        return cv2.normalize(image, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return image


class Video:
    """BGR frames of a video file, a folder of images or a camera index, to be read once."""

    def __init__(self, source: Path | int) -> None:
        self.source = source
        self.fps = DEFAULT_FPS
        self.length: int | None = None
        self._images: list[Path] = []
        if isinstance(source, Path) and source.is_dir():
            self._images = list_images(source)
            if not self._images:
                raise InputError(f"{source}: the folder holds no images")
            self.length = len(self._images)
            return
        if isinstance(source, Path) and not source.exists():
            raise InputError(f"{source}: no such file or folder")
        self._capture = cv2.VideoCapture(source if isinstance(source, int) else str(source))
        if not self._capture.isOpened():
            kind = "camera" if isinstance(source, int) else "video"
            raise InputError(f"{source}: not a readable {kind}")
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        if math.isfinite(fps) and fps > 0:
            self.fps = fps
        self.length = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None

    def __iter__(self) -> Iterator[np.ndarray]:
        if self._images:
            yield from map(read_image, self._images)
            return
        try:
            ok, image = self._capture.read()
            if not ok:
                raise InputError(f"{self.source}: gives no frames")
            while ok:
                yield image
                ok, image = self._capture.read()
        finally:
            self._capture.release()

    def part(self, first: int, count: int) -> Iterator[np.ndarray]:
        """Up to `count` frames from index `first`, decoding as few others as possible."""
        if self._images:
            yield from map(read_image, self._images[first : first + count])
            return
        try:
            if first:
                self._skip(first)
            for _ in range(count):
                ok, image = self._capture.read()
                if not ok:
                    return
                yield image
        finally:
            self._capture.release()

    def _skip(self, count: int) -> None:
        self._capture.set(cv2.CAP_PROP_POS_FRAMES, count - 1)
        is_grabbed, expected = self._capture.grab(), 1000 * (count - 1) / self.fps
        if is_grabbed and abs(self._capture.get(cv2.CAP_PROP_POS_MSEC) - expected) < 0.01:
            return
        # OpenCV seeks by time, which gives another frame where the rate varies.
        self._capture.open(str(self.source))
        for _ in range(count):
            self._capture.grab()


class VideoWriter:
    """An MPEG-4 file with the size of its first frame."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps = path, fps
        self._writer: cv2.VideoWriter | None = None

    def write(self, bgr: np.ndarray) -> None:
        if self._writer is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._size = bgr.shape[1], bgr.shape[0]
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            self._writer = cv2.VideoWriter(str(self._path), codec, self._fps, self._size)
            if not self._writer.isOpened():
                raise InputError(f"{self._path}: cannot write a video there; name an .mp4 file")
        # OpenCV silently drops a frame of another size.
        self._writer.write(cv2.resize(bgr, self._size))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
