"""The tracker that users hold: any short-term method, with lost and found on top."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tracker_ros.errors import InputError
from tracker_ros.geometry import parse_box, target_box
from tracker_ros.longterm.judge import Supervisor
from tracker_ros.longterm.loaded import Image, LoadedModels, checked_stamp
from tracker_ros.longterm.result import Result
from tracker_ros.longterm.saving import load_target, save_target
from tracker_ros.longterm.track import Track


class Tracker(LoadedModels):
    """Follows one object. `LoadedModels` describes the options."""

    supervisor: Supervisor | None = None
    """For `calibrate`, which knows the right answers."""

    def _clear(self) -> None:
        self._track: Track | None = None
        self._has_started = False

    @property
    def state(self) -> str:
        """`idle`, `tracking` or `lost`."""
        return self._track.state if self._track else "idle"

    def init(self, image: Image, box: Iterable[float], stamp: float | None = None) -> Result:
        """Starts on `x, y, w, h`. A box that is refused leaves the current target alone."""
        frame = self._frame(image, 0.0 if stamp is None else stamp)
        track = Track.started(self.models, self.settings, frame, target_box(box, frame.bounds))
        self._track, self._stamp, self._has_started = track, frame.stamp, True
        return track.result

    def update(
        self, image: Image, stamp: float | None = None, detections: Iterable[Any] | None = None
    ) -> Result:
        """Follows the target into the next BGR image, taken at `stamp` seconds or 1/30 s later.

        `detections` are a detector's for this image; None means that none ran on it.
        """
        if not self._has_started:
            raise InputError("there is no target yet: call init before update")
        frame = self._frame(image, stamp)
        if detections is not None:
            self.detect(detections, frame.stamp)
        if self._track is None:
            return Result(None, 0.0)
        self._stamp = frame.stamp
        result = self._track.update(frame, self.settings, supervisor=self.supervisor)
        if result.event == "stopped":
            self.stop()
        return result

    def detect(self, detections: Iterable[Any], stamp: float) -> None:
        """Takes the detections of an earlier image. They count from the next `update` on."""
        parsed, stamp = self._detections(detections), checked_stamp(stamp)
        if self._track:
            self._track.association.offer(stamp, parsed)

    def correct(self, box: Iterable[float], stamp: float | None = None) -> bool:
        """Mends the box on the last image, or at `stamp`. False if it is on something else."""
        box, stamp = parse_box(box), checked_stamp(self._stamp if stamp is None else stamp)
        return self._track is not None and self._track.correct(box, stamp)

    def save(self, path: Path | str) -> None:
        """Writes what is known of the target."""
        if self._track is None:
            raise InputError("there is no target to save")
        save_target(Path(path), self._track, self.models)

    def load(self, path: Path | str) -> None:
        """Takes up a saved target. It is lost, and `update` searches for it."""
        self._track, self._has_started = load_target(Path(path), self.models, self.settings), True

    def lose(self, reason: str) -> Result:
        """Declares the target lost, as when the camera fails. Later frames are searched for it."""
        return self._track.lose(reason) if self._track else Result(None, 0.0)

    def stop(self) -> None:
        """Drops the target."""
        self._track = None
