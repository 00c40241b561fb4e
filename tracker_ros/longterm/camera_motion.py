"""How the whole picture has moved, and how its exposure has changed, since the last frame."""

from __future__ import annotations

import math
from statistics import median
from typing import Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from tracker_ros.frame import Frame

THUMBNAIL = 72, 48
LEAST_PEAK = 0.2
"""Below this, phase correlation has found no common content."""
PATCHES = np.array([(x, y) for y in range(6, 48, 9) for x in range(6, 72, 10)], np.float32)
ARMS = PATCHES - np.array(THUMBNAIL, np.float32) / 2 + 0.5
FLOW: dict[str, Any] = {
    "winSize": (7, 7),
    "maxLevel": 1,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 4, 0.02),
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
}
OTHER_SCENE = 0.4
"""Patches that differ by this share of the contrast have matched by chance."""
EXPOSURE_STEP = 0.1
"""A smaller change between two frames may be the scene's own, and is slow enough to be learned."""
SAME_SCENE = 0.85
"""The least correlation of two thumbnails that differ only by exposure."""
EXPOSURE_SECONDS = 5.0
"""The time in which a correction fades, as the models get used to the new picture."""
MOST_GAIN = 8.0


class Move(NamedTuple):
    shift: complex = 0j
    """Of the scene in the image, in pixels."""
    roll: float = 0.0
    """In radians."""


class Thumbnail:
    """All targets that see a frame share its thumbnail, and the motion measured on it."""

    _made: ClassVar[WeakKeyDictionary[Frame, Thumbnail]] = WeakKeyDictionary()
    _window = cv2.createHanningWindow(THUMBNAIL, cv2.CV_32F) ** 0.5

    def __init__(self, frame: Frame) -> None:
        self.grey = cv2.cvtColor(frame.thumbnail(*THUMBNAIL), cv2.COLOR_BGR2GRAY)
        self.mean, self.contrast = (value.item() for value in cv2.meanStdDev(self.grey))
        self.windowed = (self.grey - np.float32(self.mean)) * self._window
        self.pixel = complex(frame.bounds.w / THUMBNAIL[0], frame.bounds.h / THUMBNAIL[1])
        self._changes: WeakKeyDictionary[Thumbnail, tuple[Any, Move | None]] = WeakKeyDictionary()

    @classmethod
    def of(cls, frame: Frame) -> Thumbnail:
        return cls._made.get(frame) or cls._made.setdefault(frame, cls(frame))

    def change_since(self, old: Thumbnail) -> tuple[Any, Move | None]:
        """The rough shift, unless the two have nothing in common, and the exact move."""
        if old not in self._changes:
            # Some OpenCV releases write into their arguments.
            rough, peak = cv2.phaseCorrelate(old.windowed.copy(), self.windowed.copy())
            if not (peak >= LEAST_PEAK and old.contrast and self.contrast):
                return None, None
            self._changes[old] = rough, _median_flow(old, self, complex(*rough), self.pixel)
        return self._changes[old]


class CameraMotion:
    def __init__(self, frame: Frame) -> None:
        self._previous = Thumbnail.of(frame)
        self._gain, self._offset = 1.0, 0.0

    def measure(self, frame: Frame, seconds: float) -> Move | None:
        """None if the two frames have nothing in common."""
        old, new = self._previous, Thumbnail.of(frame)
        self._previous, kept = new, math.exp(-seconds / EXPOSURE_SECONDS)
        self._gain, self._offset = 1 + kept * (self._gain - 1), kept * self._offset
        rough, move = new.change_since(old)
        if rough is None:
            return None
        gain = old.contrast / new.contrast
        change = max(abs(gain - 1), abs(old.mean - new.mean) / (old.mean + new.mean))
        if change > EXPOSURE_STEP and self._follow_exposure(old, new, rough):
            return Move(_in_pixels(complex(*rough), new.pixel))
        return move

    def corrected(self, frame: Frame, stamp: float) -> Frame:
        """The frame at the exposure that the last ones had."""
        gain, offset, to_bgr = self._gain, self._offset, frame.to_bgr
        if abs(gain - 1) < 0.01 and abs(offset) < 2:
            return frame.at(stamp)
        table = np.rint(np.arange(256) * gain + offset).clip(0, 255).astype(np.uint8)
        return Frame(frame.pixels, stamp, lambda crop: cv2.LUT(to_bgr(crop), table))

    def _follow_exposure(self, old: Thumbnail, new: Thumbnail, shift: Any) -> bool:
        """False if the change is not one of exposure."""
        dx, dy = map(round, shift)
        width, height = THUMBNAIL
        before = old.grey[max(-dy, 0) : height - max(dy, 0), max(-dx, 0) : width - max(dx, 0)]
        after = new.grey[max(dy, 0) : height - max(-dy, 0), max(dx, 0) : width - max(-dx, 0)]
        if cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED).item() < SAME_SCENE:
            return False
        step = float(before.std() / max(after.std(), 1e-3))
        gain = min(max(self._gain * step, 1 / MOST_GAIN), MOST_GAIN)
        self._offset += float(self._gain * before.mean() - gain * after.mean())
        self._gain = gain
        return True


def _median_flow(old: Thumbnail, new: Thumbnail, rough: complex, pixel: complex) -> Move | None:
    """Whatever walks by pulls the correlation's peak along, but not the median of many patches."""
    guess = PATCHES + np.array([rough.real, rough.imag], np.float32)
    moved, found, errors = cv2.calcOpticalFlowPyrLK(old.grey, new.grey, PATCHES, guess, **FLOW)
    is_found = found.ravel() > 0
    if is_found.sum() <= len(PATCHES) // 8:
        return Move(_in_pixels(rough, pixel))
    if median(errors[is_found, 0].tolist()) > OTHER_SCENE * max(old.contrast, new.contrast):
        return None
    flows, arms = (
        _in_pixels(points[is_found].view(np.complex64), pixel) for points in (moved - PATCHES, ARMS)
    )
    shift = complex(median(flows.real.ravel().tolist()), median(flows.imag.ravel().tolist()))
    return Move(shift, median(((flows - shift) / arms).imag.ravel().tolist()))


def _in_pixels(step: Any, pixel: complex) -> Any:
    return step.real * pixel.real + 1j * step.imag * pixel.imag
