"""A target's range, velocity and turn rate over time. Times are in seconds and increase."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tracker_ros.errors import InputError


class _Trend:
    """The straight line through the latest values."""

    def __init__(self, seconds: float) -> None:
        self.times: list[float] = []
        self._values: list[np.ndarray | float] = []
        self._seconds = seconds

    def add(self, time: float, value: np.ndarray | float) -> None:
        self.times.append(time)
        self._values.append(value)
        while len(self.times) > 2 and time - self.times[0] > self._seconds:
            del self.times[0], self._values[0]

    def slope(self, damping: float = 1e-9) -> np.ndarray:
        """`damping`, in squared seconds, holds back a slope that rests on too short a time."""
        times = np.subtract(self.times, np.mean(self.times))
        return np.asarray(times @ np.array(self._values) / (times @ times + damping))

    def at(self, time: float, damping: float) -> np.ndarray:
        ahead = time - np.mean(self.times)
        return np.asarray(np.mean(np.array(self._values), 0) + ahead * self.slope(damping))


class TurnRate:
    """The angular velocity of a line of sight."""

    SECONDS = 0.25

    def __init__(self) -> None:
        self._rays = _Trend(self.SECONDS)

    def update(self, time: float, ray: np.ndarray) -> np.ndarray | None:
        """In rad/s about the axes that the unit `ray` is given in. None for the first."""
        self._rays.add(time, ray)
        return np.cross(ray, self._rays.slope()) if len(self._rays.times) > 1 else None


class _Surface:
    """Ranges that belong together."""

    SECONDS = 0.5
    SPEED = 2.0
    """How fast, in m/s, a range may leave its trend while it is not measured."""

    def __init__(self, time: float, metres: float) -> None:
        self.first = self.last = time
        self._ranges = _Trend(self.SECONDS)
        self._ranges.add(time, metres)

    def take(self, time: float, metres: float, hidden_since: float) -> bool:
        expected = float(self._ranges.at(min(time, self.last + self.SECONDS), damping=1e-3))
        # What hides a target is nearer than it, and must not pass just by staying there.
        unseen = (hidden_since if metres < expected else time) - self.last
        if abs(metres - expected) > 0.2 + 0.08 * expected + self.SPEED * unseen:
            return False
        self.last = time
        self._ranges.add(time, metres)
        return True


class RangeGate:
    """Refuses a range that the target cannot have reached: an occluder's, or the background's.

    The range that it believes may be the wrong one, so another that lasts as long takes over.
    """

    TAKEOVER_SECONDS = 0.3, 2.0

    def __init__(self) -> None:
        self._target: _Surface | None = None
        self._rival: _Surface | None = None
        self._refused_at = 0.0

    def check(self, time: float, metres: float) -> None:
        target, rival = self._target, self._rival
        if target is None:
            self._target = _Surface(time, metres)
            return
        if rival is None or time - rival.last > self.TAKEOVER_SECONDS[1]:
            rival, self._refused_at = None, time
        if not target.take(time, metres, self._refused_at):
            if not (rival and rival.take(time, metres, time)):
                rival = self._rival = _Surface(time, metres)
            if time - rival.first < np.clip(target.last - target.first, *self.TAKEOVER_SECONDS):
                raise InputError(
                    "the range has jumped: the depth is of something before or behind the target"
                )
            self._target = rival
        self._rival = None


class Motion(NamedTuple):
    position: np.ndarray
    velocity: np.ndarray
    covariance: np.ndarray
    """6x6, of position and then velocity."""


class PositionFilter:
    """A Kalman filter with constant velocity."""

    ACCELERATION = 0.2
    """The density of its white noise, in m²/s³."""
    FIRST_SPEED = 3.0
    """The standard deviation of a velocity that has not been measured, in m/s."""
    RESTART = 50.0
    """A squared Mahalanobis distance that no motion explains, as when a map frame jumps."""

    def __init__(self) -> None:
        self.measured_at = -np.inf
        self._motion: Motion | None = None

    def predict(self, time: float) -> Motion:
        """It needs one `update` first."""
        assert self._motion
        (position, velocity, covariance), dt = self._motion, time - self.measured_at
        step = np.kron([[1, dt], [0, 1]], np.eye(3))
        noise = np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], self.ACCELERATION * np.eye(3))
        return Motion(position + dt * velocity, velocity, step @ covariance @ step.T + noise)

    def update(self, time: float, point: np.ndarray, camera: np.ndarray) -> Motion:
        noise = _measurement_noise(point - camera)
        covariance = np.diag(np.full(6, self.FIRST_SPEED**2))
        covariance[:3, :3] = noise
        motion = Motion(point, np.zeros(3), covariance)
        if self._motion:
            position, velocity, prior = self.predict(time)
            error, weight = point - position, np.linalg.inv(prior[:3, :3] + noise)
            if error @ weight @ error < self.RESTART:
                gain = prior[:, :3] @ weight
                change, after = gain @ error, prior - gain @ prior[:3]
                motion = Motion(position + change[:3], velocity + change[3:], (after + after.T) / 2)
        self._motion, self.measured_at = motion, time
        return motion


def _measurement_noise(offset: np.ndarray) -> np.ndarray:
    """A box's error grows with the range, and a stereo camera's with its square."""
    metres = np.linalg.norm(offset)
    along = np.outer(offset, offset) / metres**2
    range_error = 0.02 + min(0.005 * metres, 0.05) * metres
    return np.asarray(range_error**2 * along + (0.02 + 0.005 * metres) ** 2 * (np.eye(3) - along))
