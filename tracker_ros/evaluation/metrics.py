"""Scores a tracker's boxes against labels. Boxes are `(n, 4)`, with NaN rows for "no box"."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.media.source import DEFAULT_FPS

OVERLAP_STEPS = np.linspace(0, 1, 21)
PIXEL_STEPS = np.arange(51)
ON_TARGET = 0.5
SCORE_BINS = 10
CLEAR_FRAMES = 5
"""A `lost` is false if the labels show the target for this many frames on either side."""
HALF_VISIBLE = 0.5
KEPT_OVERLAP, WRONG_OVERLAP = 0.3, 0.1
LEAVING_SECONDS = 0.25
"""Labels end while a part of the person still shows, so a box is not wrong at once."""
HIJACK_SECONDS = 1.0


@dataclass(frozen=True)
class Run:
    """One tracker on one sequence."""

    truth: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    seconds: np.ndarray
    """What each frame took; NaN for the first."""
    rate: float = DEFAULT_FPS
    """Scored frames a second."""
    visibility: np.ndarray | None = None

    @property
    def present(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.truth[:, 0]))

    @property
    def answered(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.boxes[:, 0]))

    def overlaps(self) -> np.ndarray:
        return self._compare(Box.overlap, otherwise=0.0)

    def success_curve(self) -> np.ndarray:
        return np.asarray(np.greater.outer(self.overlaps()[self.present], OVERLAP_STEPS).mean(0))

    def precision_curve(self) -> np.ndarray:
        distances = self._compare(Box.distance, otherwise=math.inf)[self.present]
        return np.asarray(np.less_equal.outer(distances, PIXEL_STEPS).mean(0))

    def f_score(self) -> float:
        """The harmonic mean of overlap precision and recall, which share their numerator."""
        return float(2 * self.overlaps().sum() / (self.answered.sum() + self.present.sum()))

    def redetection_delays(self) -> list[float]:
        """For each return of the target, the frames until a box is on it; infinite if none is."""
        hits, present = self.overlaps() > ON_TARGET, self.present
        edges = np.flatnonzero(np.diff(present)) + 1
        stays = zip(np.split(present, edges)[1:], np.split(hits, edges)[1:], strict=True)
        return [float(hit.argmax()) if hit.any() else math.inf for seen, hit in stays if seen[0]]

    def false_losses(self) -> int:
        losses = np.flatnonzero(self.answered[:-1] & ~self.answered[1:]) + 1
        present = self.present
        return sum(
            bool(present[max(frame - CLEAR_FRAMES, 0) : frame + CLEAR_FRAMES + 1].all())
            for frame in losses
        )

    def kept(self) -> float:
        if self.visibility is None:
            return math.nan
        return _mean(self.overlaps()[self.visibility >= HALF_VISIBLE] >= KEPT_OVERLAP)

    def wrong_frames(self) -> np.ndarray:
        """Where the box is on something else, or comes after the target has left."""
        frames = np.arange(len(self.truth))
        last_present = np.maximum.accumulate(np.where(self.present, frames, 0))
        seconds_gone = (frames - last_present) / self.rate
        is_judged = self.present | (seconds_gone > LEAVING_SECONDS)
        return np.asarray(self.answered & is_judged & (self.overlaps() < WRONG_OVERLAP))

    def is_hijacked(self) -> bool:
        stretches = (len(list(group)) for wrong, group in groupby(self.wrong_frames()) if wrong)
        return max(stretches, default=0) >= HIJACK_SECONDS * self.rate

    def _compare(self, measure: Callable[[Box, Box], float], otherwise: float) -> np.ndarray:
        values = np.full(len(self.truth), otherwise)
        for frame in np.flatnonzero(self.present & self.answered):
            values[frame] = measure(Box(*self.boxes[frame]), Box(*self.truth[frame]))
        return values


def summarise(runs: list[Run]) -> dict[str, float]:
    """The first four figures and the crowd's weigh sequences equally; the others pool frames."""
    delays = [delay for run in runs for delay in run.redetection_delays()]
    minutes = sum(run.present.sum() / run.rate for run in runs) / 60
    return {
        "auc": _mean(run.success_curve().mean() for run in runs),
        "p20": _mean(run.precision_curve()[20] for run in runs),
        "f": _mean(run.f_score() for run in runs),
        "phantom": _mean(_mean(run.answered[~run.present]) for run in runs),
        "refind": float(np.median(delays)) if delays else math.nan,
        "false_lost": sum(run.false_losses() for run in runs) / minutes,
        "ece": calibration_error(runs),
        "ms": 1000 * _mean(np.concatenate([run.seconds[run.answered] for run in runs])),
        "ms_lost": 1000 * _mean(np.concatenate([run.seconds[~run.answered] for run in runs])),
    } | _summarise_crowds([run for run in runs if run.visibility is not None])


def _summarise_crowds(runs: list[Run]) -> dict[str, float]:
    if not runs:
        return {}
    return {
        "kept": _mean(run.kept() for run in runs),
        "wrong": _mean(run.wrong_frames().sum() / max(run.answered.sum(), 1) for run in runs),
        "hijacked": _mean(run.is_hijacked() for run in runs),
    }


def calibration_error(runs: list[Run]) -> float:
    """How far scores are from the share of boxes on target, over frames that have a box."""
    scores = np.concatenate([run.scores[run.answered] for run in runs])
    hits = np.concatenate([run.overlaps()[run.answered] > ON_TARGET for run in runs])
    if np.isnan(scores).any():
        return math.nan
    bins = np.minimum(scores * SCORE_BINS, SCORE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, scores - hits)).sum() / len(scores))


def _mean(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return float(np.mean(known)) if known else math.nan
