"""All that is learned about one target, kept so that the newest part can be undone."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.describer import Describer, View
from tracker_ros.longterm.identity import Identity, dot
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.settings import Settings
from tracker_ros.trackers.base import TrackerState

FIRST_SCALES = 1.15, 0.85
HABIT_SECONDS = 1.5
"""The span of the usual score, similarity and shape."""
YOUTH = 0.25
"""Waits are at most this share of a target's age: a single view soon stops resembling it."""


class Habits(NamedTuple):
    """Running means over the sure frames."""

    aspect: float
    score: float = 0.0
    similarity: float = 0.85
    erraticness: float = 0.0
    seconds: float = 0.0


class Checkpoint(NamedTuple):
    stamp: float
    view: View
    state: TrackerState
    habits: Habits
    motion: Motion
    camera: complex
    """The sum of the camera's shifts until then."""


class Memory:
    def __init__(
        self,
        identity: Identity,
        state: TrackerState,
        view: View,
        motion: Motion,
        now: float,
        habits: Habits,
    ) -> None:
        self.identity, self.state, self.habits, self.camera = identity, state, habits, 0j
        self.checkpoint = Checkpoint(now, view, state.copy(), habits, motion, 0j)
        self._quarantine: deque[Checkpoint] = deque()
        self.views, self.next_view = 0, now

    @classmethod
    def of_first_view(
        cls, describer: Describer, settings: Settings, state: TrackerState, frame: Frame, box: Box
    ) -> Memory:
        mirrored = box._replace(x=box.x + box.w, w=-box.w)
        first = describer.describe(frame, box).own_view()
        variants = [
            describer.descriptor_of(frame, b) for b in (mirrored, *map(box.grown, FIRST_SCALES))
        ]
        identity = Identity(first.descriptor, settings.gallery, settings.distractors)
        identity.learn(variants, describer.scan(frame, box).spread_over(frame.bounds, box))
        motion, habits = Motion.starting_at(box), Habits(box.w / box.h)
        return cls(identity, state, first, motion, frame.stamp, habits)

    def anchor(self, now: float) -> Motion:
        """Where the target should be, by what was known before any present trouble began."""
        then = self.checkpoint
        return then.motion.predicted(now - then.stamp, self.camera - then.camera)

    def recent_cosine(self, centred: np.ndarray, before: float) -> float:
        """With the nearest view in quarantine that is older than `before`."""
        views = [each.view.descriptor for each in self._quarantine if each.stamp < before]
        return float(dot(self.identity.centred(np.array(views)), centred).max()) if views else 0.0

    def accustom(
        self, score: float, similarity: float, aspect: float, motion: Motion, seconds: float
    ) -> None:
        old = self.habits
        age = old.seconds + seconds
        rate = max(1 - math.exp(-seconds / HABIT_SECONDS), seconds / age)
        self.habits = Habits(
            old.aspect * (aspect / old.aspect) ** min(rate * 0.5, 3 * seconds),
            old.score + rate * (score - old.score),
            old.similarity + rate * (similarity - old.similarity),
            old.erraticness + rate * (motion.erraticness - old.erraticness),
            age,
        )

    def offer(self, view: View, motion: Motion, now: float, settings: Settings) -> list[np.ndarray]:
        """Puts a view in quarantine, and gives those that have passed it."""
        longest = YOUTH * now
        self.next_view = now + min(settings.learning_period, longest)
        self._quarantine.append(
            Checkpoint(now, view, self.state.copy(), self.habits, motion, self.camera)
        )
        passed = []
        while self._quarantine[0].stamp < now - min(settings.quarantine, longest):
            self.checkpoint = self._quarantine.popleft()
            passed.append(self.checkpoint.view.descriptor)
        self.views += len(passed)
        return passed

    def doubt(self) -> None:
        self._quarantine.clear()

    def undo(self) -> None:
        self.doubt()
        self.state, self.habits = self.checkpoint.state.copy(), self.checkpoint.habits

    def move(self, motion: Motion, now: float, view: View | None = None) -> None:
        """The target is known to be somewhere else than the checkpoint says."""
        self.checkpoint = self.checkpoint._replace(
            stamp=now, view=view or self.checkpoint.view, motion=motion, camera=self.camera
        )
        self.doubt()

    def mend(self, old: Box, new: Box) -> None:
        """The user has corrected the box, and the remembered paths had the same error."""
        self.checkpoint, *waiting = (
            each._replace(motion=each.motion.moved_to(each.motion.box.changed_like(old, new)))
            for each in (self.checkpoint, *self._quarantine)
        )
        self._quarantine = deque(waiting)
