"""Maps values wider than a byte to 0..255, so that a thing looks the same from frame to frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from tracker_ros.camera.sampling import Plane, spread
from tracker_ros.frame import NOMINAL_PERIOD
from tracker_ros.geometry import Box

FIT_SAMPLES, FOLLOW_SAMPLES = 128, 32
"""A side."""
TAIL, HEADROOM = 0.005, 0.05
LARGEST = 1e30
"""Larger values mark a pixel without a reading, as NaN does."""
NEAR = 0.5
"""Values further outside the range than this share of it are a hot object's, and have no say."""
LEAST_NEAR = 0.25
"""With a smaller share of the image near the range, the range has lost the scene."""
SETTLE_SECONDS = 3.0
"""The time in which the range adapts to other scenery."""
SAME_SCENE = 0.7
"""The least correlation of two frames from which a change of gain can be told."""
GAIN_STEP = 0.05
"""A larger change of contrast between two frames is the camera's, and not the scenery's."""


class Span(NamedTuple):
    low: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray, tail: float = TAIL) -> Span:
        """Without the share `tail` at each end."""
        ordered, skipped = np.sort(values, axis=None), int(tail * values.size)
        return cls(float(ordered[skipped]), float(ordered[-1 - skipped]))

    def widened(self, share: float) -> Span:
        margin = share * (self.high - self.low)
        return Span(self.low - margin, self.high + margin)

    def joined(self, other: Span) -> Span:
        return Span(min(self.low, other.low), max(self.high, other.high))

    def holds(self, values: np.ndarray) -> np.ndarray:
        return (values >= self.low) & (values <= self.high)

    def to_bytes(self, values: np.ndarray) -> np.ndarray:
        """Dead pixels, which have no reading or a wild one all alone, take their neighbours'."""
        gain = 255 / (self.high - self.low) if self.high > self.low else 0.0
        rows = values.reshape(len(values), -1)
        grey = cv2.addWeighted(rows, gain, rows, 0, -gain * self.low, dtype=cv2.CV_8U)
        grey = grey.reshape(values.shape)
        sane = self.widened(1)
        if sane.low <= values.min() and values.max() <= sane.high:
            return grey
        is_sound = sane.holds(values)
        sound = is_sound.view(np.uint8)
        total, count = (
            cv2.boxFilter(image, cv2.CV_16U, (3, 3), normalize=False).reshape(values.shape)
            for image in (grey * sound, sound)
        )
        # Seven of eight, since dead pixels also come in pairs.
        is_dead = ~is_sound & (count >= 7)
        if values.dtype.kind == "f":
            is_dead |= ~(abs(values) < LARGEST)
        dead = np.flatnonzero(is_dead)
        grey.ravel()[dead] = total.ravel()[dead] // np.maximum(count.ravel()[dead], 1)
        return grey


class ValueRange:
    """Drift and gain change all pixels alike, and are undone at once. The rest is scenery."""

    def __init__(self) -> None:
        self._scene = Span(0.0, 0.0)
        self._below = self._above = 0.0
        """How far the target's values lie outside the scene's."""
        self._samples, self._stamp = np.empty(0), 0.0

    def update(self, plane: Plane, period: int, stamp: float, target: Box | None) -> Span:
        """The values that are black and white in this frame. A `target` starts afresh."""
        whole = Box(0, 0, *plane.cells.shape[::-1])
        samples = _sampled(plane, period, whole, FOLLOW_SAMPLES).ravel()
        seconds = min(stamp - self._stamp, 1.0) if stamp > self._stamp else NOMINAL_PERIOD
        if target or not self._follow(samples, seconds):
            self._fit(plane, period, whole, target)
        self._samples, self._stamp = samples, stamp
        return self._span.widened(HEADROOM)

    @property
    def _span(self) -> Span:
        return Span(self._scene.low - self._below, self._scene.high + self._above)

    def _fit(self, plane: Plane, period: int, whole: Box, target: Box | None) -> None:
        values = _alive(_sampled(plane, period, whole, FIT_SAMPLES))
        self._scene = own = Span.of(values)
        if target:
            # A small hot target must not be clipped, nor flattened by something much hotter.
            own = Span.of(_alive(_sampled(plane, period, target, FIT_SAMPLES), tail=0))
            self._scene = Span.of(
                values[Span.of(values, 0.25).joined(own).widened(2).holds(values)]
            )
        self._below = max(self._scene.low - own.low, 0.0)
        self._above = max(own.high - self._scene.high, 0.0)

    def _follow(self, new: np.ndarray, seconds: float) -> bool:
        """False if the range does not suit this frame."""
        old, near, is_read = self._samples, self._span.widened(NEAR), ~np.isnan(new)
        if old.shape != new.shape or near.low == near.high:
            return False
        least = max(LEAST_NEAR * np.count_nonzero(is_read), 1)
        pairs = near.holds(old) & is_read
        if np.count_nonzero(stayed := pairs & near.holds(new)) >= least:
            pairs = stayed
        if not pairs.any():
            return False
        gain, offset = _common_change(old[pairs], new[pairs])
        self._scene = Span(*(gain * end + offset for end in self._scene))
        if abs(gain - 1) > GAIN_STEP:
            self._below, self._above = gain * self._below, gain * self._above
        scenery = new[self._span.widened(NEAR).holds(new)]
        if scenery.size < least:
            return False
        rate, now = -math.expm1(-seconds / SETTLE_SECONDS), Span.of(scenery)
        self._scene = Span(*(a + rate * (b - a) for a, b in zip(self._scene, now, strict=True)))
        return True


def _sampled(plane: Plane, period: int, window: Box, side: int) -> np.ndarray:
    """With a channel for each colour, and NaN where there is no reading."""
    width, height = (period * min(math.ceil(s / period), side // period) for s in window[2:])
    values = plane.read(*spread(window, width, height, plane.cells.shape, period)).astype(float)
    values[~(abs(values) < LARGEST)] = np.nan
    cells = values.reshape(height // period, period, width // period, -1)
    return cells.swapaxes(1, 2).reshape(height // period, width // period, -1)


def _alive(samples: np.ndarray, tail: float = TAIL) -> np.ndarray:
    """The readings, without stuck pixels: those far from all that a median filter leaves."""
    values = samples[~np.isnan(samples)]
    if not values.size:
        return np.zeros(1)
    smooth = cv2.medianBlur(np.nan_to_num(samples, nan=np.median(values)).astype(np.float32), 3)
    alive = values[Span.of(smooth, tail).widened(1).holds(values)]
    return alive if alive.size and np.ptp(alive) else values


def _common_change(old: np.ndarray, new: np.ndarray) -> tuple[float, float]:
    """The gain and offset that take most of `old` to `new`. What has moved is left out."""
    change = new - old
    surprise = abs(change - Span.of(change, 0.499).low)
    agrees = surprise <= 4 * Span.of(surprise, 0.499).high
    old, new = old[agrees], new[agrees]
    before, after = float(old.mean()), float(new.mean())
    old, new = old - before, new - after
    # A regression's slope would shrink whenever the camera moves; a ratio of contrasts does not.
    is_same_scene = old @ new > SAME_SCENE * math.sqrt(old @ old) * math.sqrt(new @ new)
    gain = math.sqrt((new @ new) / (old @ old)) if is_same_scene else 1.0
    return gain, after - gain * before
