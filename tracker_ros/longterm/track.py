"""One target's life: it owns the box, and lets the short-term tracker learn only when sure."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import MIN_TARGET_SIDE, Box
from tracker_ros.longterm.confidence import Confidence, Evidence
from tracker_ros.longterm.judge import Judge
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.redetector import Redetector, Sighting
from tracker_ros.longterm.search import Search
from tracker_ros.trackers.base import Candidate, ShortTermTracker

LEARN_ABOVE = 0.4
LESSON_SECONDS = 0.06
"""Views closer in time than this teach nothing new."""
CERTAIN_ABOVE = 0.8
LEAST_INSIDE = 0.4
"""With less of its box in the image, a target has left."""
CONTINUITY_SECONDS = 1.5
"""For so long after a loss, being in the expected place speaks for a candidate."""
SURVEY_EVERY = 10
"""Frames between looks at the rest of the image for look-alikes."""
LOOK_ALIKE_ABOVE = 0.4
JUMP_RIVALRY = 0.03


class Result(NamedTuple):
    box: Box | None
    """In pixels and inside the image, or None while there is no target to give."""
    score: float
    """The chance that the box overlaps the target by more than half; 0 without a box."""
    event: str | None = None
    """`initialized`, `lost`, `redetected` or `stopped`, on the frame where it happens."""
    reason: str | None = None
    seconds_lost: float | None = None


class Look(NamedTuple):
    candidate: Candidate
    sighting: Sighting
    evidence: Evidence
    chance: float


class Track:
    def __init__(
        self,
        tracker: ShortTermTracker,
        redetector: Redetector,
        judge: Judge,
        frame: Frame,
        box: Box,
    ) -> None:
        self._tracker, self._redetector, self._judge = tracker, redetector, judge
        self._box, self._bounds = box, frame.bounds
        # The track keeps its own clock, because stamps may stand still or jump back.
        self._now, self._stamp = 0.0, frame.stamp
        frame = replace(frame, stamp=self._now)
        judge.reset()
        tracker.start(frame, box)
        self._memory = Memory(redetector.describe(frame, box))
        self._confidence = Confidence(tracker.calibration)
        self._motion = Motion(frame)
        self._search = Search(redetector, self._memory)
        self._lead: Box | None = None
        self._next_lesson = 0.0
        self._frames = self._surveys = 0
        self._survey(frame, redetector.scan_around(frame, box, self._memory), 1.0)

    def step(self, frame: Frame) -> Result:
        elapsed = frame.stamp - self._stamp if frame.stamp > self._stamp else NOMINAL_PERIOD
        self._now, self._stamp = self._now + elapsed, frame.stamp
        frame = replace(frame, stamp=self._now)
        self._frames += 1
        if frame.bounds != self._bounds:
            self._change_resolution(frame.bounds)
        shift = self._motion.camera_shift(frame)
        if self._judge.lost_since is None:
            return self._follow(frame, shift, elapsed)
        return self._seek(frame, shift, self._now - self._judge.lost_since)

    def lose(self, reason: str) -> Result:
        event = self._judge.lose(self._now)
        return self._lost(reason) if event else Result(None, 0.0)

    def _follow(self, frame: Frame, shift: tuple[float, float], elapsed: float) -> Result:
        carried = self._box.shifted(*shift)
        expected = self._motion.advance(carried, elapsed)
        look = self._look(frame, expected)
        if look.chance < LEARN_ABOVE and expected.distance(self._box) > 0.5 * expected.size:
            # The target may ride with the camera, or have stopped.
            look = max(look, self._look(frame, self._box), key=lambda look: look.chance)
        box = look.candidate.box
        if box.overlap(expected) < 0.2 and self._rivalry(look) > JUMP_RIVALRY:
            look = look._replace(chance=0.0)

        if look.chance >= self._judge.threshold:
            self._motion.observe(carried, box, elapsed)
            self._confidence.accustom(look.evidence, elapsed)
            self._box = box
        else:
            self._motion.slow_down()
            self._box = box if box.overlap(expected) > 0.3 else expected
        if self._has_left(self._box):
            return self.lose("the target left the image")
        if self._judge.step(look.chance, self._now):
            return self._lost("the target cannot be seen")
        if look.chance >= max(LEARN_ABOVE, self._judge.threshold):
            self._learn(frame, look)
        return Result(self._box.intersection(self._bounds), look.chance)

    def _learn(self, frame: Frame, look: Look) -> None:
        if self._now >= self._next_lesson:
            self._tracker.learn(frame, look.candidate)
            self._next_lesson = self._now + LESSON_SECONDS
        if look.chance < CERTAIN_ABOVE or self._judge.in_doubt:
            return
        if self._share_inside(self._box) > 0.9:
            self._memory.add_view(look.sighting.descriptor)
        # A new target's surroundings are surveyed at once; after that, now and then.
        if self._frames % SURVEY_EVERY == 0 or self._frames < SURVEY_EVERY:
            sightings = self._redetector.scan(frame, self._box, 2 * self._surveys, self._memory)
            self._survey(frame, sightings, look.sighting.likeness)
            self._surveys += 1

    def _survey(self, frame: Frame, sightings: list[Sighting], own_likeness: float) -> None:
        for box, descriptor, likeness in sightings:
            is_elsewhere = box.intersection(self._box).area < 0.15 * box.area
            # What is far more like the target than the box is may be the target.
            if is_elsewhere and LOOK_ALIKE_ABOVE < likeness < own_likeness + 0.1:
                self._memory.add_look_alike(descriptor)

    def _lost(self, reason: str) -> Result:
        self._search, self._lead = Search(self._redetector, self._memory), None
        return Result(None, 0.0, "lost", reason)

    def _seek(self, frame: Frame, shift: tuple[float, float], seconds_lost: float) -> Result:
        self._box = self._box.shifted(*shift)
        prior = self._next_place(frame, shift)
        look = None if prior is None else self._look(frame, prior)
        chance = look.chance if look and self._may_resume(frame, look, seconds_lost) else 0.0
        event = self._judge.step(chance, self._now)
        self._lead = look.candidate.box if look and chance >= self._judge.resume_threshold else None
        if not (event and self._lead):
            return Result(None, 0.0, seconds_lost=seconds_lost)
        self._box = self._lead
        self._motion.halt()
        return Result(self._box.intersection(self._bounds), chance, event, None, seconds_lost)

    def _next_place(self, frame: Frame, shift: tuple[float, float]) -> Box | None:
        """The lead that is being confirmed, else a new find, else where the target was."""
        if self._lead:
            self._search.sweep(frame, self._box, tiles=1)
            return self._lead.shifted(*shift)
        found = self._search.sweep(frame, self._box)
        if found and (self._frames % 2 or self._has_left(self._box) or found.likeness > 0.7):
            return self._search.fit_size(frame, found.box)
        return None if self._has_left(self._box) else self._box

    def _may_resume(self, frame: Frame, look: Look, seconds_lost: float) -> bool:
        box = look.candidate.box
        if self._share_inside(box) < 0.6:
            return False
        is_expected = box.distance(self._box) < self._box.size and not self._has_left(self._box)
        if is_expected and seconds_lost < CONTINUITY_SECONDS:
            return self._rivalry(look) <= JUMP_RIVALRY
        search = self._search
        return search.is_plausible(look.sighting) and search.beats_runner_up(frame, look.sighting)

    def _look(self, frame: Frame, prior: Box) -> Look:
        candidate = self._tracker.locate(frame, prior)[0]
        candidate = replace(candidate, box=self._sane(candidate.box))
        here, best = self._redetector.inspect(frame, candidate.box, self._memory)
        evidence = self._confidence.evidence(candidate.score, here.likeness, best.likeness)
        return Look(candidate, here, evidence, self._confidence.chance(evidence))

    def _rivalry(self, look: Look) -> float:
        return float(self._memory.rivalry(look.sighting.descriptor))

    def _sane(self, box: Box) -> Box:
        w = min(max(box.w, MIN_TARGET_SIDE), 1.2 * self._bounds.w)
        h = min(max(box.h, MIN_TARGET_SIDE), 1.2 * self._bounds.h)
        return Box.around(*box.centre, w, h)

    def _share_inside(self, box: Box) -> float:
        return box.intersection(self._bounds).area / box.area

    def _has_left(self, box: Box) -> bool:
        return self._share_inside(box) < LEAST_INSIDE

    def _change_resolution(self, bounds: Box) -> None:
        # If the new mode is no plain rescaling, the memory will disown the box.
        self._box = self._box.rescaled(bounds.w / self._bounds.w, bounds.h / self._bounds.h)
        self._bounds, self._lead = bounds, None
        self._judge.restart_confirmation()
        self._motion.halt()
