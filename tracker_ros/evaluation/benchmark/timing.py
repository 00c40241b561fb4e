"""Times trackers frame by frame, in turns, so that all meet the same machine load."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracker_ros import Tracker
from tracker_ros.evaluation.benchmark.clip import Clip
from tracker_ros.evaluation.peers import Peer
from tracker_ros.frame import NOMINAL_PERIOD, Frame

WARM_UP = 15
"""Frames that are left out: a new target's surroundings are surveyed on each of its first few."""
SETTLING = 8
"""Frames after the target has gone, in which a tracker decides that it is lost."""
_spent: Counter[str] = Counter()


def _counted(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def counted(*args: Any, **kwargs: Any) -> Any:
        started = time.perf_counter_ns()
        try:
            return function(*args, **kwargs)
        finally:
            _spent[part] += time.perf_counter_ns() - started

    return counted


@dataclass(frozen=True, eq=False)
class _TimedFrame(Frame):
    crop = _counted("crop", Frame.crop)


def instrument(tracker: Tracker) -> Tracker:
    for runtime in tracker.runtimes:
        runtime.run = _counted("graph", runtime.run)  # type: ignore[method-assign]
    return tracker


def time_clips(
    clips: Mapping[str, Clip],
    trackers: Mapping[tuple[str, str], Tracker | Peer],
    frames: int,
    on_frame: Callable[[], object],
) -> dict[tuple[str, str], dict[str, Any]]:
    """`trackers` has one for each size and name. Times are in milliseconds."""
    for (size, _), tracker in trackers.items():
        tracker.init(clips[size].image(0), clips[size].box(0))
    rows = defaultdict(list)
    gone = WARM_UP + frames
    for index in range(1, frame_count(frames) + 1):
        for key, tracker in trackers.items():
            # Each gets an image of its own, or the first would fetch it into the cache for all.
            image, truth = clips[key[0]].image(index, index <= gone), clips[key[0]].box(index)
            _spent.clear()
            started = time.perf_counter_ns()
            if isinstance(tracker, Tracker):
                box = tracker.update(_TimedFrame(image, index * NOMINAL_PERIOD)).box
            else:
                box = tracker.update(image).box
            times = np.array([time.perf_counter_ns() - started, _spent["crop"], _spent["graph"]])
            if WARM_UP < index <= gone and box and box.overlap(truth):
                rows[key, "tracking"].append(times / 1e6)
            elif index > gone + SETTLING and not box:
                rows[key, "lost"].append(times / 1e6)
        on_frame()
    return {
        key: {phase: _summary(rows[key, phase]) for phase in ("tracking", "lost")}
        for key in trackers
    }


def frame_count(frames: int) -> int:
    return WARM_UP + frames + SETTLING + frames


def _summary(rows: list[np.ndarray]) -> dict[str, float] | None:
    if not rows:
        return None
    total, crop, graph = np.transpose(rows)
    figures = {"median": np.median(total), "p99": np.percentile(total, 99), "mean": total.mean()}
    figures["p99_over_median"] = figures["p99"] / figures["median"]
    if graph.any():
        figures |= {
            "crop": crop.mean(),
            "graph": graph.mean(),
            "rest": (total - crop - graph).mean(),
        }
    return {"frames": len(rows)} | {name: round(float(x), 3) for name, x in figures.items()}
