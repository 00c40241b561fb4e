"""Fit when a model's tracker counts as lost and as found, on labelled sequences."""

from __future__ import annotations

import argparse
from pathlib import Path

from tqdm import tqdm

from tracker_ros import InputError, Tracker
from tracker_ros.cli import options
from tracker_ros.evaluation.calibration.calibrate import calibrate
from tracker_ros.evaluation.calibration.recording import record
from tracker_ros.evaluation.sequences import find_sequences, sequence_folders
from tracker_ros.files.inputs import protect_inputs
from tracker_ros.longterm.weights import FILE
from tracker_ros.runtime.backends import BACKENDS
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.registry import TRACKERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=TRACKERS)
    parser.add_argument("sequences", type=Path, nargs="+", help="folders as `eval` reads them")
    parser.add_argument(
        "--model", type=Path, required=True, metavar="DIR", help=f"the folder that gets {FILE}"
    )
    parser.add_argument(
        "--caution",
        type=options.positive_float,
        default=1.0,
        metavar="FACTOR",
        help="above 1, a wrong box counts for more against a needless loss; default: 1",
    )
    parser.add_argument("--backend", choices=BACKENDS, default="auto", help="default: auto")


def run(args: argparse.Namespace) -> None:
    sequences = [each for folder in args.sequences for each in find_sequences(folder)]
    if not sequences:
        raise InputError("no sequence with a groundtruth.txt, and no run in a gt.txt")
    path = Model.load(args.name, args.model).folder / FILE
    protect_inputs([each for folder in args.sequences for each in sequence_folders(folder)], [path])
    tracker = Tracker(args.name, backend=args.backend, model=args.model)
    runs = [
        (sequence, follows_slides) for sequence in sequences for follows_slides in (True, False)
    ]
    logs = [record(tracker, *each) for each in tqdm(runs, unit="run", disable=None)]
    weights = calibrate(logs, tracker.models.weights, args.caution)
    weights.write(path, {"fitted_on": [folder.resolve().name for folder in args.sequences]})
    print(f"Wrote {path}")
