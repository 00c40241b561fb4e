"""Boxes and their overlap.

Coordinates are continuous and start at the image's top left corner: pixel `i` covers `[i, i + 1)`.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from tracker_ros.errors import InputError

MIN_TARGET_SIDE = 4.0


class Box(NamedTuple):
    """An upright rectangle in pixels."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, cx: float, cy: float, w: float, h: float) -> Box:
        return cls(float(cx - w / 2), float(cy - h / 2), float(w), float(h))

    @classmethod
    def bounding(cls, points: Iterable[tuple[float, float]]) -> Box:
        xs, ys = zip(*points, strict=True)
        if not all(map(math.isfinite, xs + ys)):
            raise InputError("the box has a coordinate that is not a finite number")
        return cls(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def area(self) -> float:
        return self.w * self.h

    @property
    def size(self) -> float:
        """The side of the square with the same area."""
        return math.sqrt(self.area)

    def corners(self) -> list[tuple[float, float]]:
        """Clockwise from the top left."""
        right, bottom = self.x + self.w, self.y + self.h
        return [(self.x, self.y), (right, self.y), (right, bottom), (self.x, bottom)]

    def shifted(self, dx: float, dy: float) -> Box:
        return Box(self.x + dx, self.y + dy, self.w, self.h)

    def grown(self, factor: float) -> Box:
        """The same centre, with both sides multiplied."""
        return Box.around(*self.centre, self.w * factor, self.h * factor)

    def rescaled(self, fx: float, fy: float) -> Box:
        """The same region of an image that was resized."""
        return Box(self.x * fx, self.y * fy, self.w * fx, self.h * fy)

    def changed_like(self, old: Box, new: Box) -> Box:
        """Moved and stretched, in its own sizes, as `old` was to become `new`."""
        return new.to_crop(old, 1.0).from_crop(self, 1.0)

    def towards(self, other: Box, place: float, size: float) -> Box:
        """With the centre and the sides moved by these shares of the way."""
        (x, y), (to_x, to_y) = self.centre, other.centre
        w, h = self.w + size * (other.w - self.w), self.h + size * (other.h - self.h)
        return Box.around(x + place * (to_x - x), y + place * (to_y - y), w, h)

    def intersection(self, other: Box) -> Box:
        x, y = max(self.x, other.x), max(self.y, other.y)
        w = min(self.x + self.w, other.x + other.w) - x
        h = min(self.y + self.h, other.y + other.h) - y
        return Box(float(x), float(y), max(w, 0.0), max(h, 0.0))

    def overlap(self, other: Box) -> float:
        """Intersection over union."""
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0

    def distance(self, other: Box) -> float:
        return math.dist(self.centre, other.centre)

    def to_crop(self, window: Box, side: float) -> Box:
        """This box in the pixels of `window` once it is resized to a square."""
        return self.shifted(-window.x, -window.y).rescaled(side / window.w, side / window.h)

    def from_crop(self, window: Box, side: float) -> Box:
        """The inverse of `to_crop`."""
        return self.rescaled(window.w / side, window.h / side).shifted(window.x, window.y)

    def window(self, factor: float, max_aspect: float = 4.0) -> Box:
        """The region to search, `factor` times this box's size.

        It is a square, stretched only as far as a thin box needs to look no thinner than
        `max_aspect` in the crop.
        """
        aspect = self.w / self.h
        stretch = math.sqrt(aspect / min(max(aspect, 1 / max_aspect), max_aspect))
        side = factor * self.size
        return Box.around(*self.centre, side * stretch, side / stretch)


def parse_box(values: Iterable[float | str]) -> Box:
    """Four finite numbers with a positive width and height, or text such as `[1, 2, 3, 4]`."""
    fields = re.findall(r"[^\s,;\[\]()]+", values) if isinstance(values, str) else values
    try:
        box = Box(*map(float, fields))
    except (TypeError, ValueError):
        raise InputError(f"a box is four numbers x, y, w, h; got {values!r:.80}") from None
    if not all(map(math.isfinite, box)):
        raise InputError("the box has a coordinate that is not a finite number")
    if box.w <= 0 or box.h <= 0:
        raise InputError(f"the box has no area: its size is {box.w:g}x{box.h:g}")
    return box


def parse_point(values: Iterable[float], image: Box) -> tuple[float, float]:
    """A user's pixel, or an error that says why it is not one of the image."""
    try:
        x, y = map(float, values)
    except (TypeError, ValueError):
        raise InputError(f"a point is two numbers x, y; got {values!r:.80}") from None
    if not (0 <= x <= image.w and 0 <= y <= image.h):
        raise InputError(f"the point {x:g}, {y:g} is outside the {image.w:g}x{image.h:g} image")
    return x, y


def target_box(values: Iterable[float], image: Box) -> Box:
    """A user's box, clipped to the image, or an error that says why it cannot be tracked."""
    box = parse_box(values).intersection(image)
    if not box.area:
        raise InputError(f"the box is outside the {image.w:g}x{image.h:g} image")
    if min(box.w, box.h) < MIN_TARGET_SIDE:
        raise InputError(
            f"the box is too small: {box.w:g}x{box.h:g} inside the image, "
            f"and each side needs {MIN_TARGET_SIDE:g} pixels"
        )
    return box
