"""Turns a tracker's own score and the memory's opinion into one chance of being right."""

from __future__ import annotations

import math
from typing import NamedTuple

from tracker_ros.trackers.base import Calibration

CEILING = 0.93
"""Even with the best evidence, some boxes and labels disagree on where a target ends."""
DISOWNED, OWNED = 0.28, 0.6
RIVALRY_ONSET = 0.1
HABIT_SECONDS = 1.0
"""How fast the usual score and likeness follow, so that a picture that stays poor becomes usual."""


class Evidence(NamedTuple):
    score: float
    score_drop: float
    """Below the tracker's usual score on this target."""
    likeness: float
    likeness_drop: float
    shortfall: float
    """Below the likeness of a better place close by."""
    rivalry: float
    """How nearly a known look-alike explains the view as well as the target does."""
    jump: float
    """From the expected place, in target sizes."""


class Confidence:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._usual: tuple[float, float] | None = None

    def evidence(
        self, score: float, likeness: float, best_nearby: float, rivalry: float, jump: float
    ) -> Evidence:
        usual_score, usual_likeness = self._usual or (score, likeness)
        return Evidence(
            score,
            max(usual_score - score, 0.0),
            likeness,
            max(usual_likeness - likeness, 0.0),
            max(best_nearby - likeness, 0.0),
            max(rivalry + RIVALRY_ONSET, 0.0),
            min(jump, 1.0),
        )

    def chance(self, evidence: Evidence) -> float:
        """That the box overlaps the target by more than half."""
        weights = self._calibration._asdict()
        trusted = weights.pop("trust") * evidence.score**3
        odds = weights.pop("bias") + sum(w * getattr(evidence, name) for name, w in weights.items())
        # However sure the tracker is, it has drifted if the memory disowns the box.
        owned = (evidence.likeness - evidence.shortfall - DISOWNED) / (OWNED - DISOWNED)
        return min(CEILING / (1 + math.exp(-odds)), max(owned, trusted))

    def accustom(self, evidence: Evidence, seconds: float) -> None:
        rate = 1 - math.exp(-min(seconds, HABIT_SECONDS / 4) / HABIT_SECONDS)
        score, likeness = self._usual or (evidence.score, evidence.likeness)
        self._usual = (
            score + rate * (evidence.score - score),
            likeness + rate * (evidence.likeness - likeness),
        )
