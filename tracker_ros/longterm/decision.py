"""From evidence to tracking, lost or resumed. It sees no pixels, so a log can be replayed."""

from __future__ import annotations

import math
from typing import NamedTuple

from tracker_ros.longterm.association import KNOWN
from tracker_ros.longterm.evidence import Evidence
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.weights import Weights

TRACKLET_SECONDS = 0.4
"""The span of the running mean of a tracklet's evidence."""
SMOOTHING_SECONDS = 0.07
DOUBT_ODDS, DOUBT_SECONDS = 1.2, 0.8
"""What lasting doubt costs in log odds, so that a box cannot stay just above the threshold."""
JOLT, JOLT_ODDS = 0.42, 8.0
"""A fall in similarity beyond this is no change of pose or light, and what its excess costs."""
KNOWN_TWIN = 0.5
"""A candidate that is so surely a neighbour never resumes, however like the target it is."""
HOPELESS = 0.1
"""One frame with less than this share of the threshold is not smoothed over."""


class Phase(NamedTuple):
    is_lost: bool = False
    score: float = 1.0
    """How sure it is that the tracklet is the target."""
    latest: float = 1.0
    """The same before smoothing."""
    mean: Evidence | None = None
    seconds: float = 0.0
    """The tracklet's age."""
    unsure_seconds: float = 0.0


LOST = Phase(True, 0.0, 0.0)
"""With no tracklet yet."""


def decide(
    phase: Phase, evidence: Evidence, seconds: float, weights: Weights, settings: Settings
) -> Phase:
    """The phase after one more observation, `seconds` after the last."""
    age = phase.seconds + seconds if phase.mean else 0.0
    rate = max(1 - math.exp(-seconds / TRACKLET_SECONDS), seconds / (age + seconds))
    pairs = zip(phase.mean or evidence, evidence, strict=True)
    mean = Evidence._make([old + rate * (new - old) for old, new in pairs])
    doubt = DOUBT_ODDS * min(phase.unsure_seconds / DOUBT_SECONDS, 1.0)
    jolt = JOLT_ODDS * max(mean.similarity - evidence.similarity - JOLT, 0.0)
    # A resume ends the strangers' opportunity.
    held = evidence._replace(opportunity=0.0) if phase.is_lost else evidence
    tracking = _score(weights.tracking.odds(held, mean) - doubt - jolt)
    if not phase.is_lost:
        score = tracking + math.exp(-seconds / SMOOTHING_SECONDS) * (phase.score - tracking)
        if tracking < HOPELESS * settings.lost_threshold:
            score = tracking
        unsure = 0.0 if tracking >= settings.sure else phase.unsure_seconds + seconds
        return Phase(score < settings.lost_threshold, score, tracking, mean, age, unsure)
    score = 0.0 if evidence.twin > KNOWN_TWIN else _score(weights.resuming.odds(evidence, mean))
    resumes = (
        age >= settings.confirmation
        and score >= max(settings.resume_threshold, settings.lost_threshold)
        and (is_linked(evidence, settings) or evidence.similarity >= settings.unlinked_similarity)
        # Else it would be lost again at once.
        and tracking >= settings.lost_threshold
    )
    return Phase(not resumes, score, score, mean, age)


def is_linked(evidence: Evidence, settings: Settings) -> bool:
    """Whether a path leads to the box. Else only looks speak for it, as for a twin."""
    return evidence.nearness > settings.linked or evidence.detected > KNOWN


def _score(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)
