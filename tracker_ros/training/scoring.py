"""Scores an exported tracker on held-out material, for its card."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from tracker_ros.frame import NOMINAL_PERIOD, Frame
from tracker_ros.geometry import Box
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.registry import TRACKERS
from tracker_ros.training.card import write_card
from tracker_ros.training.clips import ClipMaker, ClipStyle
from tracker_ros.training.corpus import Corpus

PAIRS = 200
STYLE = ClipStyle(0.5, (0.0, 0.0, 0.1), absent=0.0, new_background=0.0, side=256)


def add_scores(kind: str, folder: Path, held_out: Corpus) -> None:
    """Starts on one view of a clip, and locates the target once in a later view."""
    model = Model.load(kind, folder)
    tracker = TRACKERS[kind](model, CpuRuntime(model))
    crops, boxes, present = ClipMaker(held_out, STYLE, np.random.default_rng(0)).batch(PAIRS)
    overlaps = []
    for views, centred in zip(crops[present[:, 2]], boxes[present[:, 2]], strict=True):
        _, first, truth = (Box.around(*box) for box in centred)
        state = tracker.start(Frame(views[1], 0.0), first)
        prior = Box.around(STYLE.side / 2, STYLE.side / 2, first.w, first.h)
        overlaps.append(
            tracker.locate(state, Frame(views[2], NOMINAL_PERIOD), prior)[0].box.overlap(truth)
        )
    scores = {"held-out_pairs": len(overlaps), "mean_overlap": round(float(np.mean(overlaps)), 3)}
    model = replace(model, provenance=model.provenance | {"scores": scores})
    model.write_manifest()
    write_card(model)
