"""What all targets share."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

from tracker_ros.longterm.describer import Describer
from tracker_ros.longterm.redetector import Redetector
from tracker_ros.longterm.weights import Weights
from tracker_ros.runtime.model import WEIGHTS, Model
from tracker_ros.trackers.base import ShortTermTracker


class Signature(NamedTuple):
    """What was learned with one set of weights means nothing to another."""

    kind: str
    digest: str

    @classmethod
    def of(cls, tracker: Model, identity: Model) -> Signature:
        digest = hashlib.sha256()
        for model in (tracker, identity):
            digest.update((model.folder / WEIGHTS).read_bytes())
        return cls(tracker.kind, digest.hexdigest())


class Models(NamedTuple):
    tracker: ShortTermTracker
    describer: Describer
    weights: Weights
    signature: Signature
    redetector: Redetector | None = None
