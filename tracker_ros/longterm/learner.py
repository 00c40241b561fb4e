"""Collects views of the target and of its distractors, from the frames that are sure."""

from __future__ import annotations

from collections import deque

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.follower import is_whole
from tracker_ros.longterm.identity import Identity
from tracker_ros.longterm.judge import Judge
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.neighbours import TWIN, meets
from tracker_ros.longterm.observer import Observation, Observer, Place
from tracker_ros.longterm.sweep import tiles

SURVEY = (1.0, 12), (1.6, 3), (0.6, 3)
"""Sizes at which to look for distractors, and how many of the nearest tiles of each."""
RUNNER_UP_SHARE = 0.6
KNOWN_TARGET, KNOWN_OTHER = 0.9, 0.07
IDENTICAL = 0.8
COARSENESS = 0.1
"""By how much a scan may underrate a twin that stands between its places."""


class Learner:
    def __init__(
        self, observer: Observer, judge: Judge, memory: Memory, bounds: Box, box: Box
    ) -> None:
        self._observer, self._judge, self._memory = observer, judge, memory
        self._survey = deque(self._tiles(bounds, box, SURVEY[:1]))
        self._next_survey: float | None = None
        """None during the first round, which does not wait."""

    def learn(self, frame: Frame, seen: Observation, motion: Motion, seconds: float) -> None:
        memory, box = self._memory, seen.box
        aspect = box.w / box.h if is_whole(box, frame.bounds) else memory.habits.aspect
        memory.accustom(seen.candidate.score, seen.similarity, aspect, motion, seconds)
        views, others = [], self._surveyed(frame, box)
        if frame.stamp >= memory.next_view:
            views = memory.offer(seen.descriptor, motion, frame.stamp, self._judge.settings)
            if self._judge.association.is_crowded(box):
                views = []
            # If the box has just slid, the target itself is where the checkpoint expects it.
            expected = memory.anchor(frame.stamp).box
            for place in seen.others + _runners_up(seen, memory.identity):
                if not meets(place.box, expected):
                    self._observer.neighbours.offer(place.box, place.descriptor)
                    others.append(place)
            others += self._known_others(frame, box)
        # What the model already gets right would change little, and a fit is costly.
        views = [view for view in views if memory.identity.similarity(view) < KNOWN_TARGET]
        distractors = [place.descriptor for place in others if place.similarity > KNOWN_OTHER]
        if views or distractors:
            memory.identity.learn(views, distractors)

    def _known_others(self, frame: Frame, box: Box) -> list[Place]:
        """The other targets, and one of the things that the detector sees."""
        views = [(r.motion.box, r.view) for r in self._judge.rivals if r.view is not None]
        if other := self._judge.association.next_distractor(box):
            views.append((other, self._observer.compare(frame, other).features.own_descriptor()))
        identity, places = self._memory.identity, []
        for at, view in views:
            if not meets(at, box):
                self._observer.neighbours.offer(at, view)
                places.append(Place(at, identity.similarity(view), view))
        # A twin is told by its path. As a distractor it would only teach doubt of the target.
        return [place for place in places if identity.likeness(place.descriptor) < IDENTICAL]

    def _surveyed(self, frame: Frame, box: Box) -> list[Place]:
        """The look-alikes in the next tile, if one is due."""
        if self._next_survey is not None and frame.stamp < self._next_survey:
            return []
        if self._next_survey is not None or not self._survey:
            self._next_survey = frame.stamp + self._judge.settings.survey_period
        self._survey = self._survey or deque(self._tiles(frame.bounds, box, SURVEY))
        places = self._observer.compare(frame, self._survey.popleft(), True).best_places(3, box)
        identity = self._memory.identity
        for index, place in enumerate(places):
            if identity.likeness(place.descriptor) > TWIN - COARSENESS:
                view = self._observer.compare(frame, place.box).features.own_descriptor()
                places[index] = place._replace(descriptor=view)
                if identity.likeness(view) > TWIN:
                    self._observer.neighbours.offer(place.box, view)
        return places

    def _tiles(self, bounds: Box, box: Box, sizes: tuple[tuple[float, int], ...]) -> list[Box]:
        span = self._observer.tile_span
        return [t for scale, most in sizes for t in tiles(bounds, box.grown(scale), span, most)]


def _runners_up(seen: Observation, identity: Identity) -> list[Place]:
    """What nearly drew the tracker away, even where the identity model has no peak."""
    features, known = seen.map.features, [seen.box, *(place.box for place in seen.others)]
    return [
        Place(other.box, identity.similarity(descriptor), descriptor)
        for other in seen.runners_up
        if other.score > RUNNER_UP_SHARE * seen.candidate.score
        and not any(meets(other.box, box) for box in known)
        and (descriptor := features.descriptor_at(other.box)) is not None
    ]
