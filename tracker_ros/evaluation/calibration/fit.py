"""A logistic regression over episodes, in which each kind of evidence keeps its sign."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.evaluation.calibration.episodes import Episode
from tracker_ros.longterm.evidence import IN_FAVOUR
from tracker_ros.longterm.weights import TERMS, Logistic

SHARPNESS = 3.0
"""Of the soft minimum or maximum that stands for an episode's odds."""
PENALTY = 2e-3
"""On the squared change of each weight: labelled slides are few, and would be learned by heart."""
ENOUGH_EPISODES = 20
"""With fewer of either kind, the weights and the bias move less."""
DAMPING = 0.01
"""Far from the optimum the loss is nearly straight, and a plain Newton step would overshoot."""
STEPS, SWEEPS = 100, 20


class Examples:
    """`extreme` is -1 where the lowest frame decides an episode, and 1 where the highest does."""

    def __init__(self, episodes: Sequence[Episode], terms: Sequence[str], extreme: int) -> None:
        self.is_right = np.array([episode.is_right for episode in episodes], bool)
        if self.is_right.all() or not self.is_right.any():
            raise InputError(
                "the sequences must have the target both followed and lost, "
                "and other things that hide it or draw the box away"
            )
        self.terms, self._sharpness = terms, extreme * SHARPNESS
        columns = [TERMS.index(term) for term in terms]
        rows = np.vstack([episode.terms[:, columns] for episode in episodes])
        self.rows = np.column_stack([rows, np.ones(len(rows))])
        self._counts = np.array([len(episode.terms) for episode in episodes])
        self._starts = np.cumsum(self._counts) - self._counts
        self.weights = np.array([episode.weight for episode in episodes])

    def pooled(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each episode's odds, and their gradients."""
        scaled = self._sharpness * (self.rows @ coefficients)
        totals = np.logaddexp.reduceat(scaled, self._starts)
        shares = np.exp(scaled - totals.repeat(self._counts))
        odds = (totals - np.log(self._counts)) / self._sharpness
        return odds, np.add.reduceat(self.rows * shares[:, None], self._starts)


def fit(examples: Examples, start: Logistic, right_share: float) -> Logistic:
    """The right episodes together weigh `right_share`, and the wrong ones the rest."""
    is_right, weights = examples.is_right, examples.weights.copy()
    weights[is_right] *= right_share / weights[is_right].sum()
    weights[~is_right] *= (1 - right_share) / weights[~is_right].sum()
    signs = [1 if term.removeprefix("mean_") in IN_FAVOUR else -1 for term in examples.terms]
    scarcity = max(ENOUGH_EPISODES / min(is_right.sum(), (~is_right).sum()), 1.0)
    penalty = 2 * PENALTY * np.diag([scarcity] * len(signs) + [scarcity - 1])
    coefficients = np.array([start.terms.get(term, 0.0) for term in (*examples.terms, "bias")])
    first = coefficients.copy()
    for _ in range(STEPS):
        odds, slopes = examples.pooled(coefficients)
        chances = 0.5 + 0.5 * np.tanh(odds / 2)
        gradient = (weights * (chances - is_right)) @ slopes + penalty @ (coefficients - first)
        curvature = (slopes.T * weights * chances * (1 - chances)) @ slopes + penalty
        curvature += DAMPING * np.eye(len(curvature))
        coefficients += 0.5 * _newton_step(coefficients, gradient, curvature, [*signs, 0])
    rounded = coefficients.round(2).tolist()
    return Logistic({"bias": rounded.pop(), **dict(zip(examples.terms, rounded, strict=True))})


def _newton_step(
    start: np.ndarray, gradient: np.ndarray, curvature: np.ndarray, signs: list[int]
) -> np.ndarray:
    """By coordinate descent, which can stop each weight at zero."""
    step = np.zeros(len(start))
    for _ in range(SWEEPS):
        for index, sign in enumerate(signs):
            step[index] -= (gradient[index] + curvature[index] @ step) / curvature[index, index]
            if sign * (start[index] + step[index]) < 0:
                step[index] = -start[index]
    return step
