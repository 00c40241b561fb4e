"""What `Tracker` and `MultiTracker` have in common: their options, and the loaded models."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box, parse_point
from tracker_ros.longterm.describer import Describer
from tracker_ros.longterm.detections import Detection, parse_detections
from tracker_ros.longterm.models import Models, Signature
from tracker_ros.longterm.redetector import Redetector
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.weights import Weights
from tracker_ros.runtime.backends import open_runtime
from tracker_ros.runtime.base import Runtime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.registry import DEFAULT_TRACKER, TRACKERS

Image = np.ndarray | Frame


def _setting(name: str) -> Any:
    """An attribute that is checked, and that takes effect on the next frame."""

    def store(tracker: LoadedModels, value: Any) -> None:
        tracker.settings = replace(tracker.settings, **{name: value})

    return property(lambda tracker: getattr(tracker.settings, name), store)


class LoadedModels:
    """Use it from one thread at a time.

    Args:
        name: The method.
        backend: `auto`, `tensorrt` or `cpu`.
        model: A model folder to use instead of the shipped one.
        threads: For the CPU back end.
        lost_threshold: The score below which a target counts as lost.
        lost_timeout: Seconds to search before stopping; 0 searches for ever.
        reacquire: Where a lost target is taken up again: `anywhere`, `nearby` or `never`.
        min_detection_score: Weaker detections are ignored.
        redetector: A trained re-detector's folder, to propose places to the search.
        progress: Is told which engine is being built.
    """

    lost_threshold = _setting("lost_threshold")
    lost_timeout = _setting("lost_timeout")
    reacquire = _setting("reacquire")
    min_detection_score = _setting("min_detection_score")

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
        min_detection_score: float = Settings.min_detection_score,
        redetector: Path | str | None = None,
        progress: Callable[[str], object] | None = None,
    ) -> None:
        if not isinstance(name, str) or name not in TRACKERS:
            raise InputError(f"unknown tracker {name!r}; choose from {', '.join(TRACKERS)}")
        self.settings = Settings(lost_threshold, lost_timeout, reacquire, min_detection_score)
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
                Signature.of(own, identity),
                Redetector(trained, load(trained)) if trained else None,
            )
            self._opened = opened.pop_all()
        self._stamp = 0.0
        """Of the last image."""
        self._clear()

    @property
    def backend(self) -> str:
        """`tensorrt` or `cpu`, or `tensorrt+cpu` if only some of the models fell back."""
        return "+".join(dict.fromkeys(runtime.backend for runtime in self.runtimes))

    def box_at(self, image: Image, point: Iterable[float]) -> Box:
        """The box of the thing under the pixel `x, y`. Only trackers that segment can tell."""
        frame = self._frame(image, self._stamp)
        return self.models.tracker.box_at(frame, parse_point(point, frame.bounds))

    def close(self) -> None:
        """Frees the back end now, instead of when the tracker is collected."""
        self._opened.close()

    def _clear(self) -> None:
        """Starts with no target."""

    def _frame(self, image: Image, stamp: float | None) -> Frame:
        """Without a stamp, it follows the last image."""
        stamp = checked_stamp(self._stamp + NOMINAL_PERIOD if stamp is None else stamp)
        return image if isinstance(image, Frame) else Frame.from_array(image, stamp)

    def _detections(self, items: Iterable[Any]) -> list[Detection]:
        return parse_detections(items, self.min_detection_score)


def checked_stamp(stamp: float) -> float:
    if not (isinstance(stamp, Real) and math.isfinite(stamp)):
        raise InputError(f"the stamp must be a finite number of seconds, not {stamp!r:.40}")
    return float(stamp)
