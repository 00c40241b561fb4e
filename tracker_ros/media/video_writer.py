"""Writes a video, which takes its place only when it is whole."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.files.writing import replacing
from tracker_ros.media.ffmpeg import pyav

FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
TICK = Fraction(1, 60000)
"""The usual rates' periods are whole numbers of it, and MPEG-4 allows none much finer."""
QUALITY = {"qmin": "3", "qmax": "3"}
LONGEST_PAUSE = 10.0
"""Seconds. A longer step is a jump of the clock, which nobody wants to sit through."""


class VideoWriter:
    """MPEG-4 with the size of its first frame. After an error in its block, `path` is as before."""

    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"{path}: name a video file that ends in {', '.join(FORMATS)}")
        self._av, self._rate = pyav(), Fraction(min(max(fps, 0.01), 1000)).limit_denominator(1001)
        self._last: tuple[int, float | None] | None = None
        self._cleanup = ExitStack()
        self._stream = self._cleanup.enter_context(self._writing(path))

    def write(self, bgr: np.ndarray, stamp: float | None = None) -> None:
        """Without stamps, frames follow each other at `fps`."""
        encoder, ticks = self._stream.codec_context, 0
        if self._last is None:
            encoder.height, encoder.width = bgr.shape[:2]
        else:
            ticks, before = self._last
            step = 0.0 if stamp is None or before is None else stamp - before
            step = step if 0 < step <= LONGEST_PAUSE else 1 / float(self._rate)
            ticks += max(round(step / self._tick), 1)
        self._last = ticks, stamp
        if bgr.shape[:2] != (encoder.height, encoder.width):
            bgr = cv2.resize(bgr, (encoder.width, encoder.height))
        picture = self._av.VideoFrame.from_ndarray(bgr, "bgr24")
        picture.pts, picture.time_base = ticks, self._tick
        self._mux(self._stream, picture)

    def close(self) -> None:
        self._cleanup.close()

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, *error: Any) -> None:
        self._cleanup.__exit__(*error)

    @contextmanager
    def _writing(self, path: Path) -> Iterator[Any]:
        kind = FORMATS[path.suffix.lower()]
        # AVI stores a frame for every tick.
        self._tick = (1 / self._rate).limit_denominator(60000) if kind == "avi" else TICK
        with replacing(path) as partial:
            container = self._av.open(str(partial.absolute()), "w", kind)
            try:
                stream = container.add_stream("mpeg4", self._rate, QUALITY)
                stream.codec_context.time_base = stream.time_base = self._tick
                yield stream
                self._mux(stream, None)
                container.close()
            finally:
                with suppress(self._av.FFmpegError):
                    container.close()

    def _mux(self, stream: Any, picture: Any) -> None:
        for packet in stream.encode(picture):
            packet.duration = max(round(1 / self._rate / packet.time_base), 1)
            stream.container.mux(packet)
