"""Start-up time and peak memory, each measured in a process of its own."""

from __future__ import annotations

import logging
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import TypeVar

import cv2

from tracker_ros import Tracker
from tracker_ros.evaluation.benchmark.clip import Clip
from tracker_ros.evaluation.peers import Peer

Figures = TypeVar("Figures")
FRAMES = 5
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def footprint(make: Callable[[], Tracker | Peer], clip: Clip, threads: int) -> dict[str, float]:
    return in_own_process(partial(_measure, make, clip), threads)


def in_own_process(measure: Callable[[], Figures], threads: int) -> Figures:
    # A spawned process would inherit this one's peak; a fork of a fresh server does not.
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context, _prepare, (threads,)) as pool:
        return pool.submit(measure).result()


def _prepare(threads: int) -> None:
    logging.disable()
    cv2.setNumThreads(threads)


def _measure(make: Callable[[], Tracker | Peer], clip: Clip) -> dict[str, float]:
    first, started = clip.image(0), time.perf_counter()
    tracker = make()
    tracker.init(first, clip.box(0))
    seconds = time.perf_counter() - started
    for index in range(1, 2 * FRAMES + 2):
        tracker.update(clip.image(index, with_target=index < FRAMES))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_UNIT
    return {"start_s": round(seconds, 2), "peak_mb": round(peak / 2**20)}
