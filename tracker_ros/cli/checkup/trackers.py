"""Holds every tracker, on every back end, to the drawn truth and to the CPU's boxes."""

from __future__ import annotations

import json
import statistics
from collections.abc import Iterator
from typing import Any

from tracker_ros.cli.checkup import probes
from tracker_ros.cli.checkup.environment import Finding
from tracker_ros.geometry import Box

LEAST_AGREEMENT = 0.9
REPORT = "use the other back end, and report this output"


def try_tracker(name: str, backends: list[str]) -> Iterator[Finding]:
    on_cpu = None
    for backend in backends:
        subject = f"{name} on {backend}"
        outcome = probes.attempt(
            "-m", "tracker_ros.cli.checkup.trial", name, backend, show_log=True
        )
        if not outcome.ok:
            yield Finding(subject, outcome.text, REPORT, True)
            continue
        trial = json.loads(outcome.text)
        yield judged(subject, trial, on_cpu)
        on_cpu = trial if backend == "cpu" else on_cpu


def judged(subject: str, trial: dict[str, Any], on_cpu: dict[str, Any] | None) -> Finding:
    text = f"{trial['ms']:.1f} ms a frame, {trial['precision']}; {', '.join(trial['events'])}"
    is_sound = trial["ends_on_target"] and "lost" in trial["events"]
    if on_cpu:
        agreement = statistics.mean(map(_agreement, trial["boxes"], on_cpu["boxes"]))
        text += f"; overlap with the CPU's boxes {agreement:.3f}"
        is_sound = is_sound and agreement >= LEAST_AGREEMENT and trial["events"] == on_cpu["events"]
    if not is_sound:
        return Finding(subject, f"wrong boxes: {text}", REPORT, True)
    return Finding(subject, text)


def _agreement(a: list[float] | None, b: list[float] | None) -> float:
    return Box(*a).overlap(Box(*b)) if a and b else float(a == b)
