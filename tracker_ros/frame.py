"""One camera image and its time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box

MAX_SIDE = 8192
NOMINAL_PERIOD = 1 / 30
"""Seconds between frames where nobody says otherwise. Rates are stated for this period."""
COARSE_STEP = 3.0
"""Samples so many pixels apart gain little by interpolation, which reads twice as many rows."""


def check_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise InputError(f"the image is {width}x{height}; each side must be 1 to {MAX_SIDE} pixels")
    if width == height == 1:  # It holds no target, and OpenCV 4.5 fails on it.
        raise InputError("the image is a single pixel")


def resampled(pixels: np.ndarray, window: Box, width: int, height: int) -> np.ndarray:
    """`window` of `pixels` at the given size. Beyond them, their edge is repeated."""
    fx, fy = window.w / width, window.h / height
    source = np.array([[fx, 0, window.x + (fx - 1) / 2], [0, fy, window.y + (fy - 1) / 2]])
    flags = cv2.INTER_NEAREST if min(fx, fy) >= COARSE_STEP else cv2.INTER_LINEAR
    flags |= cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, source, (width, height), None, flags, cv2.BORDER_REPLICATE)


def cropped(pixels: np.ndarray, window: Box, width: int, height: int) -> np.ndarray:
    """As `resampled`, but two samples a pixel each way tame the aliasing of a strong reduction."""
    if window.area <= 4 * width * height:
        return resampled(pixels, window, width, height)
    samples = resampled(pixels, window, 2 * width, 2 * height)
    return cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA)


class Encoded(Protocol):
    """An image that is too costly to convert whole, and so makes its own crops."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def crop(self, window: Box, width: int, height: int) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: np.ndarray | Encoded
    stamp: float
    to_bgr: Callable[[np.ndarray], np.ndarray] = np.asarray
    """Converts pixel by pixel, so it runs on crops and never on the whole image."""

    @classmethod
    def from_array(cls, image: np.ndarray, stamp: float) -> Frame:
        """From 8-bit BGR, BGRA or grey."""
        if not isinstance(image, np.ndarray):
            raise InputError(f"the image must be a NumPy array, not {type(image).__name__}")
        is_known = image.ndim >= 2 and image.shape[2:] in ((), (1,), (3,), (4,))
        if image.dtype != np.uint8 or not is_known:
            raise InputError(
                f"the image must be 8-bit BGR, BGRA or grey, not {image.dtype} {image.shape}"
            )
        check_size(image.shape[1], image.shape[0])
        if image.shape[2:] == (3,):
            return cls(image, stamp)
        code = cv2.COLOR_BGRA2BGR if image.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR
        return cls(image, stamp, lambda crop: cv2.cvtColor(crop, code))

    def at(self, stamp: float) -> Frame:
        return type(self)(self.pixels, stamp, self.to_bgr)

    @cached_property
    def bounds(self) -> Box:
        return Box(0.0, 0.0, float(self.pixels.shape[1]), float(self.pixels.shape[0]))

    def thumbnail(self, width: int, height: int) -> np.ndarray:
        """The whole image as rough BGR. It reads four pixels for each of its own, and no more."""
        if not isinstance(self.pixels, np.ndarray):
            return self.crop(self.bounds, width, height)
        picked = cv2.resize(self.pixels, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST)
        return self.to_bgr(cv2.resize(picked, (width, height), interpolation=cv2.INTER_AREA))

    def crop(
        self,
        window: Box,
        width: int,
        height: int | None = None,
        fill: Sequence[float] | None = None,
    ) -> np.ndarray:
        """`window` as BGR of the given size. Beyond the image is `fill`, or else its edge.

        The cost follows the crop's size, not the image's.
        """
        height = height or width
        if isinstance(self.pixels, np.ndarray):
            crop = self.to_bgr(cropped(self.pixels, window, width, height))
        else:
            crop = self.to_bgr(self.pixels.crop(window, width, height))
        if fill is None:
            return crop
        inside = self.bounds.shifted(-window.x, -window.y).rescaled(
            width / window.w, height / window.h
        )
        (left, top), (right, bottom) = np.rint(inside.corners()[::2]).clip(0).astype(int)
        filled = np.full_like(crop, fill)
        filled[top:bottom, left:right] = crop[top:bottom, left:right]
        return filled
