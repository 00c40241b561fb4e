"""One target's life: predict, observe, decide, and then learn or search."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.decision import Phase
from tracker_ros.longterm.describer import Describer
from tracker_ros.longterm.follower import Follower
from tracker_ros.longterm.judge import Judge, Supervisor
from tracker_ros.longterm.learner import Learner
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.observer import Observer, has_left
from tracker_ros.longterm.redetector import Proposer, Redetector
from tracker_ros.longterm.search import Search
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.timeline import GAP_SECONDS, Step
from tracker_ros.longterm.weights import Weights
from tracker_ros.trackers.base import Candidate, ShortTermTracker

SAME_PLACE = 0.3
"""The least overlap of two boxes on one object."""
UNMISTAKABLE = 0.75
"""A similarity that needs no motion to back it."""
LEAP = 8.0
"""In standard deviations."""


class Result(NamedTuple):
    box: Box | None
    """In pixels and inside the image, or None while there is no target to give."""
    score: float
    """How sure it is that the box is on the target, from 0 to 1; 0 without a box."""
    event: str | None = None
    """`initialized`, `lost`, `redetected` or `stopped`, on the frame where it happens."""
    reason: str | None = None
    seconds_lost: float | None = None
    mask: np.ndarray | None = None
    """From trackers that segment: the image's size, 255 on the target and 0 elsewhere."""


class Models(NamedTuple):
    """What all targets share."""

    tracker: ShortTermTracker
    describer: Describer
    weights: Weights
    redetector: Redetector | None = None


class Track:
    def __init__(self, models: Models, settings: Settings, frame: Frame, box: Box) -> None:
        self._tracker, self._bounds, self._now = models.tracker, frame.bounds, frame.stamp
        self._box, self._motion, self._phase = box, Motion.starting_at(box), Phase()
        state = models.tracker.start(frame, box)
        self._memory = memory = Memory(models.describer, settings, state, frame, box)
        self._observer = observer = Observer(models.tracker, models.describer, memory)
        self._judge = Judge(models.weights, settings, memory, observer.neighbours)
        self._follower = Follower(observer, self._judge, memory)
        self._learner = Learner(observer, memory, settings, frame, box)
        self._proposer = Proposer(models.redetector, frame, box) if models.redetector else None
        self._search: Search | None = None
        self._judged_at = self._lost_at = frame.stamp
        self.seconds_searched = 0.0
        """Since the last loss, not counting time without images."""
        mask = state.first_mask.render(frame.bounds) if state.first_mask else None
        self.first_result = Result(box, 1.0, "initialized", mask=mask)

    @property
    def is_lost(self) -> bool:
        return self._search is not None

    def step(self, step: Step, settings: Settings, supervisor: Supervisor | None = None) -> Result:
        self._judge.settings, self._now = settings, step.frame.stamp
        self._judge.advance(step, self.is_lost)
        shift, before = step.move.shift, self._motion.place.value
        self._memory.camera += shift
        self._motion = self._motion.predicted(step.seconds, shift)
        self._observer.neighbours.predict(step.seconds, shift)
        travel = self._motion.place.value - before
        expected = self._box.shifted(travel.real, travel.imag)
        if step.frame.bounds != self._bounds:
            expected = self._rescale(step.frame.bounds)
            if not self.is_lost and not self._is_at(step, expected):
                return self.lose("the image changed size")
        # While the rate is unknown, a long wait may be this camera's usual one.
        if step.is_gap and not (self.is_lost or (step.is_first and self._is_at(step, expected))):
            return self.lose("the images broke off")
        if self._search:
            return self._seek(step, self._search, supervisor)
        return self._follow(step, expected, supervisor)

    def lose(self, reason: str) -> Result:
        if self._search:
            self._search.lead = None
            return Result(None, 0.0)
        self._memory.undo()
        self._follower.forget()
        self._motion = self._memory.anchor(self._now)
        self._lost_at, self.seconds_searched = self._now, 0.0
        self._start_search()
        return Result(None, 0.0, "lost", reason)

    def _follow(self, step: Step, expected: Box, supervisor: Supervisor | None) -> Result:
        frame, settings, before = step.frame, self._judge.settings, self._phase
        candidates = self._observer.locate(frame, expected, step.seconds)
        is_due = frame.stamp >= self._memory.next_view or before.score < settings.lost_threshold
        if not is_due and self._follower.is_steady(frame, candidates[0], self._motion):
            self._accept(step, candidates[0], candidates[0].box)
            return self._found(candidates[0])

        seconds, self._judged_at = frame.stamp - self._judged_at, frame.stamp
        seen, evidence, phase = self._follower.examine(
            frame, candidates, self._box, before, step.seconds
        )
        self._phase = phase = supervisor(seen.box, evidence, before, phase) if supervisor else phase
        if has_left(seen.box, frame.bounds):
            return self.lose("the target left the image")
        is_near = seen.box.overlap(expected) > SAME_PLACE or has_left(expected, frame.bounds)
        # A box far off a steady path must pass the search's checks, unless it is beyond doubt.
        has_leapt = not is_near and self._motion.distance(seen.box) > LEAP
        least = settings.doubtful if is_near else max(settings.doubtful, settings.lost_threshold)
        if phase.is_lost or (has_leapt and least <= phase.latest < settings.calm):
            return self.lose("the target cannot be seen")
        self._judge.note_tracked(seen, seconds)
        anchor = self._memory.anchor(frame.stamp)
        self._observer.neighbours.follow(seen.map.features, seen.map.neighbours, anchor, seen.box)
        if phase.latest >= least:
            self._accept(step, seen.candidate, seen.box)
        else:
            self._memory.doubt()
            self._box = seen.box if is_near else expected
        if min(phase.score, phase.latest) >= settings.sure:
            self._learner.learn(frame, seen, self._motion, seconds)
            if self._proposer:
                self._proposer.learn(frame, seen.box, self._memory.checkpoint.stamp)
        return self._found(seen.candidate)

    def _accept(self, step: Step, candidate: Candidate, box: Box) -> None:
        self._box, self._motion = box, self._motion.corrected(box, step.seconds)
        self._tracker.learn(self._memory.state, step.frame, candidate)

    def _seek(self, step: Step, search: Search, supervisor: Supervisor | None) -> Result:
        self.seconds_searched += GAP_SECONDS if step.is_gap else step.seconds
        seconds_lost = self._now - self._lost_at
        if self._judge.settings.reacquire == "never":
            search.lead = verdict = None
        else:
            verdict = search.step(step, self._motion, supervisor)
        if not (verdict and search.lead):
            return Result(None, 0.0, seconds_lost=seconds_lost)
        seen, self._search, self._judged_at = verdict.observation, None, self._now
        self._box, self._motion = seen.box, search.lead.motion
        self._phase = verdict.phase._replace(mean=None)
        self._memory.move(self._motion, self._now, seen.descriptor)
        self._judge.note_resumed()
        return self._found(seen.candidate)._replace(event="redetected", seconds_lost=seconds_lost)

    def _start_search(self) -> None:
        self._search = Search(
            self._observer, self._judge, self._proposer, self._bounds, self._motion
        )

    def _found(self, candidate: Candidate) -> Result:
        # The mask of a candidate that was passed over would show something else than the box.
        mask = candidate.mask if candidate.box.overlap(self._box) > SAME_PLACE else None
        pixels = mask.render(self._bounds) if mask else None
        return Result(self._box.intersection(self._bounds), self._phase.score, mask=pixels)

    def _rescale(self, bounds: Box) -> Box:
        """Carries the target over to a new resolution."""
        old, fx, fy = self._motion.box, bounds.w / self._bounds.w, bounds.h / self._bounds.h
        sides = old.grown(math.sqrt(fx * fy))[2:]
        self._bounds, self._box = bounds, Box.around(*old.rescaled(fx, fy).centre, *sides)
        self._motion = Motion.starting_at(self._box)
        self._memory.move(self._motion, self._now)
        self._observer.neighbours.tracks.clear()
        if self.is_lost:
            self._start_search()
        return self._box

    def _is_at(self, step: Step, expected: Box) -> bool:
        """Whether looks alone say that the target is there."""
        frame = step.frame
        seen = self._observer.observe(frame, self._observer.locate(frame, expected, step.seconds))
        return seen.similarity > UNMISTAKABLE and seen.box.overlap(expected) > SAME_PLACE
