"""A run's losses: `losses.jsonl`, one row a checkpoint, and their plot."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from tracker_ros.errors import InputError
from tracker_ros.files.writing import replacing, write_file

LOG, PLOT = "losses.jsonl", "losses.png"


class LossLog:
    def __init__(self, folder: Path, done: int) -> None:
        """Rows after step `done` belong to work that a kill undid."""
        self._folder = folder
        lines = (folder / LOG).read_bytes().splitlines() if done and (folder / LOG).exists() else []
        try:
            rows = [json.loads(line) for line in lines if line.strip()]
            self.rows: list[dict[str, Any]] = [row for row in rows if row["step"] <= done]
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{folder / LOG} is damaged; remove it to resume without it") from None

    def add(self, step: int, losses: dict[str, float], validation: dict[str, float]) -> None:
        self.rows.append(
            {"step": step, **losses, **({"validation": validation} if validation else {})}
        )
        write_file(self._folder / LOG, "".join(json.dumps(row) + "\n" for row in self.rows))

    def last_validation(self) -> dict[str, float]:
        """The latest value of every loss, whichever stage it belongs to."""
        return {name: x for row in self.rows for name, x in row.get("validation", {}).items()}

    def plot(self) -> None:
        from matplotlib.figure import Figure

        names = list(
            dict.fromkeys(n for r in self.rows for n in r if n not in ("step", "validation"))
        )
        figure = Figure((3.2 * len(names), 3), layout="constrained")
        for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
            trained = {r["step"]: r[name] for r in self.rows if name in r}
            held = {
                r["step"]: r["validation"][name]
                for r in self.rows
                if name in r.get("validation", {})
            }
            axes.plot(list(trained), list(trained.values()), ".-", label="training")
            axes.plot(list(held), list(held.values()), "o-", label="validation")
            axes.set(title=name, xlabel="step")
        figure.axes[0].legend()
        with replacing(self._folder / PLOT) as partial:
            figure.savefig(partial)
