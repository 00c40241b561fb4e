"""JPEG, PNG and TIFF images, as a `sensor_msgs/CompressedImage` holds them."""

from __future__ import annotations

import io
import math
import re
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from tracker_ros.camera.layouts import LAYOUTS, PLAIN, Layout
from tracker_ros.camera.sampling import least_step
from tracker_ros.errors import InputError
from tracker_ros.frame import MAX_SIDE, check_size, cropped
from tracker_ros.geometry import Box

VIDEO_CODECS = re.compile(r"[hx]\.?26[3-6]|avc|hevc|vp[89]|av1|mpeg|theora", re.IGNORECASE)
START_CODES = b"\0\0\1", b"\0\0\0\1"
"""How a packet of H.264 or H.265 begins."""
REDUCTIONS = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


class Header(NamedTuple):
    width: int
    height: int
    codec: str
    channels: int


def read_header(message: Any) -> Header:
    """Refuses a broken or huge image without decoding it."""
    data = bytes(message.data)
    if "compressedDepth" in message.format:
        raise InputError("compressedDepth is not a camera image")
    try:
        # Pillow reads the header alone, which OpenCV cannot.
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF")) as image:
            codec = "JPEG" if image.format == "MPO" else str(image.format)
            header = Header(*image.size, codec, len(image.getbands()))
    except Image.DecompressionBombError:
        raise InputError(f"the compressed image exceeds {MAX_SIDE} pixels a side") from None
    except (OSError, ValueError):
        raise InputError(_why_unreadable(message.format, data)) from None
    check_size(header.width, header.height)
    # OpenCV would fill the missing part with grey. The last scan must be followed by an end mark.
    if codec == "JPEG" and data.find(b"\xff\xda", max(data.rfind(b"\xff\xd9"), 0)) >= 0:
        raise InputError("the JPEG image is cut off")
    return header


def decompress(data: Any, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError("the compressed image is damaged or cut off")
    return pixels


def stored_layout(described: str, codec: str, channels: int) -> Layout:
    """What the decompressed channels mean, from a format such as `rgb8; jpeg compressed bgr8`.

    That is the camera's encoding, and then what image_transport converted it to. It converts
    nothing for TIFF, and only colour for PNG.
    """
    words = re.findall(r"\w+", described.lower()) or [""]
    layout = LAYOUTS.get(words[-1])
    if layout is None and (codec == "TIFF" or channels == 1):
        layout = LAYOUTS.get(words[0])
    if layout and layout.channels == channels and layout.rows == 1:
        return layout
    return Layout("u1", channels, PLAIN[channels])


class ScaledJpeg:
    """Decoded no finer than its crops need. A half or a quarter of the size costs half the time.

    It is decoded at `reduction` at once, so that damage shows now, and again if that is too coarse.
    """

    def __init__(self, data: Any, header: Header, reduction: int) -> None:
        self.shape: tuple[int, ...] = header.height, header.width
        self.needed = max(REDUCTIONS)
        """The reduction that would have served all crops so far."""
        self._data = data
        self._decode(reduction)

    def crop(self, window: Box, width: int, height: int) -> np.ndarray:
        step = least_step(window, width, height)
        self.needed = min(self.needed, 2 ** round(math.log2(max(step, 1))))
        if self.needed < self._reduction:
            self._decode(self.needed)
        scale = 1 / self._reduction
        return cropped(self._pixels, window.rescaled(scale, scale), width, height)

    def _decode(self, reduction: int) -> None:
        flags = REDUCTIONS[reduction] | cv2.IMREAD_IGNORE_ORIENTATION
        self._pixels, self._reduction = decompress(self._data, flags), reduction


def _why_unreadable(described: str, data: bytes) -> str:
    if VIDEO_CODECS.search(described):
        codec = f"{described!r:.40}"
    elif data.startswith(START_CODES):
        codec = "H.264 or H.265"
    else:
        return f"the compressed image ({described!r:.40}) is not a readable JPEG, PNG or TIFF"
    return f"the topic carries {codec} video, not JPEG, PNG or TIFF: run a decoder node before this"
