"""From the logs of supervised runs to a model's weights."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain

from tracker_ros.evaluation.calibration.episodes import lost_episodes, tracked_episodes
from tracker_ros.evaluation.calibration.fit import Examples, fit
from tracker_ros.evaluation.calibration.recording import Log
from tracker_ros.longterm.weights import Weights

TRACKING_SHARE, RESUMING_SHARE = 0.78, 0.5
"""What the right episodes weigh. A needless loss costs much, as each loss risks a wrong resume."""


def calibrate(logs: Iterable[Log], start: Weights, caution: float = 1.0) -> Weights:
    """Refits the terms that `start` has. `caution` multiplies what the wrong episodes weigh."""
    logs = list(logs)
    phases = (
        (start.tracking, tracked_episodes, -1, TRACKING_SHARE),
        (start.resuming, lost_episodes, 1, RESUMING_SHARE),
    )
    fitted = []
    for logistic, episodes_of, extreme, share in phases:
        episodes = list(chain.from_iterable(map(episodes_of, logs)))
        examples = Examples(episodes, [term for term in logistic.terms if term != "bias"], extreme)
        fitted.append(fit(examples, logistic, share / (share + caution * (1 - share))))
    return Weights(*fitted)
