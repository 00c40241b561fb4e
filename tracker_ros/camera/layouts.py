"""How each `sensor_msgs` encoding lays its pixels out."""

from __future__ import annotations

from typing import NamedTuple

import cv2


class Layout(NamedTuple):
    dtype: str
    channels: int
    conversion: int | None
    """To BGR."""
    is_mosaic: bool = False
    """Colour is spread over neighbouring pixels, so it is converted before any interpolation."""
    rows: float = 1.0
    """Rows of data for each row of the image."""


PLAIN = {1: cv2.COLOR_GRAY2BGR, 2: cv2.COLOR_GRAY2BGR, 3: None, 4: cv2.COLOR_BGRA2BGR}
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
    **dict.fromkeys(("yuv422", "uyvy"), Layout("u1", 2, cv2.COLOR_YUV2BGR_UYVY, True)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), Layout("u1", 2, cv2.COLOR_YUV2BGR_YUY2, True)),
    "nv12": Layout("u1", 1, cv2.COLOR_YUV2BGR_NV12, True, rows=1.5),
    "nv21": Layout("u1", 1, cv2.COLOR_YUV2BGR_NV21, True, rows=1.5),
    "nv24": Layout("u1", 1, None, rows=3.0),
}
