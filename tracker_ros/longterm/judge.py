"""Turns an observation into evidence, and has the decision weigh it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.association import Association
from tracker_ros.longterm.decision import Phase, decide
from tracker_ros.longterm.evidence import Evidence
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.neighbours import Neighbours
from tracker_ros.longterm.observer import Observation
from tracker_ros.longterm.rivals import Rival, taken
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.timeline import Step
from tracker_ros.longterm.weights import Weights

RECENT_SECONDS = 0.12
"""A younger view resembles whatever the box is on, right or wrong."""
LONG_SECONDS = 5.0
"""Without a sure view. By then, anyone may have come."""
FAST_ROLL = 0.4
"""In radians, within about `CUT_SECONDS`."""
SAME_BACKDROP, NEW_BACKDROP = 0.15, 0.55
"""Distances between two descriptions of a box's surroundings."""
CONTEST_SECONDS, CUT_SECONDS = 1.5, 0.5
"""How long a strong runner-up, and a frame that shared nothing with the last, are remembered."""


class Verdict(NamedTuple):
    observation: Observation
    evidence: Evidence
    phase: Phase


Supervisor = Callable[[Box, Evidence, Phase, Phase], Phase]
"""Sees each box, its evidence and the phases before and after it, and may overrule the latter."""


class Judge:
    def __init__(
        self,
        weights: Weights,
        settings: Settings,
        memory: Memory,
        neighbours: Neighbours,
        association: Association,
    ) -> None:
        self._weights, self.settings = weights, settings
        self._memory, self._neighbours = memory, neighbours
        self.association = association
        self.rivals: list[Rival] = []
        self._contest = self._cut = self._roll = self._continuity = 0.0

    def advance(self, step: Step, is_lost: bool, rivals: Sequence[Rival]) -> None:
        self.rivals = [
            rival._replace(motion=rival.motion.predicted(step.seconds, step.move.shift))
            for rival in rivals
        ]
        kept = math.exp(-step.seconds / CUT_SECONDS)
        self._roll = self._roll * kept + step.move.roll
        self._cut *= 1.0 if is_lost else kept
        self._continuity += (1 - kept) * ((not step.is_cut) - self._continuity)
        if step.is_cut or step.is_gap:
            self._cut = 1.0

    def note_tracked(self, observation: Observation, seconds: float) -> None:
        rival = max((other.score for other in observation.runners_up), default=0.0)
        self._contest = max(self._contest * math.exp(-seconds / CONTEST_SECONDS), rival)

    def note_resumed(self) -> None:
        self._cut = 0.0

    def judge(self, frame: Frame, seen: Observation, phase: Phase, seconds: float) -> Verdict:
        evidence = self._evidence(frame, seen, phase.is_lost)
        return Verdict(
            seen, evidence, decide(phase, evidence, seconds, self._weights, self.settings)
        )

    def reach(self, anchor: Motion, now: float) -> float:
        """How far from the expected place the target can be, in target sizes."""
        checkpoint = self._memory.checkpoint
        # It may have stopped, or set off.
        speed = abs(checkpoint.motion.place.velocity) / anchor.size + 0.5
        return 0.5 + 3 * anchor.spread + speed * (now - checkpoint.stamp)

    def _evidence(self, frame: Frame, seen: Observation, is_lost: bool) -> Evidence:
        memory, box, now = self._memory, seen.box, frame.stamp
        score, similarity = seen.candidate.score, seen.similarity
        usual = memory.checkpoint.habits if memory.checkpoint.habits.seconds else memory.habits
        centred = memory.identity.centred(seen.descriptor)
        gallery = memory.identity.gallery_cosines(centred)
        anchor = memory.anchor(now)
        claims = self._neighbours.claims(box, centred, anchor)
        distance, deviation = (
            box.distance(anchor.box) / anchor.size,
            min(anchor.distance(box) / 5, 1),
        )
        turned = 2 * abs(memory.camera - memory.checkpoint.camera) / frame.bounds.w
        new_view = max(self._cut, min(turned, 1.0))
        # One stumble, as after a loss, makes no target erratic.
        erratic = min(anchor.erraticness, 2 * usual.erraticness)
        agile = max(erratic, min(abs(self._roll) / FAST_ROLL, 1.0))
        unseen = now - memory.checkpoint.stamp
        unsure = min(unseen / LONG_SECONDS, 1.0)
        # However slow it was, in time it can be anywhere.
        roamed = (unseen / LONG_SECONDS) ** 2 * frame.bounds.size
        reach = max(self.reach(anchor, now), roamed / anchor.size)
        support = self.association.support(box)
        youth = 1 / (1 + memory.views / 4)
        fit = -1.0 if is_lost else similarity - usual.similarity
        change = 0.0 if is_lost else seen.view.backdrop_change(memory.checkpoint.view)
        backdrop = min((change - SAME_BACKDROP) / (NEW_BACKDROP - SAME_BACKDROP), 1.0)
        return Evidence(
            score=score,
            strong_score=max(10 * score - 9, 0.0),
            similarity=similarity,
            strong_similarity=max(similarity - 0.7, 0.0),
            prominence=seen.prominence,
            recent=max(float(gallery.max()), memory.recent_cosine(centred, now - RECENT_SECONDS)),
            first=float(gallery[0]),
            last_sure=seen.last_sure,
            youth=youth,
            agility=(1 - similarity) * score * agile,
            backdrop=(1 - similarity) * score * max(backdrop * (1 - youth) - agile, 0.0),
            erraticness=erratic,
            nearness=math.log1p(20 * anchor.density(box)) / 6,
            detected=support.detected,
            weak_score=(1 - score) ** 2,
            score_drop=max(usual.score - score, 0.0),
            similarity_drop=usual.similarity * (1 - similarity),
            other=min(max([0.0, *(place.similarity for place in seen.others)]), 1.0),
            neighbour=claims.path,
            twin=claims.twin,
            crowding=claims.overlap,
            opportunity=2 * unsure * memory.identity.resemblance * (1 + youth),
            deviation=deviation,
            contested_deviation=self._contest * deviation,
            unreachable=min(distance / reach / 2, 1.0) * (1 - new_view),
            size_change=min(anchor.size_change(box), 1.0) * (1 - new_view),
            outside=_outside(box, frame),
            leaving=0.0 if is_lost else _outside(anchor.box, frame),
            cut=self._cut * self._continuity,
            undetected=support.undetected,
            taken=max(support.taken, taken(self.rivals, box, fit)),
        )


def _outside(box: Box, frame: Frame) -> float:
    return 1 - box.intersection(frame.bounds).area / box.area
