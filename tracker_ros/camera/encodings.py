"""Decodes `sensor_msgs` images. It reads only their fields, so it also serves bags without ROS.

`cv_bridge` is not used, since it breaks on NumPy 2 and on padded rows.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

from tracker_ros.camera.compressed import ScaledJpeg, decompress, read_header, stored_layout
from tracker_ros.camera.layouts import GENERIC, LAYOUTS, Layout
from tracker_ros.camera.sampling import Index, Plane, SampledImage
from tracker_ros.camera.value_range import ValueRange
from tracker_ros.errors import InputError
from tracker_ros.frame import Frame, check_size
from tracker_ros.geometry import Box

SMALL_JPEG = 1 << 20
"""Pixels. Decoding such an image whole costs less than tracking in it."""
JPEGS_REMEMBERED = 10
"""Some crops are taken only every few frames, and a second decoding costs more than a finer one."""
NV24_TO_BGR = np.array(
    [[1.164, 2.018, 0, -276.9], [1.164, -0.391, -0.813, 135.5], [1.164, 0, 1.596, -222.9]]
)
"""BT.601 in video range, as OpenCV converts the other YUV encodings."""


def image_bounds(message: Any) -> Box:
    """The size of an Image or CompressedImage. Refuses a broken one without decoding it."""
    width, height = _raw_size(message) if hasattr(message, "encoding") else read_header(message)[:2]
    return Box(0.0, 0.0, float(width), float(height))


def raw_pixels(message: Any) -> np.ndarray:
    """An Image's values without row padding, in this machine's byte order."""
    _raw_size(message)
    pixels = _plane(message).read(slice(None), slice(None))
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


class Decoder:
    """Makes frames of one camera's images, which convert only what is looked at.

    Values wider than a byte are mapped to 0..255 by a range that follows them from frame to frame.
    """

    def __init__(self) -> None:
        self._kind, self._range = "", ValueRange()
        self._jpeg: ScaledJpeg | None = None
        self._reductions: deque[int] = deque(maxlen=JPEGS_REMEMBERED)

    def decode(self, message: Any, stamp: float, target: Box | None = None) -> Frame:
        """The range is fitted anew if the encoding changes or a `target` is given."""
        if not hasattr(message, "encoding"):
            return self._decompress(message, stamp, target)
        width, height = _raw_size(message)
        layout = LAYOUTS[message.encoding.lower()]
        if layout.rows > 1:
            read = partial(_read_nv24 if layout.rows == 3 else _read_nv12, message)
            return Frame(SampledImage((height, width), read, 1 + layout.is_mosaic), stamp)
        return self._frame(_plane(message), layout, message.encoding, stamp, target)

    def _decompress(self, message: Any, stamp: float, target: Box | None) -> Frame:
        header = read_header(message)
        if header.codec == "JPEG" and header.width * header.height > SMALL_JPEG:
            layout = stored_layout(message.format, header.codec, header.channels)
            if not layout.is_mosaic:
                if self._jpeg:
                    self._reductions.append(self._jpeg.needed)
                self._jpeg = ScaledJpeg(message.data, header, min(self._reductions, default=1))
                is_rgb = layout.conversion == cv2.COLOR_RGB2BGR
                return Frame(self._jpeg, stamp, _converter(layout.conversion if is_rgb else None))
        pixels = np.atleast_3d(decompress(message.data))
        if pixels.dtype.str[1:] not in GENERIC.values():
            pixels = pixels.astype(float)
        height, width, channels = pixels.shape
        plane = Plane.over(pixels, pixels.dtype, (height, width, channels), pixels.strides[0])
        layout = stored_layout(message.format, header.codec, channels)
        return self._frame(plane, layout, f"{message.format} {pixels.dtype}", stamp, target)

    def _frame(
        self, plane: Plane, layout: Layout, kind: str, stamp: float, target: Box | None
    ) -> Frame:
        if kind != self._kind:
            self._kind, self._range = kind, ValueRange()
        convert, period = _converter(layout.conversion), 1 + layout.is_mosaic
        is_wide = plane.dtype != np.uint8
        if not (is_wide or layout.is_mosaic or layout.channels == 2):
            return Frame(plane.bytes(), stamp, convert)
        if not layout.is_mosaic:
            plane = plane.first_channels(3 if layout.channels >= 3 else 1)
        span = self._range.update(plane, period, stamp, target) if is_wide else None

        def read(rows: Index, columns: Index) -> np.ndarray:
            values = plane.read(rows, columns)
            return convert(span.to_bytes(values) if span else values)

        return Frame(SampledImage(plane.cells.shape, read, period), stamp)


def _raw_size(message: Any) -> tuple[int, int]:
    width, height, name = message.width, message.height, message.encoding
    check_size(width, height)
    layout = LAYOUTS.get(name.lower())
    if layout is None:
        raise InputError(f"the image encoding {name!r:.40} is not supported")
    row = width * layout.channels * np.dtype(layout.dtype).itemsize
    if message.step < row:
        raise InputError(f"the image's step is {message.step}, but a {name} row has {row} bytes")
    if len(message.data) < (needed := int(message.step * height * layout.rows)):
        raise InputError(f"the image has {len(message.data)} bytes of data but needs {needed}")
    pairs_pixels = layout.is_mosaic and (layout.channels == 2 or layout.rows == 1.5)
    if pairs_pixels and (width % 2 or height * layout.rows % 1):
        raise InputError(f"a {name} image cannot have the odd size {width}x{height}")
    return width, height


def _plane(message: Any) -> Plane:
    layout = LAYOUTS[message.encoding.lower()]
    dtype = np.dtype(("<", ">")[bool(message.is_bigendian)] + layout.dtype)
    shape = int(message.height * layout.rows), message.width, layout.channels
    return Plane.over(message.data, dtype, shape, message.step)


def _converter(conversion: int | None) -> Callable[[np.ndarray], np.ndarray]:
    return np.asarray if conversion is None else lambda pixels: cv2.cvtColor(pixels, conversion)


def _read_nv12(message: Any, rows: Index, columns: Index) -> np.ndarray:
    """Or NV21. Below the brightness is one row of colour for every two."""
    plane = _plane(message)
    if isinstance(rows, slice):
        below: Index = slice(message.height + rows.start // 2, message.height + rows.stop // 2)
    else:
        below = message.height + rows[::2] // 2
    convert = _converter(LAYOUTS[message.encoding.lower()].conversion)
    return convert(np.vstack([plane.read(rows, columns), plane.read(below, columns)]))


def _read_nv24(message: Any, rows: Index, columns: Index) -> np.ndarray:
    luma, shape = _plane(message), (message.height, message.width, 2)
    offset = message.height * message.step
    chroma = Plane.over(message.data, luma.dtype, shape, 2 * message.step, offset)
    u, v = cv2.split(chroma.read(rows, columns))
    return cv2.transform(cv2.merge([luma.read(rows, columns), u, v]), NV24_TO_BGR)
