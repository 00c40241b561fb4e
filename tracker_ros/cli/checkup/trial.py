"""Runs one tracker on one back end over a drawn occlusion, and prints the outcome as JSON."""

from __future__ import annotations

import json
import logging
import statistics
import sys
import time
from itertools import islice
from typing import Any

import cv2

from tracker_ros import Tracker, TrackerError
from tracker_ros.frame import NOMINAL_PERIOD
from tracker_ros.media import scenes

FIRST, LAST, STRIDE = 10, 130, 2
"""Of the demo's clip: the robot drives behind the wall, and comes out again."""


def run_trial(name: str, backend: str) -> dict[str, Any]:
    tracker = Tracker(name, backend=backend)
    frames = islice(enumerate(scenes.demo_clip()), FIRST, LAST, STRIDE)
    tracker.init(next(frames)[1], scenes.demo_box(FIRST), FIRST * NOMINAL_PERIOD)
    results, seconds = [], []
    for index, image in frames:
        started = time.perf_counter()
        results.append(tracker.update(image, index * NOMINAL_PERIOD))
        seconds.append(time.perf_counter() - started)
    last = results[-1].box
    return {
        "boxes": [result.box for result in results],
        "events": [result.event for result in results if result.event],
        "ends_on_target": bool(last and last.overlap(scenes.demo_box(index)) > 0.5),
        "ms": 1000 * statistics.median(seconds),
        "precision": "/".join(dict.fromkeys(runtime.precision for runtime in tracker.runtimes)),
    }


if __name__ == "__main__":
    logging.basicConfig(format="    %(message)s", level=logging.INFO)
    cv2.setNumThreads(1)
    try:
        print(json.dumps(run_trial(*sys.argv[1:])))
    except TrackerError as error:
        print(error)
        sys.exit(1)
