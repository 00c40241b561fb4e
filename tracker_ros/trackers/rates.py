"""Rates are stated for one nominal frame, and are applied over seconds."""

from __future__ import annotations

from tracker_ros.frame import NOMINAL_PERIOD

LONGEST_UPDATE = 4 * NOMINAL_PERIOD
"""After a gap, one view must not displace all that was learned."""


def compounded(rate: float, seconds: float) -> float:
    """The share of a difference that is closed in `seconds`, if each frame closes `rate` of it."""
    frames = max(seconds / NOMINAL_PERIOD, 0.0)
    return rate if frames == 1 else float(1 - max(1 - rate, 0.0) ** frames)


def learning_rate(rate: float, seconds: float) -> float:
    """The weight of an update that comes `seconds` after the last."""
    return compounded(rate, min(seconds, LONGEST_UPDATE))
