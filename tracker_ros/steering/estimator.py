"""One target's bearing, turn rate, point and motion, each given as soon as its inputs are there."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box
from tracker_ros.pipeline.history import Capture
from tracker_ros.steering.backlog import Backlog, NotYetError
from tracker_ros.steering.filters import Motion, PositionFilter, RangeGate, TurnRate
from tracker_ros.steering.locator import Locator
from tracker_ros.steering.tally import Summary, Tally
from tracker_ros.steering.transforms import Transform, frame_name

OUTPUTS = ("bearing", "bearing_rate", "point", "odometry")


class Bearing(NamedTuple):
    capture: Capture
    ray: np.ndarray


class BearingRate(NamedTuple):
    capture: Capture
    rate: np.ndarray


class Place(NamedTuple):
    capture: Capture
    point: np.ndarray | None
    """In the optical frame; None if the image gives none."""


class Estimate(NamedTuple):
    capture: Capture
    frame: str
    motion: Motion
    facing: tuple[float, float, float, float] | None
    """A quaternion that is level and faces away from the camera; None while coasting."""


Output = Bearing | BearingRate | Place | Estimate


class Estimator:
    """Make a new one for each target. Call `advance` whenever anything has arrived.

    Args:
        fixed_frame: Empty for the image's.
        settings: `coast_time`, read anew at each use.
    """

    def __init__(
        self,
        locator: Locator,
        fixed_frame: str,
        settings: Mapping[str, Any],
        emit: Callable[[Output], None],
    ) -> None:
        self._locator, self._fixed_frame = locator, frame_name(fixed_frame)
        self._settings, self._emit = settings, emit
        self._turn, self._gate, self._filter = TurnRate(), RangeGate(), PositionFilter()
        self._tallies = {name: Tally() for name in OUTPUTS}
        self._backlogs = {name: Backlog() for name in OUTPUTS}
        self._time = -math.inf

    def observe(self, capture: Capture, box: Box | None) -> None:
        """Takes the target's box in an image, or that it has none there."""
        is_new, self._time = capture.time > self._time, max(capture.time, self._time)
        if box is None:
            self._turn = TurnRate()
        if not is_new:
            return
        # It may wait 2 s for depth, and that much of a 4K camera's pixels is 1.5 GB.
        capture = replace(capture, message=SimpleNamespace(header=capture.message.header))
        if box:
            with self._tallied("bearing", "bearing_rate"):
                ray = self._locator.ray(box, capture)
                self._give("bearing", Bearing(capture, ray))
                job = partial(self._rate, capture, ray, self._turn)
                self._backlogs["bearing_rate"].add(capture, job)
        self._backlogs["point"].add(capture, partial(self._place, capture, box))

    def advance(self, now: float) -> None:
        for backlog in self._backlogs.values():
            backlog.advance(now)

    def summaries(self) -> dict[str, Summary]:
        """Of each output, since the last call."""
        waits = {name: backlog.waiting_for for name, backlog in self._backlogs.items()}
        waits["odometry"] = waits["odometry"] or waits["point"]
        return {name: tally.take(waits[name]) for name, tally in self._tallies.items()}

    def _rate(self, capture: Capture, ray: np.ndarray, turn: TurnRate, may_wait: bool) -> None:
        with self._tallied("bearing_rate", may_wait=may_wait):
            rotation = self._camera(capture).rotation
            rate = turn.update(capture.time, rotation @ ray)
            if rate is not None:
                self._give("bearing_rate", BearingRate(capture, rate @ rotation))

    def _place(self, capture: Capture, box: Box | None, may_wait: bool) -> None:
        point = None
        if box:
            with self._tallied("point", "odometry", may_wait=may_wait):
                measured = self._locator.point(box, capture, may_wait)
                self._gate.check(capture.time, float(np.linalg.norm(measured)))
                self._tallies["point"].give()
                point = measured
        self._emit(Place(capture, point))
        self._backlogs["odometry"].add(capture, partial(self._move, capture, point))

    def _move(self, capture: Capture, point: np.ndarray | None, may_wait: bool) -> None:
        image_frame = capture.message.header.frame_id
        frame = self._fixed_frame or image_frame
        if point is not None:
            with self._tallied("odometry", may_wait=may_wait):
                camera = self._camera(capture)
                motion = self._filter.update(capture.time, camera.apply(point), camera.translation)
                is_optical = frame_name(frame) == frame_name(image_frame)
                facing = _facing(motion.position - camera.translation, is_optical)
                self._give("odometry", Estimate(capture, frame, motion, facing))
        elif capture.time - self._filter.measured_at <= self._settings["coast_time"]:
            self._emit(Estimate(capture, frame, self._filter.predict(capture.time), None))

    def _camera(self, capture: Capture) -> Transform:
        frame = capture.message.header.frame_id
        return self._locator.transforms.find(self._fixed_frame or frame, frame, capture.stamp)

    def _give(self, name: str, output: Output) -> None:
        self._tallies[name].give()
        self._emit(output)

    @contextmanager
    def _tallied(self, *names: str, may_wait: bool = False) -> Iterator[None]:
        """An `InputError` inside is why these outputs are missing."""
        try:
            yield
        except InputError as error:
            if may_wait and isinstance(error, NotYetError):
                raise
            for name in names:
                self._tallies[name].miss(str(error))


def _facing(offset: np.ndarray, is_optical: bool) -> tuple[float, float, float, float]:
    """Up is z in a fixed frame, and -y in an optical one."""
    x, y, z = offset
    yaw = math.atan2(z if is_optical else y, x)
    sin, cos = math.sin(yaw / 2), math.cos(yaw / 2)
    if is_optical:  # The same yaw, and then a quarter turn about x.
        sin, cos = sin / math.sqrt(2), cos / math.sqrt(2)
        return cos, -sin, sin, cos
    return 0.0, 0.0, sin, cos
