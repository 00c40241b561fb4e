"""Collects views of the target and of its distractors, from the frames that are sure."""

from __future__ import annotations

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.follower import is_whole
from tracker_ros.longterm.judge import Judge
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.neighbours import meets
from tracker_ros.longterm.observer import Observation, Observer, Place
from tracker_ros.longterm.survey import Survey, surely_others

EARLY_SURVEY = 0.09
"""Seconds."""
RUNNER_UP_SHARE = 0.6
KNOWN_TARGET, KNOWN_OTHER = 0.9, 0.07
PART_SHARE = 0.7
IDENTICAL = 0.8


class Learner:
    def __init__(
        self, observer: Observer, judge: Judge, memory: Memory, bounds: Box, box: Box
    ) -> None:
        self._observer, self._judge, self._memory = observer, judge, memory
        self.survey = Survey(observer, memory, bounds, box)

    def learn(self, frame: Frame, seen: Observation, motion: Motion, seconds: float) -> None:
        memory, box = self._memory, seen.box
        aspect = box.w / box.h if is_whole(box, frame.bounds) else memory.habits.aspect
        memory.accustom(seen.candidate.score, seen.similarity, aspect, motion, seconds)
        views, others = [], self.survey.look(frame, box, self._judge.settings)
        if frame.stamp >= memory.next_view:
            views = memory.offer(seen.view, motion, frame.stamp, self._judge.settings)
            if self._judge.association.is_crowded(box):
                views = []
            beside = [place for place in seen.others if not _may_be_part(place, seen)]
            beside += self._runners_up(frame, seen)
            for place in surely_others(beside, memory.anchor(frame.stamp)):
                self._observer.neighbours.offer(place.box, place.descriptor)
                others.append(place)
            others += self._known_others(frame, box)
        self._teach(views, others)

    def use_spare_time(self, frame: Frame, box: Box) -> None:
        """Does the part of the survey that would soon fall on a busy frame."""
        self._teach([], self.survey.look(frame, box, self._judge.settings, EARLY_SURVEY))

    def _teach(self, views: list[np.ndarray], others: list[Place]) -> None:
        identity = self._memory.identity
        # What the model already gets right would change little, and a fit is costly.
        views = [view for view in views if identity.similarity(view) < KNOWN_TARGET]
        distractors = [place.descriptor for place in others if place.similarity > KNOWN_OTHER]
        if views or distractors:
            identity.learn(views, distractors)

    def _runners_up(self, frame: Frame, seen: Observation) -> list[Place]:
        """What nearly drew the tracker away, even where the identity model has no peak."""
        known, places = [seen.box, *(place.box for place in seen.others)], []
        for other in seen.runners_up:
            is_strong = other.score > RUNNER_UP_SHARE * seen.candidate.score
            if is_strong and not any(meets(other.box, box) for box in known):
                view = seen.map.features.descriptor_at(other.box)
                view = self._observer.descriptor_of(frame, other.box) if view is None else view
                places.append(Place(other.box, self._memory.identity.similarity(view), view))
        return places

    def _known_others(self, frame: Frame, box: Box) -> list[Place]:
        """The other targets, and one of the things that the detector sees."""
        views = [(r.motion.box, r.view) for r in self._judge.rivals if r.view is not None]
        if other := self._judge.association.next_distractor(box):
            views.append((other, self._observer.descriptor_of(frame, other)))
        identity, places = self._memory.identity, []
        for at, view in views:
            if not meets(at, box):
                self._observer.neighbours.offer(at, view)
                places.append(Place(at, identity.similarity(view), view))
        # A twin is told by its path. As a distractor it would only teach doubt of the target.
        return [place for place in places if identity.likeness(place.descriptor) < IDENTICAL]


def _may_be_part(place: Place, seen: Observation) -> bool:
    """Beside a box that sits askew, the rest of the target looks like a twin."""
    is_touching = place.box.intersection(seen.box).area > 0
    return is_touching and place.similarity > PART_SHARE * seen.similarity
