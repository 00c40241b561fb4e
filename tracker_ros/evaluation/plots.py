"""Success and precision plots, and a timeline for each sequence."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tracker_ros.evaluation.metrics import OVERLAP_STEPS, PIXEL_STEPS, Run
from tracker_ros.files.writing import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_files(out: Path, sequences: Iterable[str]) -> dict[str, Path]:
    names = ["success", "precision", *(f"timelines/{sequence}" for sequence in sequences)]
    return {name: out / f"{name}.png" for name in names}


def write_plots(runs: Mapping[str, Mapping[str, Run]], out: Path) -> None:
    sequences = next(iter(runs.values()))
    files = plot_files(out, sequences)
    for title, steps, label, curve_of, headline in (
        ("success", OVERLAP_STEPS, "overlap above", Run.success_curve, np.mean),
        ("precision", PIXEL_STEPS, "centre within (px)", Run.precision_curve, lambda c: c[20]),
    ):
        figure = _figure(5, 4)
        axes = figure.subplots()
        for name, own in runs.items():
            curve = np.mean([curve_of(run) for run in own.values()], axis=0)
            axes.plot(steps, curve, label=f"{name} [{headline(curve):.3f}]")
        axes.set(title=title.title(), xlabel=label, ylabel="share of frames", ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        axes.legend()
        with replacing(files[title]) as partial:
            figure.savefig(partial, dpi=120)

    for sequence in sequences:
        figure = _timeline(sequence, {name: own[sequence] for name, own in runs.items()})
        with replacing(files[f"timelines/{sequence}"]) as partial:
            figure.savefig(partial, dpi=90)


def _figure(width: float, height: float) -> Figure:
    from matplotlib.figure import Figure  # It is optional.

    return Figure(figsize=(width, height), constrained_layout=True)


def _timeline(sequence: str, runs: Mapping[str, Run]) -> Figure:
    figure = _figure(10, 1 + 1.5 * len(runs))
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
