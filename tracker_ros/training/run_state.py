"""A run's checkpoint: all that it needs to go on as if it had never stopped."""

from __future__ import annotations

import io
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import torch

from tracker_ros.errors import InputError
from tracker_ros.files.writing import write_file
from tracker_ros.training.checkpoints import read_saved

CHECKPOINT = "checkpoint.pt"


@dataclass
class Position:
    step: int = 0
    stage: int = 0
    stage_start: int = 0
    unchecked_steps: int = 0
    """Those that release 0.3.0 made, which knew its data by the folders' names alone."""


@dataclass(frozen=True)
class RunState:
    path: Path
    parts: dict[str, Any]
    """Each has a `state_dict`."""
    identity: dict[str, Any]
    """What must be the same for a checkpoint to be this run's."""

    def save(self, position: Position) -> None:
        state = {name: part.state_dict() for name, part in self.parts.items()}
        content = io.BytesIO()  # torch would hide the cause of a failed write.
        torch.save(state | asdict(position) | {"identity": self.identity}, content)
        write_file(self.path, content.getvalue())

    def restore(self) -> Position:
        if not self.path.exists():
            return Position()
        saved = read_saved(self.path)
        try:
            if "stage" not in saved:
                saved = _from_0_3_0(saved, self.identity)
            self._check(saved)
            for name, part in self.parts.items():
                part.load_state_dict(saved[name])
            return Position(*(int(saved[field.name]) for field in fields(Position)))
        except InputError:
            raise
        except (LookupError, TypeError, AttributeError, ValueError, RuntimeError):
            raise InputError(f"{self.path} is damaged, or was not written by train") from None

    def _check(self, saved: dict[str, Any]) -> None:
        out, theirs = self.path.parent, saved["identity"]
        shapes = [
            {name: x.shape for name, x in weights.items()}
            for weights in (saved["network"], self.parts["network"].state_dict())
        ]
        if shapes[0] != shapes[1]:
            raise InputError(f"{out} holds the checkpoint of another kind of model")
        if changed := [k for k in theirs | self.identity if theirs.get(k) != self.identity.get(k)]:
            raise InputError(
                f"{out} holds a run that differs in {', '.join(changed).replace('_', ' ')}; "
                "repeat its command on the same data to resume it, or choose another --out"
            )


def _from_0_3_0(saved: dict[str, Any], identity: dict[str, Any]) -> dict[str, Any]:
    """It did not record the stage, but a second one leaves the first's weights without updates."""
    step = saved["step"]
    updates = max(int(moments["step"]) for moments in saved["optimiser"]["state"].values())
    position = Position(step, 1, updates, step) if updates < step else Position(step, 0, 0, step)
    unknown = {key: identity[key] for key in ("batch_size", "data_contents") if key in identity}
    return saved | asdict(position) | {"identity": unknown | saved["identity"]}
