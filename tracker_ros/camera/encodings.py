"""Decodes `sensor_msgs` images. It reads only their fields, so it also serves bags without ROS."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from tracker_ros.errors import InputError
from tracker_ros.frame import MAX_SIDE, Frame, check_size
from tracker_ros.geometry import Box


class Layout(NamedTuple):
    dtype: str
    channels: int
    conversion: int | None
    """To BGR."""
    is_mosaic: bool = False
    """Colour is spread over neighbouring pixels, so it is converted before any cropping."""
    rows: float = 1.0
    """Rows of data for each row of the image."""


PLAIN = {1: cv2.COLOR_GRAY2BGR, 3: None, 4: cv2.COLOR_BGRA2BGR}
GENERIC = {"8u": "u1", "8s": "i1", "16u": "u2", "16s": "i2", "32s": "i4", "32f": "f4", "64f": "f8"}
COLOURS = {
    "mono": (1, cv2.COLOR_GRAY2BGR),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # OpenCV names a Bayer pattern by its second row's second and third pixels.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
LAYOUTS = {
    **{
        f"{name}{bits}": Layout(f"u{bits // 8}", *colour, is_mosaic=name.startswith("bayer"))
        for name, colour in COLOURS.items()
        for bits in (8, 16)
    },
    **{
        f"{name}c{channels}": Layout(dtype, channels, conversion)
        for name, dtype in GENERIC.items()
        for channels, conversion in PLAIN.items()
    },
    **{f"{name}c2": Layout(dtype, 2, cv2.COLOR_GRAY2BGR) for name, dtype in GENERIC.items()},
    **dict.fromkeys(("yuv422", "uyvy"), Layout("u1", 2, cv2.COLOR_YUV2BGR_UYVY, True)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), Layout("u1", 2, cv2.COLOR_YUV2BGR_YUY2, True)),
    "nv12": Layout("u1", 1, cv2.COLOR_YUV2BGR_NV12, True, rows=1.5),
    "nv21": Layout("u1", 1, cv2.COLOR_YUV2BGR_NV21, True, rows=1.5),
    "nv24": Layout("u1", 1, cv2.COLOR_YCrCb2BGR, True, rows=3.0),
}


def image_bounds(message: Any) -> Box:
    """The size of an Image or CompressedImage. Refuses a broken one without decoding it."""
    width, height = (
        _raw_size(message) if hasattr(message, "encoding") else _compressed_size(message)
    )
    return Box(0.0, 0.0, float(width), float(height))


def raw_pixels(message: Any) -> np.ndarray:
    """An Image's values without row padding, in this machine's byte order."""
    width, height = _raw_size(message)
    layout = LAYOUTS[message.encoding.lower()]
    dtype = np.dtype(("<", ">")[bool(message.is_bigendian)] + layout.dtype)
    shape = int(height * layout.rows), width, layout.channels
    strides = message.step, layout.channels * dtype.itemsize, dtype.itemsize
    pixels: np.ndarray = np.ndarray(shape, dtype, message.data, strides=strides)
    return np.require(pixels, dtype.newbyteorder("="), ["C", "A"]).squeeze(
        2 if shape[2] == 1 else ()
    )


class Decoder:
    """Makes frames. Values wider than a byte are mapped to 0..255 by a range fitted to the data."""

    def __init__(self) -> None:
        self._kind = ""
        self._low, self._high = 0.0, 0.0

    def decode(self, message: Any, stamp: float, target: Box | None = None) -> Frame:
        """The range stays fixed until the encoding changes or a new `target` is given."""
        is_raw = hasattr(message, "encoding")
        pixels, conversion = _unpack_raw(message) if is_raw else _decompress(message)
        kind = message.encoding if is_raw else f"{message.format} {pixels.dtype}"
        if kind != self._kind:
            self._kind, self._low, self._high = kind, 0.0, 0.0
        narrow: Callable[[np.ndarray], np.ndarray] = np.asarray
        if pixels.dtype != np.uint8:
            if pixels.dtype != np.uint16:
                pixels = np.where(abs(pixels) < 1e30, pixels, 0).astype(np.float32)
            if target or self._low == self._high:
                self._low, self._high = _value_range(pixels, target)
            narrow = _narrowing(self._low, self._high)
        if conversion is None:
            return Frame(pixels, stamp, narrow)
        return Frame(pixels, stamp, lambda crop: cv2.cvtColor(narrow(crop), conversion))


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


def _compressed_size(message: Any) -> tuple[int, int]:
    data = bytes(message.data)
    if "compressedDepth" in message.format:
        raise InputError("compressedDepth is not a camera image")
    try:
        # Pillow reads the header alone, which OpenCV cannot.
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF")) as image:
            size, kind = image.size, image.format
    except Image.DecompressionBombError:
        raise InputError(f"the compressed image exceeds {MAX_SIDE} pixels a side") from None
    except (OSError, ValueError):
        raise InputError("the compressed image is not a readable JPEG, PNG or TIFF") from None
    check_size(*size)
    # OpenCV would fill the missing part with grey. The last scan must be followed by an end mark.
    if kind == "JPEG" and data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda"):
        raise InputError("the JPEG image is cut off")
    return size


def _unpack_raw(message: Any) -> tuple[np.ndarray, int | None]:
    pixels, layout = raw_pixels(message), LAYOUTS[message.encoding.lower()]
    if layout.rows == 3:
        height = message.height
        chroma = np.ndarray(
            (height, message.width, 2),
            np.uint8,
            message.data,
            height * message.step,
            (2 * message.step, 2, 1),
        )
        # Stretch video range to the full range that this conversion expects, as for the other YUVs.
        stretch = np.array([[1.164, 0, 0, -18.6], [0, 0, 1.138, -17.7], [0, 1.138, 0, -17.7]])
        pixels = cv2.transform(np.dstack([pixels[:height], chroma]), stretch)
    if layout.is_mosaic and layout.conversion is not None:
        return cv2.cvtColor(pixels, layout.conversion), None
    return (
        np.ascontiguousarray(pixels[..., 0]) if layout.channels == 2 else pixels
    ), layout.conversion


def _decompress(message: Any) -> tuple[np.ndarray, int | None]:
    _compressed_size(message)
    pixels = cv2.imdecode(np.frombuffer(message.data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise InputError("the compressed image is damaged or cut off")
    # "rgb8; jpeg compressed bgr8": the camera's encoding, then the order that the codec was given.
    words = re.findall(r"\w+", message.format.lower()) or [""]
    source, stored = LAYOUTS.get(words[0]), LAYOUTS.get(words[-1])
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if source and source.conversion and words[0].startswith("bayer") and channels == 1:
        return cv2.cvtColor(pixels, source.conversion), None
    if stored and stored.channels == channels and not stored.is_mosaic:
        return pixels, stored.conversion
    return pixels, PLAIN[channels]


def _value_range(pixels: np.ndarray, target: Box | None) -> tuple[float, float]:
    regions = [pixels]
    if target:  # A small hot target must not be clipped along with the outliers.
        x, y, w, h = map(int, target)
        regions.append(pixels[y : y + h + 1, x : x + w + 1])
    limits = []
    for region in regions:
        stride = 1 + max(region.shape[:2]) // 128
        samples = np.atleast_3d(region[::stride, ::stride])[..., :3]
        limits += np.percentile(samples, [0.5, 99.5]).tolist()
    headroom = 0.05 * (max(limits) - min(limits))
    return min(limits) - headroom, max(limits) + headroom


def _narrowing(low: float, high: float) -> Callable[[np.ndarray], np.ndarray]:
    gain = 255 / (high - low) if high > low else 0.0
    return lambda crop: np.clip((crop.astype(np.float32) - low) * gain, 0, 255).astype(np.uint8)
