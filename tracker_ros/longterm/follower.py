"""While a target is tracked: chooses and judges its box in each frame."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.decision import Phase
from tracker_ros.longterm.judge import Judge, Verdict
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.motion import GATE, Motion
from tracker_ros.longterm.observer import Observation, Observer
from tracker_ros.trackers.base import Candidate

SWOLLEN = 1.15
"""A side so much longer than expected may have taken in a neighbour."""
CLEAR_GAIN = 0.12
"""In similarity: with so much more, the box of the expected size replaces a swollen one wholly."""
SECOND_LOOK_MARGIN = 0.2
"""In score. Jumping away from the tracker's choice needs a clear reason."""
TOUCHED = 0.22
"""With more overlap with a neighbour, every frame is looked at and judged."""
STEADY_SCORE, STEADY_PIXELS = 0.9, 12
"""Within these, a frame is so like the last one judged that its verdict stands."""


class Follower:
    def __init__(self, observer: Observer, judge: Judge, memory: Memory) -> None:
        self._observer, self._judge, self._memory = observer, judge, memory
        self._judged: tuple[float, np.ndarray] | None = None
        """The tracker's score and a few pixels of the last box that was judged."""

    def forget(self) -> None:
        self._judged = None

    @property
    def is_calm(self) -> bool:
        return self._judged is not None

    def is_steady(self, frame: Frame, best: Candidate, motion: Motion) -> bool:
        if self._judged is None:
            return False
        score, pixels = self._judged
        return (
            best.score > STEADY_SCORE * score
            and motion.distance(best.box) < GATE
            and is_whole(best.box, frame.bounds)
            and not self._judge.association.support(best.box).taken
            and cv2.norm(_pixels(frame, best.box), pixels, cv2.NORM_L1)
            < STEADY_PIXELS * pixels.size
        )

    def examine(
        self, frame: Frame, candidates: list[Candidate], last: Box, phase: Phase, seconds: float
    ) -> Verdict:
        """Judges the tracker's choice and, if that is doubtful, one other place."""
        seen = self._trimmed(frame, self._observer.observe(frame, candidates))
        verdict = self._judge.judge(frame, seen, phase, seconds)
        is_doubtful = verdict.phase.latest < self._judge.settings.second_look
        if is_doubtful and (prior := self._other_prior(seen, last)):
            seen = self._observer.observe(frame, self._observer.locate(frame, prior, seconds))
            second = self._judge.judge(frame, seen, phase, seconds)
            if second.phase.latest > verdict.phase.latest + SECOND_LOOK_MARGIN:
                verdict = second
        chosen = verdict.observation.candidate
        is_clear = max(verdict.evidence.crowding, verdict.evidence.taken) < TOUCHED
        is_calm = is_clear and verdict.phase.latest > self._judge.settings.calm
        self._judged = (chosen.score, _pixels(frame, chosen.box)) if is_calm else None
        return verdict

    def _other_prior(self, seen: Observation, last: Box) -> Box | None:
        if (own := self._judge.association.own_box()) and own.overlap(seen.box) < 0.5:
            return own
        least = max(seen.similarity, self._judge.settings.least_similarity)
        if seen.others and seen.others[0].similarity > least:
            return seen.others[0].box
        # The target may ride with the camera, or have stopped.
        return last if seen.candidate.window.distance(last) > 0.5 * last.size else None

    def _trimmed(self, frame: Frame, seen: Observation) -> Observation:
        """Trackers grow their box over whatever touches the target, and then learn the pair."""
        box, habits = seen.box, self._memory.habits
        anchor = self._memory.anchor(frame.stamp)
        height = anchor.box.h
        expected = Box.around(*box.centre, height * habits.aspect, height)
        if (
            seen.candidate.mask
            or anchor.erraticness > 0.5
            or max(box.w / expected.w, box.h / expected.h) < SWOLLEN
            or seen.similarity > habits.similarity
            or not is_whole(box, frame.bounds)
        ):
            return seen
        for place in self._observer.compare(frame, expected).best_places(3):
            is_part = place.box.intersection(box).area > 0.5 * min(expected.area, box.area)
            if is_part and place.similarity > seen.similarity:
                share = min((place.similarity - seen.similarity) / CLEAR_GAIN, 1.0)
                box = box.towards(place.box, share, share)
                candidates = [replace(seen.candidate, box=box), *seen.runners_up]
                return self._observer.observe(frame, candidates)
        return seen


def is_whole(box: Box, bounds: Box) -> bool:
    return 1 < box.x < bounds.w - box.w - 1 and 1 < box.y < bounds.h - box.h - 1


def _pixels(frame: Frame, box: Box) -> np.ndarray:
    return cv2.resize(frame.crop(box, 12), (6, 6), interpolation=cv2.INTER_AREA)
