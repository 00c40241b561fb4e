"""One target's life: predict, observe, decide, and then learn or search."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.association import Association
from tracker_ros.longterm.decision import Phase
from tracker_ros.longterm.flow import LONGEST_STEP, Flow
from tracker_ros.longterm.follower import Follower, is_whole
from tracker_ros.longterm.judge import Judge, Supervisor, Verdict
from tracker_ros.longterm.learner import Learner
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.models import Models
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.observer import Observer, has_left
from tracker_ros.longterm.proposer import Proposer, TemplateMatcher
from tracker_ros.longterm.result import Result
from tracker_ros.longterm.rivals import Rival
from tracker_ros.longterm.search import Search
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.timeline import GAP_SECONDS, Step, Timeline
from tracker_ros.longterm.trail import Moment, Trail
from tracker_ros.trackers.base import Candidate

SAME_PLACE = 0.3
"""The least overlap of two boxes on one object."""
CORRECTS = 0.45
"""A user's box with less overlap may mean the neighbour."""
REDRAWN = 0.65
"""A correction with less overlap is more than the tracker learns from one frame."""
UNMISTAKABLE = 0.75
"""A similarity that needs no motion to back it."""
LEAP = 8.0
"""In standard deviations."""
FEW_VIEWS = 4
"""With fewer, the identity model needs every frame that it can get."""
UNKNOWN_SECONDS = 3.0
"""A saved target's place is at most as uncertain as after a loss this long."""


class Track:
    def __init__(self, models: Models, settings: Settings, memory: Memory, bounds: Box) -> None:
        self._tracker, self.memory, self.bounds = models.tracker, memory, bounds
        self._motion, self.now = memory.checkpoint.motion, memory.checkpoint.stamp
        self._box, self._phase = self._motion.box, Phase()
        self._timeline: Timeline | None = None
        self.stamp = 0.0
        """The caller's, of the last image."""
        self._trail, self.association = Trail(), Association()
        self._observer = observer = Observer(models.tracker, models.describer, memory)
        self._judge = Judge(models.weights, settings, memory, observer.neighbours, self.association)
        self._follower = Follower(observer, self._judge, memory)
        self._learner = Learner(observer, self._judge, memory, bounds, self._box)
        self._proposer = Proposer(models.redetector or TemplateMatcher())
        self._search: Search | None = None
        self._flow: Flow | None = None
        self._located_at = self._judged_at = self._lost_at = self.now
        self._seconds_searched = 0.0
        """Since the last loss, not counting time without images."""
        self._correction: float | None = None
        """The overlap of a correction with the box that it mended, until the next frame."""
        self._rival: Rival | None = None
        self.result = Result(None, 0.0)
        self.verdict: Verdict | None = None
        """On the last frame."""

    @classmethod
    def started(cls, models: Models, settings: Settings, image: Frame, box: Box) -> Track:
        frame = image.at(0.0)
        state = models.tracker.start(frame, box)
        memory = Memory.of_first_view(models.describer, settings, state, frame, box)
        track = cls(models, settings, memory, frame.bounds)
        track._box, track._timeline, track.stamp = box, Timeline(image), image.stamp
        track._proposer.learn(frame, box, frame.stamp)
        track._rival = Rival(track._motion, 0.0, memory.checkpoint.view.descriptor)
        track._trail.add(track._moment(image.stamp, box))
        mask = state.first_mask.render(frame.bounds) if state.first_mask else None
        track.result = Result(box, 1.0, "initialized", mask=mask)
        return track

    @classmethod
    def restored(
        cls, models: Models, settings: Settings, memory: Memory, bounds: Box, stamp: float
    ) -> Track:
        """Lost since the caller's `stamp`, and with no idea of where the camera looks now."""
        track = cls(models, settings, memory, bounds)
        track.stamp = stamp
        track.lose("the target was loaded")
        return track

    @property
    def state(self) -> str:
        return "lost" if self._search else "tracking"

    @property
    def claim(self) -> float:
        """How strong its right to its box is, against another target's."""
        if self.result.event == "redetected" or not self._rival:
            return -math.inf
        return self._phase.latest + self._rival.fit

    def as_rival(self) -> Rival | None:
        return (
            None if self._search or not self._rival else self._rival._replace(motion=self._motion)
        )

    def update(
        self,
        image: Frame,
        settings: Settings,
        rivals: Sequence[Rival] = (),
        supervisor: Supervisor | None = None,
    ) -> Result:
        """`rivals` are the other targets, as they were on the last image."""
        if self._timeline:
            step = self._timeline.advance(image)
        else:
            waited = image.stamp - self.stamp
            self.now += waited if 0 < waited < UNKNOWN_SECONDS else UNKNOWN_SECONDS
            self._timeline, self._motion = Timeline(image, self.now), self.memory.anchor(self.now)
            step = self._timeline.advance(image)._replace(is_cut=True)
        self.stamp = image.stamp
        self._judge.settings, self.now, self.verdict = settings, step.frame.stamp, None
        self._judge.advance(step, bool(self._search), rivals)
        self.result = self._step(step, supervisor)
        self._trail.add(self._moment(step.stamp, self.result.box))
        if self._search and 0 < settings.lost_timeout <= self._seconds_searched:
            reason = f"the target was not found within {settings.lost_timeout:g} s"
            self.result = self.result._replace(event="stopped", reason=reason)
        return self.result

    def overlap_at(self, box: Box, stamp: float) -> float:
        moment = None if self._search else self._trail.at(stamp)
        return moment.box.overlap(box.intersection(self.bounds)) if moment and moment.box else 0.0

    def correct(self, box: Box, stamp: float) -> bool:
        """False if the box is not where the target was at `stamp`."""
        moment = self._trail.at(stamp)
        if not (moment and moment.box and self.overlap_at(box, stamp) >= CORRECTS):
            return False
        change = moment.box, box.intersection(self.bounds)
        self._trail.mend(moment, *change)
        self._flow = None
        self._box, self._correction = self._box.changed_like(*change), Box.overlap(*change)
        self._motion = self._motion.moved_to(self._motion.box.changed_like(*change))
        self.memory.mend(*change)
        self.association.forget_extent()
        self._phase = self._phase._replace(unsure_seconds=0.0)
        self.result = self.result._replace(box=self._box.intersection(self.bounds))
        return True

    def lose(self, reason: str) -> Result:
        if self._search:
            self._search.lead, self.result = None, Result(None, 0.0)
            return self.result
        self.memory.undo()
        self._follower.forget()
        self._motion, self._correction = self.memory.anchor(self.now), None
        self._lost_at, self._seconds_searched = self.now, 0.0
        self._start_search()
        self.result = Result(None, 0.0, "lost", reason)
        return self.result

    def give_way(self) -> None:
        """Takes back this frame's box, which is on another target."""
        result, clocks = self.result, (self._lost_at, self._seconds_searched)
        self.lose("another target is in its place")
        if result.event == "redetected":
            self.result = Result(None, 0.0, seconds_lost=result.seconds_lost)
            self._lost_at, self._seconds_searched = clocks

    def _step(self, step: Step, supervisor: Supervisor | None) -> Result:
        shift, before = step.move.shift, self._motion.place.value
        self.memory.camera += shift
        self._motion = self._motion.predicted(step.seconds, shift)
        self._observer.neighbours.predict(step.seconds, shift)
        travel = self._motion.place.value - before
        expected = self._box.shifted(travel.real, travel.imag)
        if step.frame.bounds != self.bounds:
            expected = self._rescale(step.frame.bounds)
            if not self._search and not self._is_at(step, expected):
                return self.lose("the image changed size")
        if self._search:
            self._associate(step, None)
            return self._seek(step, self._search, supervisor)
        # While the rate is unknown, a long wait may be this camera's usual one.
        if step.is_gap and not (step.is_first and self._is_at(step, expected)):
            return self.lose("the images broke off")
        return self._follow(step, expected, supervisor)

    def _follow(self, step: Step, expected: Box, supervisor: Supervisor | None) -> Result:
        frame, settings, before = step.frame, self._judge.settings, self._phase
        if self._flow and (carried := self._flow.carried(frame, expected)):
            self._box, self._motion = carried, self._motion.corrected(carried, step.seconds)
            self._learner.use_spare_time(frame, carried)
            return Result(carried.intersection(self.bounds), before.score)
        waited, self._located_at = frame.stamp - self._located_at, frame.stamp
        best, *others = self._locate(step, expected, waited)
        is_due = frame.stamp >= self.memory.next_view or before.score < settings.lost_threshold
        if not is_due and self._follower.is_steady(frame, best, self._motion):
            self._accept(step, best, best.box)
            return self._found(step, best)

        seconds, self._judged_at = frame.stamp - self._judged_at, frame.stamp
        self.verdict = seen, evidence, phase = self._follower.examine(
            frame, [best, *others], self._box, before, step.seconds
        )
        self._phase = phase = supervisor(seen.box, evidence, before, phase) if supervisor else phase
        if has_left(seen.box, frame.bounds):
            return self.lose("the target left the image")
        is_near = seen.box.overlap(expected) > SAME_PLACE or has_left(expected, frame.bounds)
        # A box far off a steady path must pass the search's checks, unless it is beyond doubt.
        has_leapt = not is_near and self._motion.distance(seen.box) > LEAP
        least = settings.doubtful if is_near else max(settings.doubtful, settings.lost_threshold)
        is_certain = phase.latest >= settings.calm and not self._learner.survey.watches(seen.box)
        if phase.is_lost or (has_leapt and least <= phase.latest and not is_certain):
            return self.lose("the target cannot be seen")
        self._judge.note_tracked(seen, seconds)
        anchor = self.memory.anchor(frame.stamp)
        self._observer.neighbours.follow(seen.map.features, seen.map.neighbours, anchor, seen.box)
        if phase.latest >= least:
            self._accept(step, seen.candidate, seen.box)
        else:
            self.memory.doubt()
            self._box = seen.box if is_near else expected
        fit = seen.similarity - self.memory.habits.similarity
        self._rival = Rival(self._motion, fit, seen.descriptor if self._is_sure else None)
        if self._is_sure:
            self._learner.learn(frame, seen, self._motion, seconds)
            self._proposer.learn(frame, seen.box, self.memory.checkpoint.stamp)
        return self._found(step, seen.candidate)

    def _locate(self, step: Step, expected: Box, seconds: float) -> list[Candidate]:
        """The tracker's candidates, the best one mended by the user and the detector."""
        correction, self._correction = self._correction, None
        if correction is not None and correction < REDRAWN:
            # The tracker would go back to its old idea of the box. The identity model stays.
            self.memory.state = self._tracker.start(step.frame, expected)
        best, *others = self._observer.locate(step.frame, expected, seconds)
        box = best.box
        if correction is not None:
            # No further than it moved the box, or the motion model's error would be imposed.
            reach = 0.5 * (1 - correction) * box.size / max(box.distance(expected), 1e-6)
            box = box.towards(expected, min(reach, 0.5), 1.0)
        self._associate(step, box)
        return [replace(best, box=self.association.pulled(box)), *others]

    @property
    def _is_sure(self) -> bool:
        return min(self._phase.score, self._phase.latest) >= self._judge.settings.sure

    def _moment(self, stamp: float, box: Box | None) -> Moment:
        return Moment(stamp, self.now, self.memory.camera, box, bool(box) and self._is_sure)

    def _associate(self, step: Step, box: Box | None) -> None:
        present = self._moment(step.stamp, box)
        self.association.advance(self._trail, present, self._motion.box, self.bounds)

    def _accept(self, step: Step, candidate: Candidate, box: Box) -> None:
        self._box, self._motion = box, self._motion.corrected(box, step.seconds)
        self._tracker.learn(self.memory.state, step.frame, candidate)

    def _seek(self, step: Step, search: Search, supervisor: Supervisor | None) -> Result:
        self._seconds_searched += GAP_SECONDS if step.is_gap else step.seconds
        seconds_lost = self.now - self._lost_at
        if self._judge.settings.reacquire == "never":
            search.lead = verdict = None
        else:
            verdict, self.verdict = search.step(step, self._motion, supervisor), search.verdict
        if not (verdict and search.lead):
            return Result(None, 0.0, seconds_lost=seconds_lost)
        seen, self._search, self._judged_at = verdict.observation, None, self.now
        self._box, self._motion = seen.box, search.lead.motion
        self._phase = verdict.phase._replace(mean=None)
        self._rival = Rival(self._motion, 0.0, None)
        self.memory.move(self._motion, self.now, seen.view)
        self._judge.note_resumed()
        self._located_at, result = self.now, self._found(step, seen.candidate)
        return result._replace(event="redetected", seconds_lost=seconds_lost)

    def _start_search(self) -> None:
        self._search = Search(
            self._observer, self._judge, self._proposer, self.bounds, self._motion
        )

    def _found(self, step: Step, candidate: Candidate) -> Result:
        is_plain = self._follower.is_calm and not candidate.mask and step.seconds < LONGEST_STEP
        is_plain = is_plain and is_whole(self._box, self.bounds) and self.memory.views >= FEW_VIEWS
        self._flow = Flow(step.frame, self._box) if is_plain else None
        # The mask of a candidate that was passed over would show something else than the box.
        mask = candidate.mask if candidate.box.overlap(self._box) > SAME_PLACE else None
        pixels = mask.render(self.bounds) if mask else None
        return Result(self._box.intersection(self.bounds), self._phase.score, mask=pixels)

    def _rescale(self, bounds: Box) -> Box:
        """Carries the target over to a new resolution."""
        old, fx, fy = self._motion.box, bounds.w / self.bounds.w, bounds.h / self.bounds.h
        sides = old.grown(math.sqrt(fx * fy))[2:]
        self.bounds, self._box = bounds, Box.around(*old.rescaled(fx, fy).centre, *sides)
        self._motion, self._flow = Motion.starting_at(self._box), None
        self.memory.move(self._motion, self.now)
        for stale in (self._observer.neighbours.tracks, self.association.tracklets, self._trail):
            stale.clear()
        if self._search:
            self._start_search()
        return self._box

    def _is_at(self, step: Step, expected: Box) -> bool:
        """Whether looks alone say that the target is there."""
        frame = step.frame
        seen = self._observer.observe(frame, self._observer.locate(frame, expected, step.seconds))
        return seen.similarity > UNMISTAKABLE and seen.box.overlap(expected) > SAME_PLACE
