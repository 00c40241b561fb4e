"""What further targets cost: several in one `MultiTracker`, against one."""

from __future__ import annotations

import mmap
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from tracker_ros import MultiTracker
from tracker_ros.evaluation.benchmark.clip import CROWD, Crowd
from tracker_ros.evaluation.benchmark.footprint import in_own_process
from tracker_ros.evaluation.benchmark.timing import WARM_UP

Maker = Callable[[], MultiTracker]
STATM = Path("/proc/self/statm")


def crowd_cost(make: Maker, frames: int, threads: int) -> dict[str, float | None]:
    return in_own_process(partial(_measure, make, frames), threads)


def _measure(make: Maker, frames: int) -> dict[str, float | None]:
    """The two take turns on the same scene, so that both meet the same machine load."""
    crowd, one, many = Crowd(), make(), make()
    one.add(crowd.image(0), crowd.boxes(0)[0])
    many.add(crowd.image(0), crowd.boxes(0)[0])
    for index in range(1, WARM_UP):  # The back end takes its own memory on its first calls.
        for tracker in (one, many):
            tracker.update(crowd.image(index))
    before = _resident_megabytes()
    for box in crowd.boxes(WARM_UP - 1)[1:]:
        many.add(crowd.image(WARM_UP - 1), box)
    seconds, tracked = [], []
    for index in range(WARM_UP, 2 * WARM_UP + frames):
        for tracker in (one, many):
            image, started = crowd.image(index), time.perf_counter()
            results = tracker.update(image)
            seconds.append(time.perf_counter() - started)
        tracked.append(sum(result.box is not None for result in results.values()))
    single, several = np.reshape(seconds, (-1, 2))[WARM_UP:].mean(0)
    return {
        "targets": CROWD,
        "tracked": round(float(np.mean(tracked[WARM_UP:])), 2),
        "over_one": round(float(several / single), 2),
        "mb_each": round((_resident_megabytes() - before) / (CROWD - 1), 1) if before else None,
    }


def _resident_megabytes() -> float:
    """0 outside Linux. The peak would not do: loading a model can hide what targets add."""
    return int(STATM.read_text().split()[1]) * mmap.PAGESIZE / 2**20 if STATM.exists() else 0.0
