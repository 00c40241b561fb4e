"""Cuts a log into the stretches that the decision gets right or wrong as a whole.

One low frame ends a slide, and one high frame ends a loss, so single frames are the wrong unit.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracker_ros.evaluation.calibration.recording import Log
from tracker_ros.longterm.settings import Settings

RIGHT_SECONDS = 0.5
"""Right boxes are cut into stretches this long."""
BEFORE_SLIDE, AFTER_SLIDE = 0.45, 0.6
"""The time round its first wrong box in which a slide should be noticed."""
BRIEF = 0.25
"""A shorter run of wrong boxes mends itself."""
STRANGERS_SECONDS, RETURN_SECONDS = 3.0, 1.0


class Episode(NamedTuple):
    is_right: bool
    terms: np.ndarray
    weight: float = 1.0


def tracked_episodes(log: Log) -> Iterator[Episode]:
    for rows in _stretches(log, is_lost=False):
        stamps, labels = log.stamps[rows], log.labels[rows]
        for part in _runs(labels == 1):
            if labels[part[0]] == 1:
                yield from _right(log, rows[part], stamps[labels == 0])
            elif (wrong := part[labels[part] == 0]).size and wrong[0]:
                onset, seconds = stamps[wrong[0]], stamps[part[-1]] - stamps[wrong[0]]
                is_near = (stamps >= onset - BEFORE_SLIDE) & (stamps <= onset + AFTER_SLIDE)
                is_near[part[-1] + 1 :] = False
                if seconds > BRIEF:
                    yield Episode(False, log.terms[rows[is_near]], min(seconds / AFTER_SLIDE, 1))
                    if log.is_absent[rows[wrong[0]]] and part[0] == wrong[0]:
                        # What vanishes from one frame to the next is to be lost as fast.
                        yield Episode(False, log.terms[rows[wrong[:2]]])


def lost_episodes(log: Log) -> Iterator[Episode]:
    for rows in _stretches(log, is_lost=True):
        rows = rows[log.ages[rows] >= Settings.confirmation]
        wrong, right = rows[log.labels[rows] == 0], rows[log.labels[rows] == 1]
        for part in _cut(log, wrong, STRANGERS_SECONDS):
            yield Episode(False, log.terms[part])
        for part in _cut(log, right, RETURN_SECONDS)[:1]:
            yield Episode(True, log.terms[part])


def _right(log: Log, rows: np.ndarray, wrong_stamps: np.ndarray) -> Iterator[Episode]:
    for part in _cut(log, rows, RIGHT_SECONDS):
        first, last = log.stamps[part[[0, -1]]]
        if not ((wrong_stamps > last) & (wrong_stamps < last + BEFORE_SLIDE)).any():
            yield Episode(True, log.terms[part], min((last - first + 0.1) / RIGHT_SECONDS, 1))


def _stretches(log: Log, is_lost: bool) -> list[np.ndarray]:
    return [rows for rows in _runs(log.is_lost) if log.is_lost[rows[0]] == is_lost]


def _cut(log: Log, rows: np.ndarray, seconds: float) -> list[np.ndarray]:
    stamps = log.stamps[rows]
    return [rows[part] for part in _runs((stamps - stamps[:1]) // seconds)]


def _runs(values: np.ndarray) -> list[np.ndarray]:
    """The indices of each run of equal values."""
    parts = np.split(np.arange(len(values)), np.flatnonzero(np.diff(values)) + 1)
    return [part for part in parts if part.size]
