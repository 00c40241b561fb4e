"""Drawn scenes: the demo's clip, and the parts that tests build theirs from."""

from __future__ import annotations

import math
from collections.abc import Iterator

import cv2
import numpy as np

from tracker_ros.geometry import Box

DEMO_SIZE = 640, 360
DEMO_FRAMES = 330
SPRITE_SIDE = 128


def backdrop(width: int, height: int, seed: int = 0) -> np.ndarray:
    """A street: sky, houses with windows, bushes, and ground with a grain."""
    rng = np.random.default_rng(seed)
    horizon = int(0.55 * height)
    tones = np.array([[[215, 180, 140]], [[230, 220, 205]], [[125, 135, 135]], [[90, 105, 110]]])
    image = cv2.resize(tones.astype(np.uint8), (width, height))
    left = -20
    while left < width:
        right, top = left + int(rng.integers(50, 120)), int(horizon * rng.uniform(0.15, 0.7))
        wall = rng.uniform(100, 190) + rng.uniform(-22, 22, 3)
        cv2.rectangle(image, (left, top), (right, horizon), wall.tolist(), cv2.FILLED)
        for x in range(left + 8, right - 14, int(rng.integers(16, 26))):
            for y in range(top + 10, horizon - 20, 26):
                glass = (wall * rng.uniform(0.4, 1.3)).tolist()
                cv2.rectangle(image, (x, y), (x + 9, y + 14), glass, cv2.FILLED)
        left = right + int(rng.integers(-5, 25))
    for _ in range(width // 8):
        x, y = int(rng.integers(width)), int(rng.integers(horizon, height))
        stone = (rng.uniform(70, 160) + rng.uniform(-10, 10, 3)).tolist()
        cv2.ellipse(image, (x, y), (int(rng.integers(3, 12)), 3), 0, 0, 360, stone, cv2.FILLED)
    for x in rng.integers(width, size=width // 45).tolist():
        leaves = (rng.uniform(0.7, 1.3) * np.array([60, 115, 70])).tolist()
        cv2.circle(image, (x, horizon), int(rng.integers(8, 22)), leaves, cv2.FILLED, cv2.LINE_AA)
    grain = cv2.GaussianBlur(rng.normal(0, 12, (height, width)), (0, 0), 0.9)
    return np.clip(image + grain[..., None], 0, 255).astype(np.uint8)


def robot(colour: tuple[int, int, int] = (30, 120, 245)) -> np.ndarray:
    """A small wheeled robot, as BGRA."""
    sprite = np.zeros((SPRITE_SIDE, SPRITE_SIDE, 4), np.uint8)
    paint, dark, light = (*colour, 255), (35, 30, 30, 255), (245, 245, 240, 255)
    cv2.rectangle(sprite, (54, 40), (74, 60), dark, cv2.FILLED)
    cv2.rectangle(sprite, (28, 0), (100, 44), paint, cv2.FILLED)
    cv2.rectangle(sprite, (0, 54), (127, 106), paint, cv2.FILLED)
    cv2.rectangle(sprite, (16, 64), (72, 84), light, cv2.FILLED)
    cv2.circle(sprite, (100, 73), 11, (200, 190, 40, 255), cv2.FILLED)
    for x, y, outer, inner in (
        (48, 21, 13, 6),
        (80, 21, 13, 6),
        (28, 108, 19, 8),
        (100, 108, 19, 8),
    ):
        is_eye = y < 50
        cv2.circle(sprite, (x, y), outer, light if is_eye else dark, cv2.FILLED)
        cv2.circle(sprite, (x, y), inner, dark if is_eye else light, cv2.FILLED)
    return sprite


def paste(image: np.ndarray, sprite: np.ndarray, box: Box) -> None:
    """Draws a BGRA sprite into `box`, which may be partly or wholly outside the image."""
    x, y, w, h = map(round, box)
    left, top, width, height = map(
        int, Box(x, y, w, h).intersection(Box(0, 0, *image.shape[1::-1]))
    )
    if width and height:
        scaled = cv2.resize(sprite, (w, h), interpolation=cv2.INTER_AREA)
        part = scaled[top - y : top - y + height, left - x : left - x + width]
        region, alpha = image[top : top + height, left : left + width], part[..., 3:] / 255
        region[:] = np.minimum(part[..., :3] + (1 - alpha) * region, 255)


def demo_box(index: int) -> Box:
    """The robot drives behind a wall, out on the right, and back in from the left, nearer."""
    if index < 190:
        return Box.around(70 + 3.6 * index, 235 + 14 * math.sin(index / 13), 56, 56)
    side = 70 + 0.15 * (index - 190)
    return Box.around(-90 + 4.2 * (index - 190), 275 + 10 * math.sin(index / 11), side, side)


def demo_clip() -> Iterator[np.ndarray]:
    """Towards its end, a look-alike crosses just behind the robot."""
    look_alike = robot((40, 175, 235))
    street, target, other = backdrop(*DEMO_SIZE), robot(), robot((170, 90, 60))
    wall = np.full((180, 150, 4), (95, 105, 150, 255), np.uint8)
    for row, y in enumerate(range(0, 180, 15)):
        wall[y : y + 2, :, :3] = wall[y : y + 15, row % 2 * 15 :: 30, :3] = 190
    for index in range(DEMO_FRAMES):
        image = street.copy()
        paste(image, other, Box.around(560 - 1.4 * index, 208, 46, 46))
        paste(image, look_alike, Box.around(700 - 6 * (index - 228), 236, 60, 60))
        box = demo_box(index)
        layers = [(target, box), (wall, Box(250, 110, 150, 180))]
        for sprite, place in layers if index < 190 else reversed(layers):
            paste(image, sprite, place)
        yield image
