"""Suggests where in a large tile a lost target may be. The identity model judges each place."""

from __future__ import annotations

from collections import deque
from typing import Protocol

import cv2
import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box

VIEW_SECONDS = 1.0


class Matcher(Protocol):
    tile_span: float
    """In target sizes."""
    most_views: int

    def describe(self, frame: Frame, box: Box) -> np.ndarray: ...

    def scan(self, frame: Frame, like: Box, views: list[np.ndarray]) -> list[Box]:
        """The best places in the tile round `like`."""


class TemplateMatcher:
    """Compares a few pixels. It is crude, but its tile is 20 times the identity model's."""

    PIXELS, RIM, PLACES = 8, 1, 2
    """A target's side, how much of each end is left out as background, and places to give."""
    tile_span, most_views = 28.0, 3

    def describe(self, frame: Frame, box: Box) -> np.ndarray:
        return frame.crop(box, self.PIXELS)[self.RIM : -self.RIM, self.RIM : -self.RIM]

    def scan(self, frame: Frame, like: Box, views: list[np.ndarray]) -> list[Box]:
        window, side = like.grown(self.tile_span), round(self.tile_span * self.PIXELS)
        errors = cv2.matchTemplate(frame.crop(window, side), views[-1], cv2.TM_SQDIFF)
        places = []
        for _ in range(self.PLACES):
            x, y = cv2.minMaxLoc(errors)[2]
            place = Box(x - self.RIM, y - self.RIM, self.PIXELS, self.PIXELS)
            places.append(place.from_crop(window, side))
            cv2.circle(errors, (x, y), 2 * self.PIXELS, (np.inf,), cv2.FILLED)
        return places


class Proposer:
    """One target's views for a matcher."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self._first: list[np.ndarray] = []
        self._later: deque[tuple[float, np.ndarray]] = deque(maxlen=matcher.most_views - 1)
        self._next_view = self._sure_until = 0.0

    @property
    def has_views(self) -> bool:
        """A target that was loaded has none until it is found."""
        return bool(self._first)

    def learn(self, frame: Frame, box: Box, sure_until: float) -> None:
        self._sure_until = sure_until
        if frame.stamp >= self._next_view:
            view, self._next_view = self.matcher.describe(frame, box), frame.stamp + VIEW_SECONDS
            if self._first:
                self._later.append((frame.stamp, view))
            else:
                self._first = [view]

    def propose(self, frame: Frame, like: Box) -> list[Box]:
        views = self._first + [view for stamp, view in self._later if stamp <= self._sure_until]
        return self.matcher.scan(frame, like, views)
