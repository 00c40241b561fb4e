"""Draws a result over a frame."""

from __future__ import annotations

import cv2
import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box

LABELS = {"tracking": "tracking", "lost": "LOST", "idle": "no target"}
COLOURS = {"tracking": (90, 230, 60), "lost": (70, 70, 255), "idle": (220, 220, 220)}


def shrunk(frame: Frame, longest_side: int) -> np.ndarray:
    """The whole frame as a new BGR image, no larger than `longest_side`."""
    bounds = frame.bounds
    scale = min(longest_side / max(bounds.w, bounds.h), 1.0)
    return frame.crop(bounds, max(round(bounds.w * scale), 1), max(round(bounds.h * scale), 1))


def draw_result(
    frame: Frame,
    box: Box | None,
    score: float | None,
    state: str,
    longest_side: int = 1920,
    mask: np.ndarray | None = None,
) -> np.ndarray:
    image = shrunk(frame, longest_side)
    height, width = image.shape[:2]
    colour, weight = COLOURS[state], max(round(width / 640), 1)
    if mask is not None:
        is_on = cv2.resize(mask, (width, height)) > 127
        image[is_on] = 0.55 * image[is_on] + 0.45 * np.array(colour)
    if box:
        corners = box.rescaled(width / frame.bounds.w, height / frame.bounds.h).corners()
        cv2.polylines(image, [np.rint(corners).astype(np.int32)], True, colour, 2 * weight)
    label = LABELS[state] + (f" {score:.2f}" if box and score else "")
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.6 * weight
    (length, _), _ = cv2.getTextSize(label, *font, weight)
    cv2.rectangle(image, (0, 0), (length + 12 * weight, 26 * weight), (30, 30, 30), cv2.FILLED)
    cv2.putText(image, label, (6 * weight, 19 * weight), *font, colour, weight, cv2.LINE_AA)
    return image
