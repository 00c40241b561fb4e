"""The texts that `track` writes: a table of boxes, and the evidence behind them."""

from __future__ import annotations

import csv
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from tracker_ros.cli.track_rows import Row
from tracker_ros.files.writing import replacing
from tracker_ros.longterm.multi_tracker import Target
from tracker_ros.pipeline.report import NO_BOX

COLUMNS = ("frame", "time", "x", "y", "w", "h", "score", "event", "id")


class Table:
    """A line for each target of a frame, and an empty one for a frame with none."""

    def __init__(self, output: TextIO, has_ids: bool) -> None:
        self._output, self._lines = output, csv.writer(output, lineterminator="\n")
        self._width, self._header = len(COLUMNS) - (not has_ids), [COLUMNS]

    def add(self, row: Row) -> None:
        lines: list[Any] = [*self._header]
        for key in sorted({*row.targets, *(event["id"] for event in row.events)}) or [0]:
            result = row.targets[key].result if key in row.targets else NO_BOX
            box = [f"{value:.2f}" for value in result.box] if result.box else [""] * 4
            events = " ".join(event["event"] for event in row.events if event["id"] == key)
            score = f"{result.score:.3f}"
            lines.append([row.number, f"{row.stamp:.3f}", *box, score, events, key or ""])
        self._lines.writerows(line[: self._width] for line in lines)
        self._header = []
        self._output.flush()  # A pipe gets each box when it is found, and a full disk shows now.


def evidence_line(row: Row) -> str:
    targets = [{"id": key, **_described(target)} for key, target in row.targets.items()]
    record = {"frame": row.number, "time": row.stamp, "targets": targets, "events": row.events}
    return json.dumps(record, default=float) + "\n"


def _described(target: Target) -> dict[str, Any]:
    result, judged = target.result, target.judgement
    described = {"state": target.state, "box": result.box, "score": result.score}
    return described | {
        "class": target.label,
        "candidate": judged and judged.box,
        "evidence": judged and judged.evidence._asdict(),
        "decision": judged
        and {"is_lost": bool(judged.phase.is_lost)}
        | {"score": judged.phase.score, "unsmoothed": judged.phase.latest},
    }


@contextmanager
def open_text(path: Path | None) -> Iterator[TextIO]:
    """Standard output if there is no `path`."""
    if path is None:
        yield sys.stdout
        return
    with replacing(path) as partial, partial.open("w", newline="") as output:
        yield output
