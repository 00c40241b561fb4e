"""A calibrated camera with depth, as plain fields."""

from types import SimpleNamespace

import numpy as np
from drawn import SIZE, raw_fields

from tracker_ros import Box

FOCAL = 420.0
OPTICAL = (-0.5, 0.5, -0.5, 0.5)
"""The quaternion of an optical frame in a body's."""


def pinhole(size=SIZE, focal=FOCAL):
    return np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])


def info(frame="optical", size=SIZE, focal=FOCAL, d=()):
    return SimpleNamespace(
        header=SimpleNamespace(frame_id=frame),
        width=size[0],
        height=size[1],
        k=pinhole(size, focal).ravel(),
        d=d,
        distortion_model="plumb_bob",
        binning_x=0,
        binning_y=0,
        roi=SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
    )


def seen_at(place, size=SIZE, focal=FOCAL, side=0.27):
    """The box of a square `side` metres wide."""
    x, y, z = place
    return Box.around(
        size[0] / 2 + focal * x / z, size[1] / 2 + focal * y / z, *[focal * side / z] * 2
    )


def millimetres(*places, size=SIZE, focal=FOCAL, side=0.27):
    """Squares before a wall at 7 m."""
    pixels = np.full(size[::-1], 7000, np.uint16)
    for place in sorted(places, key=lambda place: -place[2]):
        (left, top), _, (right, bottom), _ = np.maximum(
            np.rint(seen_at(place, size, focal, side).corners()), 0
        ).astype(int)
        pixels[top:bottom, left:right] = 1000 * place[2]
    return pixels


def depth_fields(pixels, frame="optical", encoding="16UC1"):
    fields = raw_fields(pixels, encoding, pixels.shape[::-1])
    fields.header = SimpleNamespace(frame_id=frame)
    return fields
