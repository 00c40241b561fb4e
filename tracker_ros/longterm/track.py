"""One target's life: it owns the box, and lets the short-term tracker learn only when sure."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import MIN_TARGET_SIDE, Box
from tracker_ros.longterm.agenda import Agenda
from tracker_ros.longterm.judge import Judge
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.observer import Look, Observer
from tracker_ros.longterm.redetector import Redetector
from tracker_ros.longterm.search import Search
from tracker_ros.trackers.base import ShortTermTracker

LEARN_ABOVE = 0.4
CERTAIN_ABOVE = 0.75
PROBATION_SECONDS = 1.0
"""After a re-detection the memory stays shut for so long, in case the find was wrong."""
SURVEY_EVERY = 24
"""Frames between looks at the rest of the image."""
FIRST_SURVEYS = 12
CONTINUITY_SECONDS = 2.0
"""For so long after a loss, being in the expected place speaks for a candidate."""
GAP_SECONDS = 1.0
"""After a longer break in the images, whatever is in the old place may be something else."""
SECOND_LOOK_SECONDS = 0.25
"""Frames further apart may mean a slow tracker, which two looks would make seem stuck."""
JUMP_OVERLAP = 0.3
# Shares of the box that are inside the image.
HAS_LEFT, HAS_RETURNED, IS_WHOLE = 0.45, 0.6, 0.9


class Result(NamedTuple):
    box: Box | None
    """In pixels and inside the image, or None while there is no target to give."""
    score: float
    """The chance that the box overlaps the target by more than half; 0 without a box."""
    event: str | None = None
    """`initialized`, `lost`, `redetected` or `stopped`, on the frame where it happens."""
    reason: str | None = None
    seconds_lost: float | None = None
    mask: np.ndarray | None = None
    """From trackers that segment: the image's size, 255 on the target and 0 elsewhere."""


class Track:
    def __init__(
        self,
        tracker: ShortTermTracker,
        redetector: Redetector,
        judge: Judge,
        frame: Frame,
        box: Box,
    ) -> None:
        self._tracker, self._judge = tracker, judge
        self._box = self._last_sure = self._last_whole = box
        self._bounds = frame.bounds
        # The track keeps its own clock, because stamps may stand still or jump back.
        self._now, self._stamp = 0.0, frame.stamp
        frame = frame.at(self._now)
        judge.reset()
        self.state = tracker.start(frame, box)
        self._observer = Observer(tracker, self.state, redetector, frame, box)
        self._motion = Motion(frame)
        self._search = Search(redetector, self._observer.memory)
        self._agenda = Agenda(self._search, tracker.tiles_a_frame)
        self._first_surveys = min(len(redetector.tiling(frame.bounds, box)), FIRST_SURVEYS)
        self._place_is_known = True
        self._probation_ends = 0.0
        self._frames, self._period = 0, NOMINAL_PERIOD
        self.seconds_searched = 0.0
        """Since the last loss, not counting time without images."""

    def step(self, frame: Frame) -> Result:
        elapsed = frame.stamp - self._stamp if frame.stamp > self._stamp else NOMINAL_PERIOD
        self._now, self._stamp = self._now + elapsed, frame.stamp
        frame = frame.at(self._now)
        self._frames += 1
        self.seconds_searched += min(elapsed, GAP_SECONDS)
        is_gap, self._period = elapsed > max(GAP_SECONDS, 3 * self._period), elapsed
        is_unbroken = frame.bounds == self._bounds or self._carry_over(frame)
        if is_gap or not is_unbroken:
            self._place_is_known = False
            self._restart_search()
            if self._judge.lost_since is None:
                return self.lose("the images broke off" if is_gap else "the image changed size")
        shift = self._motion.camera_shift(frame)
        if self._judge.lost_since is None:
            return self._follow(frame, shift, elapsed)
        return self._seek(frame, shift, elapsed, self._now - self._judge.lost_since)

    def lose(self, reason: str) -> Result:
        event = self._judge.lose(self._now)
        return self._lost(reason) if event else Result(None, 0.0)

    def _follow(self, frame: Frame, shift: tuple[float, float], elapsed: float) -> Result:
        carried = self._box.shifted(*shift)
        expected = self._motion.advance(carried, elapsed)
        # The memory is best asked on the frame before an update: that evens out the load.
        precedes_update = self._now < self.state.next_update <= self._now + elapsed
        look = self._look(frame, expected, good_for=2 * elapsed * precedes_update)
        is_doubtful = look.chance < LEARN_ABOVE and elapsed < SECOND_LOOK_SECONDS
        if is_doubtful and expected.distance(self._box) > 0.5 * expected.size:
            # The target may ride with the camera, or have stopped.
            look = max(look, self._look(frame, self._box), key=lambda look: look.chance)
        has_jumped = max(map(look.box.overlap, (expected, carried, self._box))) < JUMP_OVERLAP
        # A target that leaves the image hands the peak to whatever is nearest.
        at_edge = self._share_inside(expected) < IS_WHOLE and look.evidence.jump > 0.3
        if (has_jumped and look.is_rival) or (at_edge and not self._observer.recognises(look)):
            look, has_jumped = look._replace(chance=0.0), True

        if look.chance >= self._judge.threshold:
            self._motion.observe(carried, look.box, elapsed)
            self._observer.accustom(look, elapsed)
            self._box = self._completed(look.box)
        else:
            self._motion.slow_down()
            self._box = expected if has_jumped else look.box
        if self._share_inside(self._box) < HAS_LEFT:
            return self.lose("the target left the image")
        if self._judge.step(look.chance, self._now):
            return self._lost("the target cannot be seen")
        if not self._learn(frame, look):
            self._place_is_known = False
            return self.lose("something else is more like the target")
        return self._found(look)

    def _learn(self, frame: Frame, look: Look) -> bool:
        """Learns as much as the look deserves. False if a survey shows the box to be wrong."""
        is_whole = self._share_inside(self._box) >= IS_WHOLE
        if look.chance >= max(LEARN_ABOVE, self._judge.threshold):
            if self._share_inside(self._box.grown(1.1)) > 0.99:
                self._last_whole = self._box
            self._last_sure = self._box
            self._tracker.learn(self.state, frame, look.candidate)
        is_certain = look.chance >= CERTAIN_ABOVE and self._now >= self._probation_ends
        if is_certain and is_whole:
            self._observer.memory.add_view(look.sighting.descriptor)
        # A new target's surroundings are surveyed at once; after that, now and then.
        if self._frames % SURVEY_EVERY and self._frames > self._first_surveys:
            return True
        return self._observer.survey(frame, look, remember=is_certain, is_whole=is_whole)

    def _lost(self, reason: str) -> Result:
        self._box = Box.around(*self._box.centre, *self._frozen_size())
        self.seconds_searched = 0.0
        self._restart_search()
        return Result(None, 0.0, "lost", reason)

    def _restart_search(self) -> None:
        self._agenda.restart()
        self._judge.restart_confirmation()

    def _seek(
        self, frame: Frame, shift: tuple[float, float], elapsed: float, seconds_lost: float
    ) -> Result:
        self._motion.slow_down()
        self._box = self._motion.advance(self._box.shifted(*shift), elapsed)
        self._place_is_known &= self._share_inside(self._box) >= HAS_LEFT
        prior = self._agenda.next_place(
            frame, shift, self._box, self._place_is_known, self.seconds_searched
        )
        look = None if prior is None else self._look(frame, prior)
        is_in_place = look and look.box.overlap(self._box) > JUMP_OVERLAP
        if look and is_in_place and look.chance >= self._judge.threshold:
            # Too faint to report, but good enough to say where to look next.
            self._box = Box.around(*look.box.centre, self._box.w, self._box.h)
        chance = look.chance if look and self._may_resume(frame, look, seconds_lost) else 0.0
        event = self._judge.step(chance, self._now)
        self._agenda.lead = look.box if look and chance >= self._judge.resume_threshold else None
        if not (event and look):
            return Result(None, 0.0, seconds_lost=seconds_lost)
        self._box, self._place_is_known = look.box, True
        self._probation_ends = self._now + PROBATION_SECONDS
        self._motion.halt()
        return self._found(look)._replace(event=event, seconds_lost=seconds_lost)

    def _found(self, look: Look) -> Result:
        # The mask of a candidate that was passed over would show something else than the box.
        mask = look.candidate.mask if look.box.overlap(self._box) > JUMP_OVERLAP else None
        pixels = mask.render(self._bounds) if mask else None
        return Result(self._box.intersection(self._bounds), look.chance, mask=pixels)

    def _may_resume(self, frame: Frame, look: Look, seconds_lost: float) -> bool:
        if self._share_inside(look.box) < HAS_RETURNED:
            return False
        distance = math.inf
        if self._place_is_known:
            distance = look.box.distance(self._box) / self._box.size
        if distance < 0.5 and self._search.is_plausible(look.sighting):
            return True
        if seconds_lost < CONTINUITY_SECONDS and distance < 1 + seconds_lost:
            return not look.is_rival
        is_recognised = self._observer.recognises(look)
        return is_recognised and self._search.beats_runner_up(frame, look.sighting)

    def _look(self, frame: Frame, prior: Box, good_for: float = math.inf) -> Look:
        w = min(max(prior.w, MIN_TARGET_SIDE), 1.2 * self._bounds.w)
        h = min(max(prior.h, MIN_TARGET_SIDE), 1.2 * self._bounds.h)
        return self._observer.look(frame, Box.around(*prior.centre, w, h), good_for)

    def _completed(self, box: Box) -> Box:
        """Gives back the part beyond the image's edge, which a tracker cannot see."""
        x, y, w, h = box
        aspect = self._last_whole.w / self._last_whole.h
        left, right = x < 1, x + w > self._bounds.w - 1
        top, bottom = y < 1, y + h > self._bounds.h - 1
        if left + right + top + bottom != 1:
            return box
        if left or right:
            missing = max(h * aspect - w, 0.0)
            return Box(x - missing * left, y, w + missing, h)
        missing = max(w / aspect - h, 0.0)
        return Box(x, y - missing * top, w, h + missing)

    def _frozen_size(self) -> tuple[float, float]:
        """The last trusted size, in the shape that the target had when it was last seen whole."""
        return self._last_whole.grown(self._last_sure.size / self._last_whole.size)[2:]

    def _share_inside(self, box: Box) -> float:
        return box.intersection(self._bounds).area / box.area

    def _carry_over(self, frame: Frame) -> bool:
        """Rescales the box. False if the target is not there: a new mode may show another view."""
        fx, fy = frame.bounds.w / self._bounds.w, frame.bounds.h / self._bounds.h
        self._bounds, self._motion = frame.bounds, Motion(frame)
        self._restart_search()
        is_rescaled = abs(fx / fy - 1) <= 0.02
        factor = fx if is_rescaled else max(fx, fy)
        self._box = self._box.rescaled(factor, factor)
        self._last_sure = self._last_sure.rescaled(factor, factor)
        look = self._look(frame, self._box)
        return is_rescaled and look.chance > CERTAIN_ABOVE and look.box.overlap(self._box) > 0.5
