"""A target's outline, kept small until someone wants it at the image's size."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tracker_ros.frame import resampled
from tracker_ros.geometry import Box


@dataclass(frozen=True, eq=False)
class Mask:
    logits: np.ndarray
    """A square map that covers `window`, and is positive on the target."""
    window: Box

    def render(self, image: Box) -> np.ndarray:
        """An array of the image's size: 255 on the target, and 0 elsewhere."""
        pixels = np.zeros((int(image.h), int(image.w)), np.uint8)
        seen = self.window.intersection(image)
        left, top = math.ceil(seen.x), math.ceil(seen.y)
        width, height = int(seen.x + seen.w) - left, int(seen.y + seen.h) - top
        if min(width, height) > 0:
            cells = Box(left, top, width, height).to_crop(self.window, len(self.logits))
            logits = resampled(self.logits, cells, width, height)
            pixels[top : top + height, left : left + width] = (logits > 0) * np.uint8(255)
        return pixels
