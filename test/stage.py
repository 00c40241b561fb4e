"""Drawn robots that walk among each other."""

import numpy as np
from drawn import ROBOT, START, backdrop, scene, walk

from tracker_ros.media import scenes

LOOK_ALIKE = scenes.robot((40, 150, 235))
WALL = np.dstack([backdrop(200, 200, 9)[::-1], np.full((200, 200), 255, np.uint8)])


def layered(*layers):
    image = scene()
    for sprite, box in layers:
        scenes.paste(image, sprite, box)
    return image


def crossing(sprite, rate=30):
    """Four seconds in which `sprite` passes in front of the robot: the images, and both paths."""
    own = walk(4 * rate, START.shifted(-40, 0), 75 / rate)
    other = walk(4 * rate, START.shifted(260, 4), -75 / rate)
    return [layered((ROBOT, a), (sprite, b)) for a, b in zip(own, other, strict=True)], own, other


def is_on(result, box, overlap=0.5):
    return bool(result.box) and result.box.overlap(box) > overlap
