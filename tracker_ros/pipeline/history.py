"""Recent camera images, so that a box drawn on an older one can be caught up to the present."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any

from tracker_ros.errors import InputError
from tracker_ros.frame import NOMINAL_PERIOD
from tracker_ros.geometry import Box

SECONDS = 2.0
MAX_BYTES = 256 << 20
MAX_FRAMES = 240
NEAREST_FRAME = 0.25
"""Seconds by which a stamp may miss a kept frame, as after thinning."""
STAMP_SLACK = 2.0
"""A stamp that leaps this much further than the steady clock is a clock being set."""
REORDER_FRAMES = 4
"""Codecs and threaded drivers put stamps this far out of order. Further back is a new lap."""


@dataclass(frozen=True, eq=False)
class Capture:
    """An image as it arrived, not yet decoded."""

    message: Any
    bounds: Box
    stamp: int
    """The camera's, in nanoseconds."""
    received: float
    """On the steady clock."""
    time: float
    """Seconds that follow the stamps where those make sense, and always increase."""
    number: int


class History:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.captures: list[Capture] = []
        self.is_frozen = False
        """Whether the last arrival was a repeat."""
        self._max_bytes, self._stepped_back_at = max_bytes, -math.inf
        self._last: Capture | None = None
        self._held: dict[str, tuple[int, Capture]] = {}
        self._awaited: dict[str, int] = {}

    @property
    def newest(self) -> Capture | None:
        return self.captures[-1] if self.captures else None

    @property
    def held(self) -> list[Capture]:
        return [capture for _, capture in self._held.values()]

    def add(self, message: Any, bounds: Box, stamp: int, received: float) -> Capture:
        """Refuses an image that has come before with the same stamp: it says nothing of now."""
        if is_new_lap := self._is_new_lap(stamp):  # Its stamps will come again.
            self.captures = []
        # Without stamps, a repeat cannot be told from a still scene that has no noise.
        self.is_frozen = stamp != 0 and any(
            kept.stamp == stamp and kept.message.data == message.data for kept in self.captures
        )
        if self.is_frozen:
            raise InputError("the camera repeats an image with the same stamp")
        time, number = 0.0, self._last.number + 1 if self._last else 0
        if last := self._last:
            waited, stamped = max(received - last.received, 1e-6), (stamp - last.stamp) / 1e9
            if stamped < 0 and not is_new_lap:
                self._stepped_back_at = received
            # Among shuffled stamps the steps forward are too long, and time would run fast.
            is_ordered = received - self._stepped_back_at > SECONDS
            is_sound = is_ordered and 0 < stamped < waited + STAMP_SLACK
            time = last.time + (stamped if is_sound else waited)
        self._last = capture = Capture(message, bounds, stamp, received, time, number)
        self.captures = [*(c for c in self.captures if time - c.time <= SECONDS), capture]
        while len(self.captures) > 1 and self._is_over_budget():
            del self.captures[self._least_missed()]
        for holder in [holder for holder, awaited in self._awaited.items() if awaited == stamp]:
            self.hold(holder, stamp, capture)
        return capture

    def discard(self, capture: Capture) -> None:
        self.captures = [kept for kept in self.captures if kept is not capture]

    def hold(self, holder: str, stamp: int, capture: Capture) -> None:
        """Keeps one image for each holder under `stamp`, however old it gets."""
        self._held[holder] = stamp, capture
        self._awaited.pop(holder, None)

    def await_stamp(self, holder: str, stamp: int) -> None:
        """Holds that image when it comes: another subscriber may have got it first."""
        self._awaited[holder] = stamp

    def find(self, stamp: int) -> Capture | None:
        """The held image with this stamp, or the nearest one if the history spans the stamp."""
        for held_stamp, capture in self._held.values():
            if held_stamp == stamp:
                return capture
        stamps = [capture.stamp for capture in self.captures]
        if not stamps or not min(stamps) <= stamp <= max(stamps):
            return None
        nearest = min(reversed(self.captures), key=lambda capture: abs(capture.stamp - stamp))
        return nearest if abs(nearest.stamp - stamp) / 1e9 <= NEAREST_FRAME else None

    def after(self, capture: Capture | None) -> list[Capture]:
        return [later for later in self.captures if not capture or later.time > capture.time]

    def _is_new_lap(self, stamp: int) -> bool:
        if not self._last or stamp >= self._last.stamp:
            return False
        stamps = sorted({capture.stamp for capture in self.captures})
        period = median([b - a for a, b in pairwise(stamps)] or [NOMINAL_PERIOD * 1e9])
        return round((self._last.stamp - stamp) / period) > REORDER_FRAMES

    def _is_over_budget(self) -> bool:
        size = sum(len(capture.message.data) for capture in self.captures)
        return size > self._max_bytes or len(self.captures) > MAX_FRAMES

    def _least_missed(self) -> int:
        """Older images are thinned first, since most boxes are about recent ones."""
        times = [capture.time for capture in self.captures]
        return min(
            range(1, len(times) - 1),
            key=lambda i: (times[i + 1] - times[i - 1]) / (times[-1] - times[i] + 0.2),
            default=0,
        )
