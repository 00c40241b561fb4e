"""The tracker that users hold: any short-term method, with lost and found on top."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import target_box
from tracker_ros.longterm.describer import Describer
from tracker_ros.longterm.judge import Supervisor
from tracker_ros.longterm.redetector import Redetector
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.timeline import Timeline
from tracker_ros.longterm.track import Models, Result, Track
from tracker_ros.longterm.weights import Weights
from tracker_ros.runtime.backends import open_runtime
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.registry import DEFAULT_TRACKER, TRACKERS


def _setting(name: str) -> Any:
    """An attribute that is checked, and that takes effect on the next frame."""

    def store(tracker: Tracker, value: Any) -> None:
        tracker.settings = replace(tracker.settings, **{name: value})

    return property(lambda tracker: getattr(tracker.settings, name), store)


class Tracker:
    """Follows one object. Use it from one thread at a time.

    Args:
        name: The method.
        backend: `auto`, `tensorrt` or `cpu`.
        model: A model folder to use instead of the shipped one.
        threads: For the CPU back end.
        lost_threshold: The score below which the target counts as lost.
        lost_timeout: Seconds to search before stopping; 0 searches for ever.
        reacquire: Where a lost target is taken up again: `anywhere`, `nearby` or `never`.
        redetector: A trained re-detector's folder, to propose places to the search.
        progress: Is told which engine is being built.
    """

    lost_threshold = _setting("lost_threshold")
    lost_timeout = _setting("lost_timeout")
    reacquire = _setting("reacquire")

    def __init__(
        self,
        name: str = DEFAULT_TRACKER,
        *,
        backend: str = "auto",
        model: Path | str | None = None,
        threads: int = 1,
        lost_threshold: float = Settings.lost_threshold,
        lost_timeout: float = Settings.lost_timeout,
        reacquire: str = Settings.reacquire,
        redetector: Path | str | None = None,
        progress: Callable[[str], object] | None = None,
    ) -> None:
        if name not in TRACKERS:
            raise InputError(f"unknown tracker {name!r}; choose from {', '.join(TRACKERS)}")
        self.settings = Settings(lost_threshold, lost_timeout, reacquire)
        own, identity = Model.load(name, model), Model.load("identity")
        trained = Model.load("redetector", redetector) if redetector else None
        weights = Weights.of(own)
        self.runtimes: list[Runtime] = []
        with ExitStack() as opened:

            def load(model: Model) -> Runtime:
                # What kept the first model off the GPU need not be found, and logged, again.
                chosen = "cpu" if self.backend == "cpu" else backend
                self.runtimes.append(open_runtime(model, chosen, threads, progress))
                return opened.enter_context(closing(self.runtimes[-1]))

            self.models = Models(
                TRACKERS[name](own, load(own)),
                Describer(identity, load(identity)),
                weights,
                Redetector(trained, load(trained)) if trained else None,
            )
            self._opened = opened.pop_all()
        self.supervisor: Supervisor | None = None
        """For `calibrate`, which knows the right answers."""
        self._track: Track | None = None
        self._timeline: Timeline | None = None

    @property
    def backend(self) -> str:
        """`tensorrt` or `cpu`, or `tensorrt+cpu` if only some of the models fell back."""
        return "+".join(dict.fromkeys(runtime.backend for runtime in self.runtimes))

    @property
    def state(self) -> str:
        """`idle`, `tracking` or `lost`."""
        if self._track is None:
            return "idle"
        return "lost" if self._track.is_lost else "tracking"

    def init(
        self, image: np.ndarray | Frame, box: Iterable[float], stamp: float | None = None
    ) -> Result:
        """Starts on `x, y, w, h`. A box that is refused leaves the current target alone."""
        frame = _frame(image, 0.0 if stamp is None else stamp)
        clipped = target_box(box, frame.bounds)
        self._track = Track(self.models, self.settings, frame.at(0.0), clipped)
        self._timeline = Timeline(frame)
        return self._track.first_result

    def update(self, image: np.ndarray | Frame, stamp: float | None = None) -> Result:
        """Follows the target into the next BGR image, taken at `stamp` seconds or 1/30 s later."""
        if self._timeline is None:
            raise InputError("there is no target yet: call init before update")
        frame = _frame(image, self._timeline.stamp + NOMINAL_PERIOD if stamp is None else stamp)
        if self._track is None:
            return Result(None, 0.0)
        result = self._track.step(self._timeline.advance(frame), self.settings, self.supervisor)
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
