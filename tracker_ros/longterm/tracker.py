"""The tracker that users hold: any short-term method, with lost and found on top."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import target_box
from tracker_ros.longterm.judge import DEFAULT_LOST_THRESHOLD, Judge
from tracker_ros.longterm.redetector import Redetector
from tracker_ros.longterm.track import Result, Track
from tracker_ros.runtime.backends import open_runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.registry import DEFAULT_TRACKER, TRACKERS

DEFAULT_LOST_TIMEOUT = 60.0


class Tracker:
    """Follows one object. Use it from one thread at a time.

    Args:
        name: The method.
        backend: `auto`, `tensorrt` or `cpu`.
        model: A model folder to use instead of the shipped one.
        threads: For the CPU back end.
        lost_threshold: The score below which the target counts as lost.
        lost_timeout: Seconds to search before stopping; 0 searches for ever.
        progress: Is told which engine is being built.
    """

    def __init__(
        self,
        name: str = DEFAULT_TRACKER,
        *,
        backend: str = "auto",
        model: Path | str | None = None,
        threads: int = 1,
        lost_threshold: float = DEFAULT_LOST_THRESHOLD,
        lost_timeout: float = DEFAULT_LOST_TIMEOUT,
        progress: Callable[[str], object] | None = None,
    ) -> None:
        if name not in TRACKERS:
            raise InputError(f"unknown tracker {name!r}; choose from {', '.join(TRACKERS)}")
        self._judge = Judge(lost_threshold)
        self.lost_timeout = lost_timeout
        own, shared = Model.load(name, model), Model.load("redetector")
        with ExitStack() as opened:
            first = opened.enter_context(closing(open_runtime(own, backend, threads, progress)))
            self.backend = first.backend
            backend = "cpu" if self.backend == "cpu" else backend
            second = opened.enter_context(closing(open_runtime(shared, backend, threads, progress)))
            self._tracker = TRACKERS[name](own, first)
            self._redetector = Redetector(shared, second, self._tracker.small_tiles)
            self.runtimes, self._opened = (first, second), opened.pop_all()
        self._track: Track | None = None
        self._stamp: float | None = None

    @property
    def lost_threshold(self) -> float:
        return self._judge.threshold

    @lost_threshold.setter
    def lost_threshold(self, value: float) -> None:
        self._judge.threshold = value

    @property
    def lost_timeout(self) -> float:
        return self._lost_timeout

    @lost_timeout.setter
    def lost_timeout(self, seconds: float) -> None:
        if not seconds >= 0:
            raise InputError(f"lost_timeout must be 0 or more seconds, not {seconds}")
        self._lost_timeout = seconds

    @property
    def state(self) -> str:
        """`idle`, `tracking` or `lost`."""
        if self._track is None:
            return "idle"
        return "tracking" if self._judge.lost_since is None else "lost"

    def init(
        self, image: np.ndarray | Frame, box: Iterable[float], stamp: float | None = None
    ) -> Result:
        """Starts on `x, y, w, h`. A box that is refused leaves the current target alone."""
        frame = _frame(image, 0.0 if stamp is None else stamp)
        clipped = target_box(box, frame.bounds)
        self._track = Track(self._tracker, self._redetector, self._judge, frame, clipped)
        self._stamp = frame.stamp
        mask = self._track.state.first_mask
        return Result(clipped, 1.0, "initialized", mask=mask.render(frame.bounds) if mask else None)

    def update(self, image: np.ndarray | Frame, stamp: float | None = None) -> Result:
        """Follows the target into the next BGR image, taken at `stamp` seconds or 1/30 s later."""
        if self._stamp is None:
            raise InputError("there is no target yet: call init before update")
        frame = _frame(image, self._stamp + NOMINAL_PERIOD if stamp is None else stamp)
        self._stamp = frame.stamp
        if self._track is None:
            return Result(None, 0.0)
        result = self._track.step(frame)
        if result.box is None and 0 < self.lost_timeout <= self._track.seconds_searched:
            self.stop()
            reason = f"the target was not found within {self.lost_timeout:g} s"
            return result._replace(event="stopped", reason=reason)
        return result

    def lose(self, reason: str) -> Result:
        """Declares the target lost, as when the camera fails. Later frames are searched for it."""
        return Result(None, 0.0) if self._track is None else self._track.lose(reason)

    def stop(self) -> None:
        """Drops the target."""
        self._track = None

    def close(self) -> None:
        """Frees the back end now, instead of when the tracker is collected."""
        self._opened.close()


def _frame(image: np.ndarray | Frame, stamp: float) -> Frame:
    if not math.isfinite(stamp):
        raise InputError(f"the stamp must be a finite number of seconds, not {stamp}")
    return image if isinstance(image, Frame) else Frame.from_array(image, stamp)
