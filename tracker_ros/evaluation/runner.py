"""Runs trackers once through a sequence, from its first label and without restarts."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

import numpy as np

from tracker_ros import InputError, Tracker
from tracker_ros.evaluation.metrics import Run
from tracker_ros.evaluation.peers import Peer
from tracker_ros.evaluation.sequences import Sequence


def run_sequence(
    sequence: Sequence,
    trackers: Mapping[str, Tracker | Peer],
    on_frame: Callable[[], object] = lambda: None,
    every: int = 1,
) -> dict[str, Run]:
    """Trackers take turns on each frame, so that their times meet the same machine load."""
    truth = sequence.boxes[::every]
    if np.isnan(truth[0, 0]):
        raise InputError("the first label must show the target")
    unknown = np.full(len(truth), np.nan)
    rate = sequence.rate / every
    shown = None if sequence.visibility is None else sequence.visibility[::every]
    runs = {
        name: Run(truth, np.full_like(truth, np.nan), unknown.copy(), unknown.copy(), rate, shown)
        for name in trackers
    }
    for number, image in enumerate(sequence.frames()):
        on_frame()
        index, is_skipped = divmod(number, every)
        if is_skipped:
            continue
        for name, tracker in trackers.items():
            run = runs[name]
            if index:
                started = time.perf_counter()
                result = tracker.update(image, sequence.stamp(number))
                run.seconds[index] = time.perf_counter() - started
            else:
                result = tracker.init(image, truth[0].tolist())
            run.boxes[index], run.scores[index] = result.box or np.nan, result.score
    return runs
