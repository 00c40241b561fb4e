"""Draws targets over a frame."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

import cv2
import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box

LINE = 26
COLOURS = {"tracking": (90, 230, 60), "lost": (70, 70, 255), "idle": (220, 220, 220)}
FONT = cv2.FONT_HERSHEY_SIMPLEX


class Found(Protocol):
    @property
    def box(self) -> Box | None: ...
    @property
    def score(self) -> float: ...
    @property
    def mask(self) -> np.ndarray | None: ...


def shrunk(frame: Frame, longest_side: int) -> np.ndarray:
    """The whole frame as a new BGR image, no larger than `longest_side`."""
    bounds = frame.bounds
    scale = min(longest_side / max(bounds.w, bounds.h), 1.0)
    return frame.crop(bounds, max(round(bounds.w * scale), 1), max(round(bounds.h * scale), 1))


def draw_targets(
    frame: Frame, results: Mapping[int, Found], longest_side: int = 1920
) -> np.ndarray:
    """Each box bears its id, and the top left corner lists the targets' states."""
    image = shrunk(frame, longest_side)
    height, width = image.shape[:2]
    green, weight = COLOURS["tracking"], max(round(width / 640), 1)
    for target_id, result in results.items():
        if result.mask is not None:
            is_on = cv2.resize(result.mask, (width, height)) > 127
            image[is_on] = 0.55 * image[is_on] + 0.45 * np.array(green)
        if result.box:
            box = result.box.rescaled(width / frame.bounds.w, height / frame.bounds.h)
            cv2.polylines(image, [np.rint(box.corners()).astype(np.int32)], True, green, 2 * weight)
            top = max(round(box.y) - (LINE + 1) * weight, 0)
            _write(image, str(target_id), (round(box.x), top), green, weight)
    lines = [_status(target_id, result) for target_id, result in results.items()]
    for row, (text, state) in enumerate(lines or [("no target", "idle")]):
        _write(image, text, (0, row * LINE * weight), COLOURS[state], weight)
    return image


def _status(target_id: int, result: Found) -> tuple[str, str]:
    if not result.box:
        return f"{target_id} LOST", "lost"
    return f"{target_id} tracking" + (f" {result.score:.2f}" if result.score else ""), "tracking"


def _write(
    image: np.ndarray, text: str, corner: tuple[int, int], colour: tuple[int, ...], weight: int
) -> None:
    (x, y), ((length, _), _) = corner, cv2.getTextSize(text, FONT, 0.6 * weight, weight)
    far_corner = x + length + 12 * weight, y + LINE * weight
    cv2.rectangle(image, corner, far_corner, (30, 30, 30), cv2.FILLED)
    origin = x + 6 * weight, y + 19 * weight
    cv2.putText(image, text, origin, FONT, 0.6 * weight, colour, weight, cv2.LINE_AA)
