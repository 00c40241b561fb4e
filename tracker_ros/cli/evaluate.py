"""Score trackers on labelled sequences: a table, result files and plots."""

from __future__ import annotations

import argparse
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import cv2
from tqdm import tqdm

from tracker_ros import InputError
from tracker_ros.cli import options
from tracker_ros.evaluation.labels import write_boxes
from tracker_ros.evaluation.metrics import Run
from tracker_ros.evaluation.runner import run_sequence
from tracker_ros.evaluation.sequences import find_sequences
from tracker_ros.evaluation.table import format_table
from tracker_ros.trackers.registry import DEFAULT_TRACKER


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sequences", type=Path, help="a sequence's folder, or a folder of them")
    options.add_contenders(parser, DEFAULT_TRACKER)
    parser.add_argument(
        "--out", type=Path, default=Path("out/eval"), metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="just these sequences")
    parser.add_argument(
        "--every",
        type=options.positive_int,
        default=1,
        metavar="N",
        help="feed and score only every Nth frame, as on a slow machine",
    )
    options.add_tracker_options(parser)


def run(args: argparse.Namespace) -> None:
    sequences = find_sequences(args.sequences, args.only)
    if not sequences:
        raise InputError(f"{args.sequences}: no sequence with a groundtruth.txt")
    names = list(dict.fromkeys(args.tracker or [DEFAULT_TRACKER]))
    cv2.setNumThreads(args.threads)
    trackers = {name: options.contender_maker(name, args)() for name in names}
    folders = {name: args.out / name if len(names) > 1 else args.out for name in names}
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)

    runs: dict[str, dict[str, Run]] = defaultdict(dict)
    failures = []
    with tqdm(total=sum(len(s.boxes) for s in sequences), unit="frame", disable=None) as progress:
        for sequence in sequences:
            progress.set_description(sequence.name)
            try:
                results = run_sequence(sequence, trackers, progress.update, args.every)
            except InputError as error:  # The hours spent on the others should not be lost.
                failures.append(str(error))
                continue
            for name, result in results.items():
                runs[name][sequence.name] = result
                write_boxes(folders[name] / f"{sequence.name}.txt", result.boxes)
    if runs:
        _report(runs, args.out)
    if failures:
        raise InputError(
            f"{len(failures)} of {len(sequences)} sequences are left out:\n" + "\n".join(failures)
        )


def _report(runs: dict[str, dict[str, Run]], out: Path) -> None:
    print(format_table(runs))
    if find_spec("matplotlib"):
        from tracker_ros.evaluation.plots import write_plots

        write_plots(runs, out)
    else:
        print("No plots: they need matplotlib.")
