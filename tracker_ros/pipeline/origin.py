"""Which image a box, a point or a detector's message is about."""

from __future__ import annotations

from typing import NamedTuple

from tracker_ros.errors import InputError
from tracker_ros.pipeline.history import Capture, History

WAIT_SECONDS = 1.0
LATE_STAMP = 0.1
"""After the wait, a stamp this many seconds past the newest frame still means that frame."""


class Origin(NamedTuple):
    stamp: int
    """In nanoseconds; 0 means the newest frame."""
    received: float
    frame_id: str = ""

    def find(self, history: History, now: float) -> Capture | None:
        """None while the image may still come; `InputError` once it cannot."""
        newest = history.newest
        if newest and self.frame_id:
            self._check_camera(newest.message.header.frame_id)
        capture = history.find(self.stamp) if self.stamp else newest
        if capture or not self.stamp:
            return capture
        stamp = f"{self.stamp / 1e9:.3f}"
        if newest and self.stamp < newest.stamp:
            raise InputError(
                f"the frame at {stamp} s is no longer kept; a zero stamp means the newest"
            )
        if now - self.received < WAIT_SECONDS:
            return None
        if newest and newest.stamp and (self.stamp - newest.stamp) / 1e9 <= LATE_STAMP:
            return newest
        raise InputError(f"no frame with the stamp {stamp} s came; a zero stamp means the newest")

    def _check_camera(self, camera: str) -> None:
        if camera and camera.lstrip("/") != self.frame_id.lstrip("/"):
            raise InputError(
                f"the frame_id {self.frame_id!r:.60} is not the camera's, {camera!r:.60}; "
                "give the image's header, or no frame_id"
            )
