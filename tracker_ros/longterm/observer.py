"""Looks for the target with the short-term tracker, and has the memory judge what it finds."""

from __future__ import annotations

from typing import NamedTuple

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.confidence import Confidence, Evidence
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.redetector import Redetector, Sighting
from tracker_ros.trackers.base import Candidate, ShortTermTracker, TrackerState

MOST_RIVALRY = -0.03
KNOWN_ABOVE = 0.68
"""Below this, a view is not much like any known object, the target or another."""
STEADY_CHANCE, STEADY_SCORE, STEADY_JUMP = 0.55, 0.85, 0.2
POOR_CHANCE, SURE_CHANCE = 0.3, 0.8
STEADY_SECONDS, SURE_SECONDS = 0.12, 0.22
"""How long a verdict stands."""
CLOSE_CALL = 0.8
"""A runner-up with this share of the best score gets the memory's opinion too."""
LOOK_ALIKE_ABOVE = 0.45
TWIN_ABOVE = 0.78
CLEARLY_BETTER = 0.15
# What recognition asks, where no motion links a candidate to the target.
LEAST_LIKENESS = 0.71
MOST_LIKENESS_DROP = 0.15
MOST_SCORE_DROP = 0.2


class Look(NamedTuple):
    candidate: Candidate
    sighting: Sighting
    rivalry: float
    evidence: Evidence
    chance: float

    @property
    def box(self) -> Box:
        return self.candidate.box

    @property
    def is_rival(self) -> bool:
        """Whether something else that was seen beside the target explains it as well."""
        return self.rivalry > MOST_RIVALRY and self.sighting.likeness + self.rivalry > KNOWN_ABOVE


class Observer:
    def __init__(
        self,
        tracker: ShortTermTracker,
        state: TrackerState,
        redetector: Redetector,
        frame: Frame,
        box: Box,
    ) -> None:
        self.memory = Memory(redetector.describe(frame, box))
        self._tracker, self._state, self._redetector = tracker, state, redetector
        self._confidence = Confidence(tracker.calibration)
        self._surveys = 0
        self._steady: Look | None = None
        self._steady_until, self._drift = 0.0, 0j
        for sighting in _apart(redetector.scan(frame, box, self.memory), box):
            self._remember(frame, sighting)

    def look(self, frame: Frame, prior: Box, good_for: float) -> Look:
        """While all is steady, the memory's last verdict stands if it has `good_for` s left."""
        best, *others = self._tracker.locate(self._state, frame, prior)
        last = self._steady
        # Small steps away from the expected place cancel out, unless the box is drifting.
        self._drift += complex(*best.box.centre) - complex(*prior.centre)
        if (
            last
            and frame.stamp + good_for < self._steady_until
            and best.score > STEADY_SCORE * last.candidate.score
            and abs(self._drift) < STEADY_JUMP * prior.size
        ):
            return last._replace(candidate=best)
        look, self._steady, self._drift = self._judged(frame, best, prior), None, 0j
        if others and _deserves_hearing(others[0], look, prior):
            return max(look, self._judged(frame, others[0], prior), key=lambda look: look.chance)
        if self._tracker.notices_swaps and look.chance > STEADY_CHANCE and not look.is_rival:
            seconds = SURE_SECONDS if look.chance > SURE_CHANCE else STEADY_SECONDS
            self._steady, self._steady_until = look, frame.stamp + seconds
        return look

    def accustom(self, look: Look, seconds: float) -> None:
        self._confidence.accustom(look.evidence, seconds)

    def recognises(self, look: Look) -> bool:
        """Whether appearance alone says that this is the target, and not just one of its kind."""
        evidence = look.evidence
        return (
            evidence.likeness >= LEAST_LIKENESS
            and evidence.likeness_drop <= MOST_LIKENESS_DROP
            and evidence.score_drop <= MOST_SCORE_DROP
            and not look.is_rival
        )

    def survey(self, frame: Frame, look: Look, remember: bool, is_whole: bool) -> bool:
        """Scans one tile for look-alikes. False if it shows the target to be somewhere else."""
        place = self._redetector.tiling(frame.bounds, look.box).place(self._surveys)
        sightings = self._redetector.scan(frame, place, self.memory)
        self._surveys += 1
        # Later views may have been learned from a drifting box, so only the first one judges.
        first = self.memory.views[0]
        own = float(first @ look.sighting.descriptor)
        for sighting in _apart(sightings, look.box):
            other = float(first @ sighting.descriptor)
            is_known = self.memory.as_look_alike(sighting.descriptor) > other + MOST_RIVALRY
            if is_whole and other > max(own + CLEARLY_BETTER, LEAST_LIKENESS) and not is_known:
                self.memory.forget_like(look.sighting.descriptor)
                return False
            if remember and other < own + CLEARLY_BETTER / 2:
                self._remember(frame, sighting)
        return True

    def _remember(self, frame: Frame, other: Sighting) -> None:
        # A scan's descriptors are interpolated, which is too coarse to tell a twin by.
        is_twin = other.likeness > TWIN_ABOVE
        self.memory.add_look_alike(
            self._redetector.describe(frame, other.box) if is_twin else other.descriptor
        )

    def _judged(self, frame: Frame, candidate: Candidate, prior: Box) -> Look:
        here, nearby = self._redetector.inspect(frame, candidate.box, self.memory)
        rivalry = self.memory.rivalry(here.descriptor)
        jump = candidate.box.distance(prior) / prior.size
        evidence = self._confidence.evidence(
            candidate.score, here.likeness, nearby.likeness, rivalry, jump
        )
        return Look(candidate, here, rivalry, evidence, self._confidence.chance(evidence))


def _deserves_hearing(runner_up: Candidate, best: Look, prior: Box) -> bool:
    is_close = runner_up.score > CLOSE_CALL * best.candidate.score and best.evidence.rivalry > 0
    # The memory tells neighbours apart too poorly to overrule both the tracker and the motion.
    is_nearer = runner_up.box.distance(prior) < best.box.distance(prior)
    return is_close and (is_nearer or best.chance < POOR_CHANCE)


def _apart(sightings: list[Sighting], box: Box) -> list[Sighting]:
    """Those that resemble the target and are clear of its box."""
    return [
        sighting
        for sighting in sightings
        if sighting.likeness > LOOK_ALIKE_ABOVE
        and sighting.box.intersection(box).area < 0.15 * box.area
    ]
