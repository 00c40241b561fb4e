"""Recent camera images, so that a box drawn on an older one can be caught up to the present."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tracker_ros.geometry import Box

SECONDS = 2.0
MAX_BYTES = 256 << 20
MAX_FRAMES = 240
NEAREST_FRAME = 0.25
"""Seconds by which a stamp may miss a kept frame, as after thinning."""
STAMP_SLACK = 2.0
"""A stamp that leaps this much further than the steady clock is a clock being set."""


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
        self._max_bytes = max_bytes
        self._last: Capture | None = None
        self._held: dict[str, tuple[int, Capture]] = {}
        self._awaited: dict[str, int] = {}

    @property
    def newest(self) -> Capture | None:
        return self.captures[-1] if self.captures else None

    def add(self, message: Any, bounds: Box, stamp: int, received: float) -> Capture:
        time, number = 0.0, self._last.number + 1 if self._last else 0
        if last := self._last:
            waited, stamped = max(received - last.received, 1e-6), (stamp - last.stamp) / 1e9
            time = last.time + (stamped if 0 < stamped < waited + STAMP_SLACK else waited)
            if stamped < 0:  # A bag has looped, and its stamps will come again.
                self.captures = []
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
        if not self.captures or not self.captures[0].stamp <= stamp <= self.captures[-1].stamp:
            return None
        nearest = min(reversed(self.captures), key=lambda capture: abs(capture.stamp - stamp))
        return nearest if abs(nearest.stamp - stamp) / 1e9 <= NEAREST_FRAME else None

    def after(self, capture: Capture) -> list[Capture]:
        return [later for later in self.captures if later.time > capture.time]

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
