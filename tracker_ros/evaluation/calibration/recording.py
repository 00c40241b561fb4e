"""Runs a tracker through a sequence under supervision, and logs the evidence that it meets.

Left alone, a good decision meets few slides and resumes before a candidate shows its worst. So one
pass follows every slide for a while, and both hold each candidate back.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tracker_ros import Box, Tracker
from tracker_ros.evaluation.metrics import HALF_VISIBLE
from tracker_ros.evaluation.sequences import Sequence
from tracker_ros.longterm.decision import LOST, Phase
from tracker_ros.longterm.evidence import Evidence
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.weights import TERMS

RIGHT, WRONG = 0.35, 0.12
"""Overlaps. Between them, and while the target is mostly hidden, either answer will do."""
HELD_SECONDS = 0.8
"""How long a slide is followed, and a right candidate held back."""
LEAVING_SECONDS = 1.6
LENIENT = Settings(lost_threshold=0.001, lost_timeout=0, doubtful=0.01, sure=0.2, second_look=0.25)
"""With these, hardly any evidence ends a slide."""


class Log(NamedTuple):
    """One row for each observation."""

    stamps: np.ndarray
    is_lost: np.ndarray
    ages: np.ndarray
    """Of the tracklet."""
    labels: np.ndarray
    """1 where the box is right, 0 where it is wrong, and NaN where either answer will do."""
    is_absent: np.ndarray
    terms: np.ndarray


class Labeller:
    """Says whether a box is right, for one frame after another."""

    def __init__(self, sequence: Sequence, bounds: Box) -> None:
        self._sequence, self._bounds = sequence, bounds
        self._last_labelled = 0

    def label(self, index: int, box: Box) -> tuple[float, float]:
        """The box's overlap with the truth, and its label."""
        sequence, truth = self._sequence, Box(*self._sequence.boxes[index].tolist())
        if math.isnan(truth.x):
            return 0.0, math.nan if self._is_leaving(index, box) else 0.0
        self._last_labelled, overlap = index, box.intersection(self._bounds).overlap(truth)
        is_shown = sequence.visibility is None or sequence.visibility[index] >= HALF_VISIBLE
        return (
            overlap,
            0.0 if overlap < WRONG else 1.0 if overlap >= RIGHT and is_shown else math.nan,
        )

    def _is_leaving(self, index: int, box: Box) -> bool:
        """In crowds, labels may end while the person is still on the way out."""
        last = Box(*self._sequence.boxes[self._last_labelled].tolist())
        is_soon = index - self._last_labelled < LEAVING_SECONDS * self._sequence.rate
        return self._sequence.visibility is not None and is_soon and box.overlap(last) > 0


class Supervisor:
    def __init__(self, sequence: Sequence, bounds: Box, sure: float) -> None:
        self._sequence, self._labeller, self._sure = sequence, Labeller(sequence, bounds), sure
        self._since: dict[bool, float] = {}
        """From when the box has been wrong while tracked, or right while lost."""
        self._rows: list[tuple[float, ...]] = []
        self.index = 0

    def __call__(self, box: Box, evidence: Evidence, before: Phase, after: Phase) -> Phase:
        stamp, is_lost = self._sequence.stamp(self.index), before.is_lost
        overlap, label = self._labeller.label(self.index, box)
        is_absent = math.isnan(self._sequence.boxes[self.index, 0])
        terms = evidence + (after.mean or evidence)
        self._rows.append((stamp, is_lost, after.seconds, label, is_absent, *terms))
        since = self._since.get(is_lost, stamp)
        self._since = {is_lost: since} if label == is_lost else {}
        is_over = bool(self._since) and stamp - since >= HELD_SECONDS
        if is_lost:
            score = max(after.score, self._sure) if label == 1 else after.score
            return after._replace(is_lost=not is_over, score=score, latest=score)
        if is_over:
            return LOST
        # The gallery stays clean, so that later rows tell what the evidence means when it is.
        is_astray = overlap < (RIGHT + WRONG) / 2
        return after._replace(latest=min(after.latest, 0.99 * self._sure)) if is_astray else after

    def log(self) -> Log:
        rows = np.array(self._rows).reshape(-1, len(Log._fields) - 1 + len(TERMS))
        stamps, is_lost, ages, labels, is_absent = rows[:, : -len(TERMS)].T
        return Log(stamps, is_lost > 0, ages, labels, is_absent > 0, rows[:, -len(TERMS) :])


def record(tracker: Tracker, sequence: Sequence, follows_slides: bool) -> Log:
    """It changes the tracker's settings."""
    tracker.settings = settings = LENIENT if follows_slides else Settings(lost_timeout=0)
    images = iter(sequence.frames())
    first = next(images)
    tracker.init(first, sequence.boxes[0].tolist())
    bounds = Box(0, 0, first.shape[1], first.shape[0])
    supervisor = tracker.supervisor = Supervisor(sequence, bounds, settings.sure)
    for supervisor.index, image in enumerate(images, 1):
        tracker.update(image, sequence.stamp(supervisor.index))
    tracker.supervisor = None
    return supervisor.log()
