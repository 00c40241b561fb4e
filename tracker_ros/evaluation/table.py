"""The table that `eval` prints."""

from __future__ import annotations

import math
from collections.abc import Mapping

from tracker_ros.evaluation.metrics import Run, summarise

DECIMALS = {
    "auc": 3,
    "p20": 3,
    "f": 3,
    "phantom": 3,
    "kept": 3,
    "wrong": 3,
    "hijacked": 3,
    "refind": 1,
    "false_lost": 2,
    "ece": 3,
    "ms": 2,
    "ms_lost": 2,
}


def format_table(runs: Mapping[str, Mapping[str, Run]]) -> str:
    """A row for each sequence of each tracker, then a row for each tracker."""
    rows = [
        (f"{name} {sequence}", [run]) for name, own in runs.items() for sequence, run in own.items()
    ]
    rows += [(f"{name} (all)", list(own.values())) for name, own in runs.items()]
    width = max(len(label) for label, _ in rows)
    summaries = [(label, summarise(some)) for label, some in rows]
    columns = [name for name in DECIMALS if any(name in figures for _, figures in summaries)]
    lines = [" " * width + "".join(f"{column:>11}" for column in columns)]
    for label, figures in summaries:
        cells = (
            "-" if math.isnan(figures.get(c, math.nan)) else f"{figures[c]:.{DECIMALS[c]}f}"
            for c in columns
        )
        lines.append(label.ljust(width) + "".join(f"{cell:>11}" for cell in cells))
    return "\n".join(lines)
