"""What videos, cameras, folders and bags have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np

from tracker_ros.camera.encodings import Decoder
from tracker_ros.errors import InputError
from tracker_ros.frame import Frame
from tracker_ros.geometry import Box

DEFAULT_FPS = 30.0
FAULTS_SHOWN = 3
Numbered = tuple[int, Frame]
"""A frame's number counts from 0, and passes over the frames that could not be read."""


class Source(ABC):
    """Frames to be read once. Damage costs only the frames that it touches, and is noted."""

    is_live = False

    def __init__(self, name: object) -> None:
        self.name = str(name)
        self.fps = DEFAULT_FPS
        self.length: int | None = None
        self.faults: list[str] = []
        self._first = 0
        self._decoder = Decoder()
        self._target: Box | None = None

    def frames(self, target: Box | None = None) -> Iterator[Numbered]:
        """At least one. With values wider than a byte, `target` gets room in the 8-bit range."""
        self._target, is_empty = target, True
        for numbered in self._read():
            self._target, is_empty = None, False
            yield numbered
        if is_empty and not self._first:
            self.raise_faults()
            raise InputError(f"{self.name}: gives no frames")

    def skip_to(self, number: int) -> None:
        """Before reading a video file or a folder."""
        self._first = number

    def raise_faults(self) -> None:
        if faults := list(dict.fromkeys(self.faults)):
            more = f"; and {len(faults) - FAULTS_SHOWN} more" * (len(faults) > FAULTS_SHOWN)
            shown = " ".join("; ".join(faults[:FAULTS_SHOWN]).split())
            raise InputError(f"{self.name} could not be read in full: {shown}{more}")

    @abstractmethod
    def _read(self) -> Iterator[Numbered]: ...

    def _from_message(self, message: object, stamp: float) -> Frame:
        return self._decoder.decode(message, stamp, self._target)

    def _from_array(self, pixels: np.ndarray, stamp: float) -> Frame:
        """Grey or BGR. Wide values are narrowed as a camera's are in the node."""
        if pixels.dtype == np.uint8:
            return Frame.from_array(pixels, stamp)
        pixels = np.ascontiguousarray(np.atleast_3d(pixels), pixels.dtype.newbyteorder("<"))
        height, width, channels = pixels.shape
        kind = f"{8 * pixels.itemsize}{pixels.dtype.kind.replace('i', 's')}"
        message = SimpleNamespace(
            width=width,
            height=height,
            encoding=f"{kind}C{channels}".upper(),
            step=pixels.nbytes // height,
            is_bigendian=False,
            data=pixels.reshape(-1).view(np.uint8),
        )
        return self._from_message(message, stamp)
