"""Shows a depth camera's measurements from where the colour camera stands."""

from __future__ import annotations

import math

import cv2
import numpy as np

from tracker_ros.camera.rays import Lens, has_reading
from tracker_ros.errors import InputError
from tracker_ros.geometry import Box
from tracker_ros.steering.transforms import Transform

MAX_METRES = 1e4
MAX_POINTS = 110_000
CELL = 1.5
"""In spacings of the points: wide enough that no background shows between those of a surface."""
MAX_CELLS = 128


class RegisteredDepth:
    """Points as the colour camera sees them: depth z at (x/z, y/z), on its ideal image plane."""

    def __init__(self, pixels: np.ndarray, unit: float, lens: Lens, to_colour: Transform) -> None:
        height, width = pixels.shape
        lens.ray(Box(0, 0, width, height), Box(0, 0, width, height))  # It checks the image's size.
        view, stride = lens.view, math.ceil(math.sqrt(pixels.size / MAX_POINTS))
        fx, fy = width / view.w, height / view.h
        to_pixels = [[fx, 0, (0.5 - view.x) * fx - 0.5], [0, fy, (0.5 - view.y) * fy - 0.5]]
        matrix = np.vstack([to_pixels, [0, 0, 1]]) @ lens.matrix
        ideal = np.diag([1 / stride, 1 / stride, 1]) @ matrix
        size = math.ceil(width / stride), math.ceil(height / stride)
        make_maps = (cv2.fisheye if lens.is_fisheye else cv2).initUndistortRectifyMap
        maps = make_maps(matrix, lens.distortion, np.eye(3), ideal, size, cv2.CV_32FC1)
        depth = cv2.remap(pixels, maps[0], maps[1], cv2.INTER_NEAREST)

        is_measured = has_reading(depth) & (depth < MAX_METRES / unit)
        metres = np.where(is_measured, depth, 0).astype(np.float32) * unit
        # A coordinate at a time and in single precision: a matrix product takes far longer.
        columns, rows = (np.arange(count, dtype=np.float32) for count in size)
        to_rays = (to_colour.rotation @ np.linalg.inv(ideal)).tolist()
        x, y, z = (
            metres * (a * columns + (b * rows + c)[:, None]) + shift
            for (a, b, c), shift in zip(to_rays, to_colour.translation.tolist(), strict=True)
        )
        ahead = is_measured & (z > 1e-3)
        self._z = z[ahead]
        self._x, self._y = x[ahead] / self._z, y[ahead] / self._z
        self._spacing = 1 / min(ideal[0, 0], ideal[1, 1])

    def around(self, box: Box, image: Box, lens: Lens) -> tuple[np.ndarray, Box]:
        """A depth image in metres of a colour box and its surroundings, and the box in it."""
        (cx, cy), (x, y, w, h) = box.centre, box
        edges = (x, cy), (x + w, cy), (cx, y), (cx, y + h)
        rays = np.array([lens.ray(Box.around(*edge, 1, 1), image) for edge in edges])
        if rays[:, 2].min() <= 0:
            raise InputError("the target is not in front of the camera")
        ideal = Box.bounding(rays[:, :2] / rays[:, 2:])
        window = ideal.grown(1.5)
        width, height = (
            min(max(int(side / (CELL * self._spacing)), 3), MAX_CELLS) for side in window[2:]
        )
        fx, fy = width / window.w, height / window.h
        columns, rows = (self._x - window.x) * fx, (self._y - window.y) * fy
        seen = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        nearest = np.full((height, width), np.inf, np.float32)
        np.minimum.at(nearest, (rows[seen].astype(int), columns[seen].astype(int)), self._z[seen])
        return nearest, ideal.shifted(-window.x, -window.y).rescaled(fx, fy)
