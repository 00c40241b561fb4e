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
    lines = [" " * width + "".join(f"{column:>11}" for column in DECIMALS)]
    for label, some in rows:
        figures = summarise(some)
        cells = (
            "-" if math.isnan(figures[c]) else f"{figures[c]:.{d}f}" for c, d in DECIMALS.items()
        )
        lines.append(label.ljust(width) + "".join(f"{cell:>11}" for cell in cells))
    return "\n".join(lines)
