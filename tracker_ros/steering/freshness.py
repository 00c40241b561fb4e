"""How long a follower may act on a message, judged by its stamp."""

from __future__ import annotations

from tracker_ros.errors import InputError
from tracker_ros.steering.backlog import NEW_LAP_NANOSECONDS

LATENCY = 0.3
"""Seconds from exposure to the follower that do not count as age."""
CALENDAR = 10**18
"""A stamp before this, in 2001, counts from a boot or the start of a simulation."""
DRIFT = 1e-3
"""The share by which a camera's own clock may run slow."""


class Freshness:
    """For one topic. Stamps and `now` are in nanoseconds."""

    def __init__(self) -> None:
        self._least_delay: int | None = None
        self._newest = 0

    def seconds_left(self, stamp: int, now: int, timeout: float) -> float:
        """At most `timeout`. With none left, it raises an `InputError` that says why."""
        if not stamp:
            return timeout
        is_comparable = not stamp < CALENDAR <= now
        age = (now - stamp if is_comparable else self._extra_delay(stamp, now)) / 1e9
        if abs(age) >= timeout + LATENCY:
            raise InputError(
                f"it is stamped {abs(age):.0f} s {'ago' if age > 0 else 'ahead'}; "
                "if it is not late, check use_sim_time and that the machines' clocks agree"
            )
        return min(timeout, timeout + LATENCY - age)

    def _extra_delay(self, stamp: int, now: int) -> int:
        """Of a camera's own clock, all that shows is whether messages are falling behind."""
        step, self._newest = stamp - self._newest, stamp
        if self._least_delay is None or step < -NEW_LAP_NANOSECONDS:
            self._least_delay = now - stamp
            raise InputError("it is the first by a clock of the camera's own")
        self._least_delay = min(self._least_delay + round(DRIFT * step), now - stamp)
        return now - stamp - self._least_delay
