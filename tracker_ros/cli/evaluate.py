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
from tracker_ros.evaluation.plots import plot_files, write_plots
from tracker_ros.evaluation.sequences import find_sequences, sequence_folders
from tracker_ros.evaluation.table import format_table
from tracker_ros.trackers.registry import DEFAULT_TRACKER

DETAILS = """\
layouts, which are found up to three folders deep:
  our own       One video or images, and groundtruth.txt.
  OTB           img/ and groundtruth_rect.txt, 1-based. groundtruth_rect.2.txt becomes
                NAME-2. Partly labelled sequences use their published ranges, and
                Tiger1 starts at its sixth frame.
  GOT-10k       Images, groundtruth.txt, absence.label, and the rate in meta_info.ini.
  LaSOT         img/, groundtruth.txt (1-based), full_occlusion.txt and out_of_view.txt.
  TLP           img/ and groundtruth_rect.txt: frame, x, y, w, h, lost, taken as 0-based.
  VOT           color/ or images, and groundtruth.txt. A turned box or a mask counts as
                the upright box round it.
  MOTChallenge  img1/ and seqinfo.ini, or one video; gt/gt.txt or gt.txt, 1-based, with
                MOT16's nine columns. A row whose `consider` is 0 counts as hidden.
                MOT15's files have no visibility, and are refused.

Labels are UTF-8 text of at most 64 MB, separated by commas, tabs, spaces or semicolons.
Frames have the rate that their layout states, or their video's times; other images are
1/30 s apart. The plots need the extra `plots`.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = DETAILS
    parser.add_argument("sequences", type=Path, help="a sequence's folder, or a folder of them")
    options.add_contenders(parser, DEFAULT_TRACKER)
    parser.add_argument(
        "--out", type=Path, default=Path("out/eval"), metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="just these sequences or scenes")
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
    unread: list[InputError] = []
    sequences = find_sequences(args.sequences, args.only, unread.append)
    if not sequences and not unread:
        raise InputError(
            f"{args.sequences}: no sequence with a groundtruth.txt, and no run in a gt.txt"
        )
    names = list(dict.fromkeys(args.tracker or [DEFAULT_TRACKER]))
    makers = {name: options.contender_maker(name, args) for name in names}
    batch = Batch(makers, args.threads, args.every, args.jobs)
    folders = {name: args.out / name if len(names) > 1 else args.out for name in names}
    results = {(n, s.name): folders[n] / f"{s.name}.txt" for n in names for s in sequences}
    plots = plot_files(args.out, [sequence.name for sequence in sequences])
    inputs = [*sequence_folders(args.sequences), *(sequence.source for sequence in sequences)]
    options.protect(args, inputs, [*results.values(), *plots.values()])
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)

    done: dict[str, dict[str, Run]] = {}
    failures = list(map(str, unread))
    with tqdm(total=sum(len(s.boxes) for s in sequences), unit="frame", disable=None) as progress:
        for sequence, outcome in batch.run(sequences, progress.update):
            if isinstance(outcome, InputError):
                failures.append(str(outcome))
                continue
            done[sequence.name] = outcome
            for name, result in outcome.items():
                write_boxes(results[name, sequence.name], result.boxes)
    if order := [sequence.name for sequence in sequences if sequence.name in done]:
        _report({name: {each: done[each][name] for each in order} for name in names}, args.out)
    if failures:
        causes = "\n".join(sorted(failures))
        total = len(sequences) + len(unread)
        raise InputError(f"{len(failures)} of {total} sequences are left out:\n{causes}")


def _report(runs: dict[str, dict[str, Run]], out: Path) -> None:
    print(format_table(runs))
    if find_spec("matplotlib"):
        write_plots(runs, out)
    else:
        print("No plots: they need matplotlib.")
