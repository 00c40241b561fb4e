"""From a box in pixels to a direction and a distance."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.polynomial import Polynomial

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box

PRECISION, LONGEST_STEP, MOST_STEPS = 1e-6, 0.2, 50
"""Of the search for a ray. The first two are about radians."""
DEPTH_SAMPLES = 48
SAME_SURFACE = 0.06
"""Depths within this share of one another count as one thing."""
LEAST_SUPPORT = 0.15
"""The share of the box's weight that must lie on the chosen surface."""


@dataclass(frozen=True)
class Lens:
    matrix: np.ndarray
    distortion: np.ndarray
    is_fisheye: bool
    view: Box
    """The part of the calibrated image that the camera sends."""
    pixel_aspect: float = 1.0
    """A binned pixel's width over its height."""

    @classmethod
    def from_camera_info(cls, info: Any, rectified: bool) -> Lens:
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        distortion = np.array([] if rectified else info.d, float)
        is_finite = np.isfinite(matrix).all() and np.isfinite(distortion).all()
        if not (is_finite and matrix[0, 0] > 0 and matrix[1, 1] > 0 and info.width and info.height):
            raise InputError("camera_info holds no calibration")
        model = info.distortion_model
        is_fisheye = not rectified and model in ("equidistant", "fisheye")
        if (
            distortion.any()
            and not is_fisheye
            and model not in ("plumb_bob", "rational_polynomial")
        ):
            raise InputError(f"the distortion model {model!r:.40} is not supported")
        count = 4 if is_fisheye else 14
        roi = info.roi
        view = Box(roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height)
        distortion = np.pad(distortion, (0, count))[:count]
        pixel_aspect = (info.binning_x or 1) / (info.binning_y or 1)
        return cls(np.array(matrix, float), distortion, is_fisheye, view, pixel_aspect)

    def ray(self, box: Box, image: Box) -> np.ndarray:
        """The unit vector to the box's centre, in the optical frame: x right, y down, z ahead."""
        view = self.view
        stretch = view.w * image.h / (view.h * image.w)
        if min(abs(stretch / self.pixel_aspect - 1), abs(stretch - 1)) > 0.02:
            raise InputError(
                f"camera_info is for {view.w}x{view.h}, but the image is {image.w:g}x{image.h:g}"
            )
        x, y = box.rescaled(view.w / image.w, view.h / image.h).shifted(view.x, view.y).centre
        # Calibration puts whole numbers at pixel centres; boxes put them at pixel corners.
        (fx, skew, cx), (_, fy, cy), _ = self.matrix
        down = (y - 0.5 - cy) / fy
        distorted = np.array([(x - 0.5 - cx - skew * down) / fx, down])
        # OpenCV's own inversions give up on wide lenses, and do not say so.
        ray = (_fisheye_ray if self.is_fisheye else _pinhole_ray)(distorted, self.distortion)
        if ray is None:
            raise InputError("the target is outside the part of the lens that is calibrated")
        return np.asarray(ray / np.linalg.norm(ray))


def _fisheye_ray(distorted: np.ndarray, distortion: np.ndarray) -> np.ndarray | None:
    """The radius is a polynomial of the angle, which holds for as long as it rises."""
    k1, k2, k3, k4 = distortion
    radius = Polynomial([0, 1, 0, k1, 0, k2, 0, k3, 0, k4]).trim(1e-12)
    if (length := float(np.linalg.norm(distorted))) < PRECISION:
        return np.append(distorted, 1.0)
    angle = _first_root(radius - length)
    if angle >= min(_first_root(radius.deriv()), math.pi):
        return None
    return np.append(distorted / length * math.sin(angle), math.cos(angle))


def _first_root(polynomial: Polynomial) -> float:
    roots = polynomial.roots()
    return float(roots.real[(roots.imag == 0) & (roots.real > 0)].min(initial=math.inf))


def _pinhole_ray(distorted: np.ndarray, distortion: np.ndarray) -> np.ndarray | None:
    """Newton's method, outwards from the axis in short steps, so that it crosses no fold."""
    ray, zero = np.array([0.0, 0.0, 1.0]), np.zeros(3)
    for _ in range(MOST_STEPS):
        point, slopes = cv2.projectPoints(ray[None, None], zero, zero, np.eye(3), distortion)
        miss, slope = distorted - point.ravel(), slopes[:, 3:5]
        if not np.linalg.det(slope) > 0:
            return None
        if np.linalg.norm(miss) < PRECISION:
            return ray
        step = np.linalg.solve(slope, miss)
        ray[:2] += step * min(LONGEST_STEP * float(np.linalg.norm(ray) / np.linalg.norm(step)), 1)
    return None


def has_reading(depth: np.ndarray) -> np.ndarray:
    """Not 0 or NaN, nor the type's largest value, which stands for anything further away."""
    limit = np.inf if depth.dtype.kind == "f" else np.iinfo(depth.dtype).max
    return (depth > 0) & (depth < limit)


def target_depth(depth: np.ndarray, box: Box) -> float | None:
    """The depth of the surface that fills the box's middle and not its surroundings.

    In the units of `depth`. None if too little of the box is measured.
    """
    steps = (np.arange(DEPTH_SAMPLES) + 0.5) / DEPTH_SAMPLES * 1.5 - 0.75
    rows = np.clip(box.centre[1] + steps * box.h, 0, depth.shape[0] - 1).astype(int)
    columns = np.clip(box.centre[0] + steps * box.w, 0, depth.shape[1] - 1).astype(int)
    samples = depth[np.ix_(rows, columns)]
    values, valid = samples.astype(float), has_reading(samples)
    inside = np.maximum.outer(abs(steps), abs(steps)) < 0.5
    central = np.exp(-0.5 * np.add.outer(steps**2, steps**2) / 0.3**2) * inside
    if not (valid & inside).any():
        return None

    levels = np.quantile(values[valid & inside], np.linspace(0.02, 0.98, 25))
    on_level = abs(values[valid] / levels[:, None] - 1) < SAME_SURFACE
    support = (on_level * central[valid]).sum(1) / central.sum()
    around = (on_level & ~inside[valid]).sum(1) / (~inside).sum()
    best = int(np.argmax(support**2 / (support + 4 * around + 1e-9)))
    # Where the target itself is all holes, what is left is the background.
    if support[best] < LEAST_SUPPORT or support[best] < 0.6 * around[best]:
        return None
    return float(np.median(values[valid][on_level[best] & inside[valid]]))
