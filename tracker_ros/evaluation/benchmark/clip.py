"""The drawn clips that `bench` uses: a target that sways and then is gone, and several."""

from __future__ import annotations

import math

import cv2
import numpy as np

from tracker_ros import Box
from tracker_ros.media import scenes

SIZES = {"480p": (640, 480), "1080p": (1920, 1080), "4k": (3840, 2160)}
TARGET = 64
PERIOD = 90
CROWD = 8


class Clip:
    """The target has the same pixels at every size, unless `zoom` enlarges the whole scene."""

    def __init__(self, size: str, zoom: bool) -> None:
        self.size = width, height = SIZES[size]
        self._factor = height / SIZES["480p"][1] if zoom else 1.0
        drawn = scenes.backdrop(round(width / self._factor), round(height / self._factor))
        self._backdrop, self._sprite = cv2.resize(drawn, self.size), scenes.robot()

    def box(self, index: int) -> Box:
        angle, side = 2 * math.pi * index / PERIOD, TARGET * self._factor
        box = Box.around(self.size[0] / 2, 0.6 * self.size[1], side, side)
        return box.shifted(1.5 * side * math.sin(angle), 0.3 * side * math.sin(2 * angle))

    def image(self, index: int, with_target: bool = True) -> np.ndarray:
        image = self._backdrop.copy()
        if with_target:
            scenes.paste(image, self._sprite, self.box(index))
        return image


class Crowd:
    """Targets in different colours that sway in two rows, at 480p."""

    def __init__(self) -> None:
        self._backdrop = scenes.backdrop(*SIZES["480p"])
        hues = np.array([[(180 * n // CROWD, 220, 240) for n in range(CROWD)]], np.uint8)
        self._sprites = [scenes.robot(c) for c in cv2.cvtColor(hues, cv2.COLOR_HSV2BGR)[0].tolist()]

    def boxes(self, index: int) -> list[Box]:
        sways = [30 * math.sin(2 * math.pi * index / PERIOD + n) for n in range(CROWD)]
        return [
            Box.around(95 + 150 * (n // 2) + sway, 150 + 200 * (n % 2), TARGET, TARGET)
            for n, sway in enumerate(sways)
        ]

    def image(self, index: int) -> np.ndarray:
        image = self._backdrop.copy()
        for sprite, box in zip(self._sprites, self.boxes(index), strict=True):
            scenes.paste(image, sprite, box)
        return image
