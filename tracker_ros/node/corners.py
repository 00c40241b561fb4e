"""Makes a box from two clicks."""

from __future__ import annotations

import time

from tracker_ros import Box

FORGET_SECONDS = 20.0
"""A stray click must not become a corner of a much later box."""


class Corners:
    def __init__(self) -> None:
        self.first: tuple[float, float] | None = None
        self._clicked_at = 0.0

    def click(self, pixel: tuple[float, float]) -> Box | None:
        """The box, on every second click."""
        first, self.first = self.first, None
        if first and time.monotonic() - self._clicked_at < FORGET_SECONDS:
            return Box.bounding([first, pixel])
        self.first, self._clicked_at = pixel, time.monotonic()
        return None
