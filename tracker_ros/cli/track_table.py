"""The table of boxes that `track` writes."""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tracker_ros import Result
from tracker_ros.files.writing import replacing

COLUMNS = ("frame", "time", "x", "y", "w", "h", "score", "event")


class Table:
    def __init__(self, output: TextIO) -> None:
        self.is_on_screen = output.isatty()
        self._output, self._rows = output, csv.writer(output, lineterminator="\n")
        self._header = [COLUMNS]

    def add(self, number: int, stamp: float, result: Result) -> None:
        box = [f"{value:.2f}" for value in result.box] if result.box else [""] * 4
        row = [number, f"{stamp:.3f}", *box, f"{result.score:.3f}", result.event or ""]
        self._rows.writerows([*self._header, row])
        self._header = []
        self._output.flush()  # A pipe gets each box when it is found, and a full disk shows now.


@contextmanager
def open_table(path: Path | None) -> Iterator[Table]:
    """On standard output if there is no `path`."""
    if path is None:
        yield Table(sys.stdout)
        return
    with replacing(path) as partial, partial.open("w", newline="") as output:
        yield Table(output)
