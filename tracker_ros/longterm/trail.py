"""Where a target was on recent frames, for detections and corrections that come late."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from tracker_ros.geometry import Box
from tracker_ros.longterm.detections import LATEST_SECONDS

NEAR_SECONDS = 0.25
"""A stamp so far outside the trail still means its end: a detector may see frames that we skip."""


class Moment(NamedTuple):
    stamp: float
    """The caller's."""
    now: float
    """The timeline's."""
    camera: complex
    box: Box | None
    is_sure: bool


class Trail:
    def __init__(self) -> None:
        self._moments: deque[Moment] = deque()

    def add(self, moment: Moment) -> None:
        self._moments.append(moment)
        while self._moments[0].now < moment.now - LATEST_SECONDS - NEAR_SECONDS:
            self._moments.popleft()

    def clear(self) -> None:
        self._moments.clear()

    def at(self, stamp: float, present: Moment | None = None) -> Moment | None:
        """The nearest in time and, of equals, the newest."""
        moments = [*([present] if present else []), *reversed(self._moments)]
        stamps = [moment.stamp for moment in moments]
        if not (moments and min(stamps) - NEAR_SECONDS <= stamp <= max(stamps) + NEAR_SECONDS):
            return None
        return min(moments, key=lambda moment: abs(moment.stamp - stamp))

    def mend(self, since: Moment, old: Box, new: Box) -> None:
        """Later boxes had the same error, and the next correction must not count it again."""
        self._moments = deque(
            moment._replace(box=moment.box.changed_like(old, new))
            if moment.box and moment.now >= since.now
            else moment
            for moment in self._moments
        )
