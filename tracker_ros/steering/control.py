"""The follower's control law. Times are steady seconds, and vectors are in the optical frame."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

FIRST_STEP = 0.03
"""Seconds of acceleration in the first command after a stop."""
OBSERVER_SECONDS = 0.8
"""How slowly the target's speed is inferred from the follower's own commands."""


class Command(NamedTuple):
    """Forwards in m/s, and to the left and downwards in rad/s."""

    speed: float = 0.0
    turn: float = 0.0
    tilt: float = 0.0


class _Reading(NamedTuple):
    value: Any = None
    until: float = -math.inf

    def at(self, now: float) -> Any:
        return self.value if now <= self.until else None


class Controller:
    """Each input comes with the time until which it holds.

    Args:
        settings: The follower's parameters, read anew at each use.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self.reset()

    def reset(self) -> None:
        """Forgets the target, and takes it that the robot stands."""
        self._ray = self._rate = self._range = self._receding = _Reading()
        self._speed = self._target_speed = 0.0
        self._commanded_at: float | None = None

    def see_bearing(self, ray: Sequence[float], until: float) -> None:
        self._ray = _Reading(ray, until)

    def see_rate(self, rate: Sequence[float], until: float) -> None:
        """The line of sight's angular velocity, which must not include the camera's own."""
        self._rate = _Reading(rate, until)

    def see_point(self, point: Sequence[float], until: float) -> None:
        self._range = _Reading(math.hypot(point[0], point[2]), until)

    def see_speed(self, receding: float, is_relative: bool, until: float) -> None:
        """The target's speed away from the camera: over the ground, or relative to the robot."""
        self._receding = _Reading((receding, is_relative), until)

    def is_outdated(self, now: float) -> bool:
        """Whether the last command rests on something that no longer holds."""
        return self._ray.at(now) is None or (self._speed > 0 and self._range.at(now) is None)

    def command(self, now: float, robot_time: float) -> Command | None:
        """None without a bearing. `robot_time` is in seconds, which a simulator may slow down."""
        if (ray := self._ray.at(now)) is None:
            self.reset()
            return None
        # The optical frame has x right and y down; a robot turns left about z and down about y.
        (x, y, z), (about_x, about_y, _) = ray, self._rate.at(now) or (0.0, 0.0, 0.0)
        left, down = math.atan2(-x, z), math.atan2(y, math.hypot(x, z))
        tilt = self._turn(down, -about_x) if self._settings["tilt"] else 0.0
        return Command(self._drive(now, robot_time, left), self._turn(left, -about_y), tilt)

    def _turn(self, angle: float, rate: float) -> float:
        settings = self._settings
        wanted = settings["gain"] * angle + settings["feed_forward"] * rate
        return _clamp(wanted, -settings["max_rate"], settings["max_rate"])

    def _drive(self, now: float, robot_time: float, angle: float) -> float:
        settings, metres = self._settings, self._range.at(now)
        seconds = FIRST_STEP if self._commanded_at is None else robot_time - self._commanded_at
        seconds, self._commanded_at = _clamp(seconds, 0, settings["timeout"]), robot_time
        if not settings["distance"] or metres is None:
            self._speed = self._target_speed = 0.0
            return 0.0
        self._follow_target_speed(now, seconds, angle)
        gap, acceleration = metres - settings["distance"], settings["max_acceleration"]
        # No faster than half the braking can undo; the other half is for the delay.
        closing = min(settings["distance_gain"] * gap, math.sqrt(acceleration * abs(gap)))
        wanted = max(self._target_speed + closing, 0.0) * max(math.cos(angle), 0.0)
        change = acceleration * seconds
        speed = _clamp(wanted, self._speed - change, self._speed + change)
        self._speed = min(speed, settings["max_speed"])
        return self._speed

    def _follow_target_speed(self, now: float, seconds: float, angle: float) -> None:
        receding, is_relative = self._receding.at(now) or (0.0, False)
        if not is_relative:
            self._target_speed = receding
            return
        # The base obeys late, so taking its command for its speed at once would feed back.
        error = receding + self._speed * math.cos(angle) - self._target_speed
        self._target_speed += error * min(seconds / OBSERVER_SECONDS, 1.0)


def _clamp(value: float, low: float, high: float) -> float:
    return float(min(max(value, low), high))
