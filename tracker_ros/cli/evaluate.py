"""Score trackers on labelled sequences: a table, result files and plots."""

from __future__ import annotations

import argparse
from importlib.util import find_spec
from pathlib import Path

from tqdm import tqdm

from tracker_ros import InputError
from tracker_ros.cli import options
from tracker_ros.evaluation.batch import Batch
from tracker_ros.evaluation.labels import write_boxes
from tracker_ros.evaluation.metrics import Run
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
    parser.add_argument(
        "--jobs",
        type=options.positive_int,
        default=1,
        metavar="N",
        help="run N sequences at a time, each in its own process; default: 1",
    )
    options.add_tracker_options(parser)


def run(args: argparse.Namespace) -> None:
    sequences = find_sequences(args.sequences, args.only)
    if not sequences:
        raise InputError(
            f"{args.sequences}: no sequence with a groundtruth.txt, and no run in a gt.txt"
        )
    names = list(dict.fromkeys(args.tracker or [DEFAULT_TRACKER]))
    makers = {name: options.contender_maker(name, args) for name in names}
    batch = Batch(makers, args.threads, args.every, args.jobs)
    folders = {name: args.out / name if len(names) > 1 else args.out for name in names}
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)

    done: dict[str, dict[str, Run]] = {}
    failures = []
    with tqdm(total=sum(len(s.boxes) for s in sequences), unit="frame", disable=None) as progress:
        for sequence, outcome in batch.run(sequences, progress.update):
            if isinstance(outcome, InputError):
                failures.append(str(outcome))
                continue
            done[sequence.name] = outcome
            for name, result in outcome.items():
                write_boxes(folders[name] / f"{sequence.name}.txt", result.boxes)
    if order := [sequence.name for sequence in sequences if sequence.name in done]:
        _report({name: {each: done[each][name] for each in order} for name in names}, args.out)
    if failures:
        causes = "\n".join(sorted(failures))
        raise InputError(f"{len(failures)} of {len(sequences)} sequences are left out:\n{causes}")


def _report(runs: dict[str, dict[str, Run]], out: Path) -> None:
    print(format_table(runs))
    if find_spec("matplotlib"):
        from tracker_ros.evaluation.plots import write_plots

        write_plots(runs, out)
    else:
        print("No plots: they need matplotlib.")
