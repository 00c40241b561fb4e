"""The decision's fitted weights, and their file in a model folder."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tracker_ros.errors import InputError
from tracker_ros.files.writing import write_file
from tracker_ros.longterm.evidence import Evidence
from tracker_ros.runtime.model import Model

FILE, FORMAT = "decision.json", 1
SHIPPED = Path(__file__).with_name("decisions")
"""One file for each kind of model, for folders that have none of their own."""
TERMS = (*Evidence._fields, *(f"mean_{name}" for name in Evidence._fields))
"""An observation's evidence, and then its running mean over the tracklet."""


class Logistic:
    def __init__(self, terms: Mapping[str, float]) -> None:
        self.terms = {name: float(weight) for name, weight in terms.items()}
        if unknown := self.terms.keys() - {"bias", *TERMS}:
            raise InputError(f"unknown terms: {', '.join(sorted(unknown))}")
        if not all(map(math.isfinite, self.terms.values())):
            raise InputError("a weight is not a finite number")
        self._bias = self.terms["bias"]
        self._weights = [(TERMS.index(n), w) for n, w in self.terms.items() if n != "bias"]

    def odds(self, evidence: Evidence, mean: Evidence) -> float:
        values = evidence + mean
        return self._bias + sum([weight * values[index] for index, weight in self._weights])


class Weights(NamedTuple):
    tracking: Logistic
    resuming: Logistic

    @classmethod
    def of(cls, model: Model) -> Weights:
        own = model.folder / FILE
        return cls.read(own if own.is_file() else SHIPPED / f"{model.kind}.json")

    @classmethod
    def read(cls, path: Path) -> Weights:
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise InputError(f"format {stored['format']} needs another tracker_ros")
            return cls(*(Logistic(stored[phase]) for phase in cls._fields))
        except KeyError as error:
            raise InputError(f"{path}: the key {error} is missing") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: {error}") from None

    def write(self, path: Path, provenance: Mapping[str, Any]) -> None:
        phases = {phase: logistic.terms for phase, logistic in self._asdict().items()}
        stored = {"format": FORMAT, **phases, "provenance": provenance}
        write_file(path, json.dumps(stored, indent=2) + "\n")
