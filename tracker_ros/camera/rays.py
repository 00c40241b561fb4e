"""From a box in pixels to a direction and a distance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box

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
        return cls(
            np.array(matrix, float), np.pad(distortion, (0, count))[:count], is_fisheye, view
        )

    def ray(self, box: Box, image: Box) -> np.ndarray:
        """The unit vector to the box's centre, in the optical frame: x right, y down, z ahead."""
        view = self.view
        if abs(view.w * image.h / (view.h * image.w) - 1) > 0.02:
            raise InputError(
                f"camera_info is for {view.w}x{view.h}, but the image is {image.w:g}x{image.h:g}"
            )
        centre = box.rescaled(view.w / image.w, view.h / image.h).shifted(view.x, view.y).centre
        # Calibration puts whole numbers at pixel centres; boxes put them at pixel corners.
        pixel = np.array([[centre]]) - 0.5
        if self.is_fisheye:
            point = cv2.fisheye.undistortPoints(pixel, self.matrix, self.distortion)
        else:
            # The default five iterations leave wide lenses a degree off. OpenCV 5 renames the call.
            undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
            criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-3
            point = undistort(
                pixel, self.matrix, self.distortion, R=None, P=None, criteria=criteria
            )
        ray = np.append(point.ravel(), 1.0)
        # Beyond the calibrated field the inversion fails silently, even to the opposite side.
        project = cv2.fisheye.projectPoints if self.is_fisheye else cv2.projectPoints
        again = project(ray[None, None], np.zeros(3), np.zeros(3), self.matrix, self.distortion)[0]
        if not np.linalg.norm(again - pixel) < 1:
            raise InputError("the target is outside the part of the lens that is calibrated")
        return np.asarray(ray / np.linalg.norm(ray))


def target_depth(depth: np.ndarray, box: Box) -> float | None:
    """The depth of the surface that fills the box's middle and not its surroundings.

    In the units of `depth`, where 0 and NaN are holes. None if too little of the box is measured.
    """
    steps = (np.arange(DEPTH_SAMPLES) + 0.5) / DEPTH_SAMPLES * 1.5 - 0.75
    rows = np.clip(box.centre[1] + steps * box.h, 0, depth.shape[0] - 1).astype(int)
    columns = np.clip(box.centre[0] + steps * box.w, 0, depth.shape[1] - 1).astype(int)
    values = depth[np.ix_(rows, columns)].astype(float)
    inside = np.maximum.outer(abs(steps), abs(steps)) < 0.5
    central = np.exp(-0.5 * np.add.outer(steps**2, steps**2) / 0.3**2) * inside
    valid = np.isfinite(values) & (values > 0)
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
