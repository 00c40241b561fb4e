"""Draws photographs and masked objects into a square crop, in a chosen pose."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.training.shots import Shot

BEND_KNOTS = 5


@dataclass(frozen=True)
class Pose:
    """Rotation, stretch and a smooth bending: stand-ins for turning and articulation."""

    linear: np.ndarray
    bend: np.ndarray

    @classmethod
    def random(cls, rng: np.random.Generator, stretch: float) -> Pose:
        factor = math.exp(rng.normal(-0.3 * stretch, stretch))
        linear = np.diag([factor * rng.choice([-1, 1]), 1 / factor])
        return cls(linear, np.zeros((BEND_KNOTS, BEND_KNOTS, 2), np.float32))

    def changed(self, rng: np.random.Generator, amount: float) -> Pose:
        angle = rng.normal(0, amount * (0.7 if rng.random() < 0.15 else 0.14))
        stretch = math.exp(rng.normal(0, amount * (0.3 if rng.random() < 0.3 else 0.1)))
        change = np.array([[stretch, rng.normal(0, 0.08 * amount)], [0, 1 / stretch]])
        bend = self.bend + rng.normal(0, 0.075 * amount, self.bend.shape).astype(np.float32)
        return Pose(change @ self.linear, bend).turned(angle)

    def turned(self, angle: float) -> Pose:
        cos, sin = math.cos(angle), math.sin(angle)
        return Pose(np.array([[cos, -sin], [sin, cos]]) @ self.linear, self.bend)

    def mirrored(self) -> Pose:
        return Pose(self.linear * [-1, 1], self.bend)


def draw_shot(
    shot: Shot, pose: Pose, place: Box, side: int, border: int = cv2.BORDER_REPLICATE
) -> tuple[np.ndarray, Box]:
    """The photograph with its box at the centre and size of `place`, and that box."""
    # The extent of the inscribed ellipse: a rotated rectangle's would be too loose for objects.
    extent = np.linalg.norm(pose.linear * [shot.box.w, shot.box.h], axis=1)
    scale = place.size / math.sqrt(extent.prod())
    linear = scale * pose.linear
    shift = np.subtract(place.centre, 0.5) - linear @ np.subtract(shot.box.centre, 0.5)
    image = cv2.warpAffine(
        shot.image, np.column_stack([linear, shift]), (side, side), borderMode=border
    )
    return image, Box.around(*place.centre, *(scale * extent))


def draw_cutout(
    canvas: np.ndarray, bgra: np.ndarray, pose: Pose, place: Box
) -> tuple[Box, np.ndarray]:
    """Pastes an object at the centre and size of `place`; gives its box and the mask it covers."""
    posed = _posed(bgra, pose)
    scale = place.size / math.sqrt(posed.shape[0] * posed.shape[1])
    w, h = (max(round(scale * length), 2) for length in posed.shape[1::-1])
    posed = cv2.resize(
        posed, (w, h), interpolation=cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR
    )
    x, y = round(place.centre[0] - w / 2), round(place.centre[1] - h / 2)
    box = Box(x, y, w, h)
    covered = np.zeros(canvas.shape[:2], bool)
    left, top, width, height = map(int, box.intersection(Box(0, 0, *canvas.shape[1::-1])))
    if width and height:
        part = posed[top - y : top - y + height, left - x : left - x + width]
        region = np.s_[top : top + height, left : left + width]
        alpha = cv2.blur(part[..., 3], (2, 2)).astype(np.float32) / 255
        colours = cv2.cvtColor(part, cv2.COLOR_BGRA2BGR)
        canvas[region] = cv2.blendLinear(colours, canvas[region], alpha, 1 - alpha)
        covered[region] = alpha > 0.5
    return box, covered


def _posed(bgra: np.ndarray, pose: Pose) -> np.ndarray:
    extent = np.array(bgra.shape[1::-1])
    out = 1.25 * np.abs(pose.linear) @ extent
    knots = np.linspace(-0.5, 0.5, BEND_KNOTS) * (1 - 1 / BEND_KNOTS)
    points = (np.stack(np.meshgrid(knots, knots), -1) * out) @ np.linalg.inv(pose.linear).T
    source = (points + (0.5 + pose.bend) * extent).astype(np.float32)
    dense = cv2.resize(source, (int(out[0]) + 2, int(out[1]) + 2), interpolation=cv2.INTER_LINEAR)
    posed = cv2.remap(bgra, dense[..., 0], dense[..., 1], cv2.INTER_LINEAR)
    x, y, w, h = cv2.boundingRect((posed[..., 3] > 127).astype(np.uint8))
    return posed[y : y + h, x : x + w] if min(w, h) > 3 else bgra
