"""A camera on this machine."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterator

import cv2

from tracker_ros.errors import InputError
from tracker_ros.media.source import Numbered, Source

LAST_INDEX = 2**31 - 1


class Webcam(Source):
    is_live = True

    def __init__(self, device: int | str) -> None:
        super().__init__(device)
        self._capture = cv2.VideoCapture()
        if (isinstance(device, int) and device > LAST_INDEX) or not self._capture.open(device):
            raise InputError(f"{device}: no such file, and not a readable camera")
        if 0 < (fps := self._capture.get(cv2.CAP_PROP_FPS)) < math.inf:
            self.fps = fps

    def _read(self) -> Iterator[Numbered]:
        started = time.monotonic()
        try:
            for number in itertools.count():
                is_read, image = self._capture.read()
                if not is_read:
                    self.faults.append(f"the camera stopped after {number} frames")
                    return
                yield number, self._from_array(image, time.monotonic() - started)
        finally:
            self._capture.release()
