"""While a target is lost: follows the best candidate, and scans the image for a better one."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field, replace

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.decision import LOST, Phase, is_linked
from tracker_ros.longterm.judge import Judge, Supervisor, Verdict
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.neighbours import meets
from tracker_ros.longterm.observer import Observation, Observer, Place, has_left
from tracker_ros.longterm.proposer import Proposer
from tracker_ros.longterm.redetector import Redetector
from tracker_ros.longterm.rivals import taken
from tracker_ros.longterm.sweep import sweep, tiles
from tracker_ros.longterm.timeline import Step
from tracker_ros.trackers.base import Candidate

MOST_SCANS = 2
"""In one frame. A slow camera gets more than one, so that a sweep takes about as long."""
LONG_SWEEP = 12
"""With more tiles than this, the proposer takes turns with them."""
MOST_TWIN_TILES = 16
TWIN_MARGIN = 0.25
"""Scans underrate what lies between their places, or before another background."""
TWIN_SCORE = 0.8
"""The share of a candidate's score that the tracker gives its twin, at least."""
PLACE_BONUS, BETTER = 0.25, 0.05
"""In similarity: what the expected place is worth, and by how much a newcomer must win."""
REFUSED_SECONDS, RIVAL_SECONDS = 0.3, 1.0
"""How long a candidate that was dropped is not tried again, and how long it may be a twin."""
BRISK = 3.0
"""In target sizes a second."""
PROMISING = 0.42
SAME_BOX = 0.45
SIZE_STEPS, PART_STEPS, PART_SHARE = (1.3, 0.77), (2.0, 3.2), 0.8
FIRST_LOOK_SECONDS = 0.2
"""A scan's size is a guess, so the tracker may change it as much as in this time."""


@dataclass
class Lead:
    """The candidate that is being followed."""

    motion: Motion
    similarity: float
    score: float = 0.0
    """The tracker's."""
    phase: Phase = LOST
    size_steps: list[float] = field(default_factory=list)
    unchecked: deque[Box] | None = None
    """The tiles that may still hold its twin."""

    @property
    def may_improve(self) -> bool:
        """A box of the wrong size scores badly even on the target."""
        return bool(self.size_steps) and self.similarity > PROMISING


class Search:
    def __init__(
        self,
        observer: Observer,
        judge: Judge,
        proposer: Proposer,
        bounds: Box,
        expected: Motion,
    ) -> None:
        self._observer, self._judge, self._proposer = observer, judge, proposer
        self._sweep = sweep(bounds, expected.box, observer.tile_span)
        self._proposals = sweep(bounds, expected.box, proposer.matcher.tile_span)
        is_long = len(tiles(bounds, expected.box, observer.tile_span)) > LONG_SWEEP
        is_trained = isinstance(proposer.matcher, Redetector)
        self._proposes = proposer.has_views and (is_long or is_trained)
        self._expected, self._turns = expected, 0
        self.lead: Lead | None = None
        self.verdict: Verdict | None = None
        """On the last frame's lead."""
        self._refused: list[tuple[Place, float]] = []

    def step(self, step: Step, expected: Motion, supervisor: Supervisor | None) -> Verdict | None:
        """The verdict that ends the loss, if this frame brings one."""
        frame, self._expected, self.verdict = step.frame, expected, None
        self._refused = [each for each in self._refused if frame.stamp - each[1] < RIVAL_SECONDS]
        scans = min(max(round(step.seconds / NOMINAL_PERIOD), 1), MOST_SCANS)
        finds: list[Place] = []
        if step.is_gap:
            self.lead = None
        if lead := self.lead:
            verdict = self.verdict = self._follow(step, lead, supervisor)
            seen, finds = verdict.observation, list(verdict.observation.others)
            if not verdict.phase.is_lost and not lead.size_steps:
                if self._is_alone(frame, lead, finds, scans + 1, self._is_linked(verdict)):
                    return verdict
                scans = 0
            elif verdict.phase.score < self._judge.settings.give_up and not lead.may_improve:
                self._refuse(seen, seen.similarity, frame.stamp)
                self.lead, scans = None, scans - 1
            elif lead.size_steps:
                self._try_size(frame, lead)
                scans -= 1
            if self._proposes and not scans and not lead.unchecked:
                finds += self._proposed(frame)
        finds += self._detected(frame)
        for _ in range(scans):
            finds += self._scan(frame)
        self._choose(frame.stamp, finds)
        return None

    def _follow(self, step: Step, lead: Lead, supervisor: Supervisor | None) -> Verdict:
        frame, before, is_new = step.frame, lead.phase, lead.phase.mean is None
        motion = lead.motion.predicted(step.seconds, step.move.shift)
        seconds = max(FIRST_LOOK_SECONDS * is_new, step.seconds)
        best, *others = self._observer.locate(frame, motion.box, seconds)
        best = replace(best, box=self._judge.association.pulled(best.box, least_belief=-1.0))
        seen = self._observer.observe(frame, [best, *others])
        self._observer.neighbours.follow(seen.map.features, seen.map.neighbours, self._expected)
        verdict = self._judge.judge(frame, seen, before, step.seconds)
        phase = verdict.phase
        if supervisor:
            phase = supervisor(seen.box, verdict.evidence, before, phase)
        if has_left(seen.box, frame.bounds) or not self._is_allowed(seen.box, frame.stamp):
            phase = LOST
        if is_new:
            lead.motion = self._expected.resumed_at(seen.box)
            # With its like right beside it, the box is probably on a part of something larger.
            is_part = verdict.evidence.other > PART_SHARE * seen.similarity
            # On its path the target has its old size, though half hidden it fits a smaller box.
            if not (self._is_linked(verdict) or self._judge.association.is_at(seen.box)):
                lead.size_steps = list(PART_STEPS if is_part else SIZE_STEPS)
        else:
            lead.motion = motion.corrected(seen.box, step.seconds)
        lead.phase, lead.similarity = phase._replace(is_lost=True), seen.similarity
        lead.score = best.score
        return verdict._replace(phase=phase)

    def _is_linked(self, verdict: Verdict) -> bool:
        return is_linked(verdict.evidence, self._judge.settings)

    def _is_alone(
        self, frame: Frame, lead: Lead, finds: list[Place], scans: int, is_on_path: bool
    ) -> bool:
        """Whether nothing else could as well be the target. It adds what it sees to `finds`."""
        box = lead.motion.box
        if lead.unchecked is None:
            nearest = tiles(frame.bounds, box, self._observer.tile_span, MOST_TWIN_TILES)
            lead.unchecked = deque(() if is_on_path else nearest)
        margin = BETTER if is_on_path else TWIN_MARGIN
        for _ in range(min(scans, len(lead.unchecked))):
            finds += self._observer.compare(frame, lead.unchecked.popleft(), True).best_places(
                3, box
            )
        least = self._judge.settings.unlinked_similarity
        bar = max(self._rank(box, lead.similarity) - margin, least)
        # One that was dropped close by may have been this very candidate, on its way here.
        rivals = finds + [
            old
            for old, stamp in self._refused
            if old.box.distance(box) > box.size * (1 + BRISK * (frame.stamp - stamp))
        ]
        for rival in rivals:
            if (
                self._rank(rival.box, rival.similarity) > bar
                and not self._observer.neighbours.has_twin_at(rival.box)
                and self._draws_tracker(frame, rival.box, lead)
            ):
                lead.unchecked = None
                return False
        return not lead.unchecked

    def _draws_tracker(self, frame: Frame, box: Box, lead: Lead) -> bool:
        """Among many places, some clutter has the target's colours. A twin also has its shape."""
        best = self._observer.locate(frame, box, NOMINAL_PERIOD)[0]
        is_lead = meets(best.box, lead.motion.box)
        return best.score > TWIN_SCORE * lead.score and not is_lead

    def _detected(self, frame: Frame) -> list[Place]:
        lead = self.lead.motion.box if self.lead else None
        if not (box := self._judge.association.next_candidate(self._expected, lead)):
            return []
        seen = self._observer.observe(frame, [Candidate(box, 0.0, box)])
        return [Place(seen.box, seen.similarity, seen.descriptor)]

    def _scan(self, frame: Frame) -> list[Place]:
        self._turns += 1
        box, spread = self._expected.box, self._expected.spread
        if self._turns % 2 and spread < 3 and box.intersection(frame.bounds).area > 0.2 * box.area:
            similarities = self._observer.compare(frame, box, is_tile=spread > 0.5)
        elif self._proposes and self._turns % 3:
            return self._proposed(frame)
        else:
            similarities = self._observer.compare(frame, next(self._sweep), is_tile=True)
        self._observer.neighbours.follow(
            similarities.features, similarities.neighbours, self._expected
        )
        return similarities.best_places(3)

    def _proposed(self, frame: Frame) -> list[Place]:
        boxes = self._proposer.propose(frame, next(self._proposals))
        return [p for box in boxes for p in self._observer.compare(frame, box).best_places(2)]

    def _try_size(self, frame: Frame, lead: Lead) -> None:
        factor = lead.size_steps.pop(0)
        box = lead.motion.box.grown(factor)
        bar = lead.similarity + BETTER * (factor < 1)
        for place in self._observer.compare(frame, box).best_places(1):
            if meets(place.box, box) and place.similarity > bar:
                lead.motion, lead.similarity = Motion.starting_at(place.box), place.similarity
                lead.size_steps = [factor] if factor in SIZE_STEPS else list(SIZE_STEPS)

    def _choose(self, now: float, finds: list[Place]) -> None:
        least = self._judge.settings.least_similarity
        bar, held = least, []
        if self.lead:
            held = [self.lead.motion.box]
            bar = max(bar, self._rank(held[0], self.lead.similarity) + BETTER)
        for box, similarity, _ in finds:
            is_refused = any(
                meets(box, old.box) and similarity < old.similarity + 2 * BETTER
                for old, stamp in self._refused
                if now - stamp < REFUSED_SECONDS
            )
            is_new = not is_refused and not any(box.overlap(other) > SAME_BOX for other in held)
            rank = self._rank(box, similarity)
            is_plausible = similarity > least / 2 and self._is_allowed(box, now)
            if rank > bar and is_new and is_plausible:
                if self.lead and self.lead.phase.mean and self.verdict:  # It may be the twin.
                    self._refuse(self.verdict.observation, self.lead.phase.mean.similarity, now)
                self.lead, bar = Lead(Motion.starting_at(box), similarity), rank

    def _refuse(self, seen: Observation, similarity: float, now: float) -> None:
        self._refused.append((Place(seen.box, similarity, seen.descriptor), now))

    def _rank(self, box: Box, similarity: float) -> float:
        detected, undetected, other = self._judge.association.support(box)
        other = max(other, taken(self._judge.rivals, box))
        place = self._expected.plausibility(box) + detected - undetected - other
        return similarity + PLACE_BONUS * place

    def _is_allowed(self, box: Box, now: float) -> bool:
        if self._judge.settings.reacquire == "anywhere":
            return True
        expected = self._expected
        return box.distance(expected.box) <= expected.size * self._judge.reach(expected, now)
