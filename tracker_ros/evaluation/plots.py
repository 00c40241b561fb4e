"""Success and precision plots, and a timeline for each sequence."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tracker_ros.evaluation.metrics import OVERLAP_STEPS, PIXEL_STEPS, Run


def write_plots(runs: Mapping[str, Mapping[str, Run]], out: Path) -> None:
    for title, steps, label, curve_of, headline in (
        ("success", OVERLAP_STEPS, "overlap above", Run.success_curve, np.mean),
        ("precision", PIXEL_STEPS, "centre within (px)", Run.precision_curve, lambda c: c[20]),
    ):
        figure = Figure(figsize=(5, 4), constrained_layout=True)
        axes = figure.subplots()
        for name, own in runs.items():
            curve = np.mean([curve_of(run) for run in own.values()], axis=0)
            axes.plot(steps, curve, label=f"{name} [{headline(curve):.3f}]")
        axes.set(title=title.title(), xlabel=label, ylabel="share of frames", ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(out / f"{title}.png", dpi=120)

    (out / "timelines").mkdir(exist_ok=True)
    for sequence in next(iter(runs.values())):
        figure = _timeline(sequence, {name: own[sequence] for name, own in runs.items()})
        figure.savefig(out / "timelines" / f"{sequence}.png", dpi=90)


def _timeline(sequence: str, runs: Mapping[str, Run]) -> Figure:
    figure = Figure(figsize=(10, 1 + 1.5 * len(runs)), constrained_layout=True)
    figure.suptitle(sequence.replace("$", r"\$"))
    rows = figure.subplots(len(runs), sharex=True, squeeze=False)[:, 0]
    for axes, (name, run) in zip(rows, runs.items(), strict=True):
        frames = np.arange(len(run.truth))
        axes.fill_between(frames, 0, 1, ~run.present, step="mid", color="0.85", label="absent")
        axes.fill_between(frames, -0.12, -0.02, ~run.answered, step="mid", color="C3", label="lost")
        axes.plot(run.overlaps(), label="overlap", linewidth=1)
        axes.plot(run.scores, label="score", linewidth=1)
        axes.set(ylabel=name, ylim=(-0.14, 1.04))
    rows[0].legend(loc="upper left", bbox_to_anchor=(1, 1))
    rows[-1].set_xlabel("frame")
    return figure
