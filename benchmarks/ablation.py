"""Scores `recrn` without the long-term layer, and with its parts switched off one by one.

python benchmarks/ablation.py SEQUENCES [--untrained MODEL] [--whole-only]

MODEL comes from `tracker-ros train recrn --steps 0`.
"""

import argparse
import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from tracker_ros import Box, Result
from tracker_ros.evaluation.metrics import summarise
from tracker_ros.evaluation.runner import run_sequence
from tracker_ros.evaluation.sequences import find_sequences
from tracker_ros.frame import Frame
from tracker_ros.geometry import MIN_TARGET_SIDE
from tracker_ros.runtime.cpu import CpuRuntime
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.recrn import Recrn

NO_BOX_HEAD = {"head_centre": 0, "head_size": 0}
FILTERS_ONLY = {"fusion": (0, 1, 1), **NO_BOX_HEAD}
PARTS = {
    "filters only": FILTERS_ONLY,
    "filters fused with the head": NO_BOX_HEAD,
    "head and its box, no filters": {"fusion": (1, 0, 0)},
}


class ShortTerm:
    """Always answers, and learns from a frame whatever it shows."""

    def __init__(self, settings, folder=None):
        model = Model.load("recrn", folder)
        self._tracker = Recrn(replace(model, settings=model.settings | settings), CpuRuntime(model))

    def init(self, image, box):
        self._box = Box(*box)
        self._state = self._tracker.start(Frame(image, 0), self._box)
        return Result(self._box, math.nan)

    def update(self, image, stamp):
        frame = Frame(image, stamp)
        best = self._tracker.locate(self._state, frame, self._box)[0]
        self._tracker.learn(self._state, frame, best)
        size = frame.bounds[2:]
        self._box = Box.around(
            *np.clip(best.box.centre, 0, size), *np.clip(best.box[2:], MIN_TARGET_SIDE, size)
        )
        return Result(self._box, math.nan)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path)
    parser.add_argument("--untrained", type=Path)
    parser.add_argument("--whole-only", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    parts = {} if args.whole_only else PARTS
    trackers = {name: ShortTerm(settings) for name, settings in (parts | {"whole": {}}).items()}
    if args.untrained:
        trackers["filters only, untrained"] = ShortTerm(FILTERS_ONLY, args.untrained)
    runs = [run_sequence(sequence, trackers) for sequence in find_sequences(args.sequences)]
    for name in trackers:
        figures = summarise([run[name] for run in runs])
        print(
            f"{name:30}", *(f"{key} {figures[key]:.3f}" for key in ("auc", "p20", "f", "phantom"))
        )


if __name__ == "__main__":
    main()
