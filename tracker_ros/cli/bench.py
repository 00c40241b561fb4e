"""Time our trackers beside their peers, on a drawn clip at several image sizes."""

from __future__ import annotations

import argparse
import json
import platform
from functools import partial
from pathlib import Path

import cv2
from tqdm import tqdm

from tracker_ros import MultiTracker, Tracker, __version__
from tracker_ros.cli import options
from tracker_ros.evaluation.benchmark import timing
from tracker_ros.evaluation.benchmark.clip import SIZES, Clip
from tracker_ros.evaluation.benchmark.table import format_crowds, format_table, with_ratios
from tracker_ros.evaluation.peers import NANOTRACKS, installed_peers
from tracker_ros.files.writing import replacing
from tracker_ros.trackers.registry import EXPORTED, TRACKERS

DETAILS = """\
columns:
  median, p99, mean   Milliseconds for a frame whose box touches the target.
  p99/med             The 99th percentile over the median: how uneven the frames are.
  crop, graph, rest   The mean's parts: cutting crops, running graphs, and all else.
  lost, lost p99      Milliseconds for a frame without the target or a box.
  / nano, / nano-ort  The mean, divided by that peer's. Without either, by CSRT's.
  start s, peak MB    Loading and starting, and peak memory, in a process of its own.

A second table gives the time of eight targets over that of one and, on Linux, the
memory of each further target. In the JSON file it is `several_targets`.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = DETAILS
    options.add_contenders(parser, "the shipped ones, and the peers that are installed")
    parser.add_argument(
        "--size", nargs="+", type=str.lower, choices=SIZES, default=list(SIZES), help="default: all"
    )
    parser.add_argument("--zoom", action="store_true", help="let the target grow with the image")
    parser.add_argument(
        "--frames",
        type=options.positive_int,
        default=200,
        help="with the target, and as many without; default: %(default)s",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out/bench.json"),
        metavar="JSON",
        help="default: %(default)s",
    )
    options.add_tracker_options(parser)


def run(args: argparse.Namespace) -> None:
    options.protect(args, [], [args.out])
    with replacing(args.out) as file:
        file.write_text(json.dumps(_measure(args), indent=2) + "\n")
    print(f"Wrote {args.out}")


def _measure(args: argparse.Namespace) -> dict[str, object]:
    # These need a Unix.
    from tracker_ros.evaluation.benchmark.crowd import crowd_cost
    from tracker_ros.evaluation.benchmark.footprint import footprint

    args.lost_timeout = 0  # A tracker that has stopped would seem very fast.
    shipped = [name for name in TRACKERS if name not in EXPORTED]
    names = args.tracker or shipped + installed_peers(args.nano_models)
    makers = {name: options.contender_maker(name, args) for name in names}
    cv2.setNumThreads(args.threads)
    clips = {size: Clip(size, args.zoom) for size in args.size}
    trackers = {(size, name): make() for size in clips for name, make in makers.items()}
    backends = {
        key: timing.instrument(tracker).backend if isinstance(tracker, Tracker) else tracker.backend
        for key, tracker in trackers.items()
    }
    with tqdm(total=timing.frame_count(args.frames), unit="frame", disable=None) as progress:
        times = timing.time_clips(clips, trackers, args.frames, progress.update)
    rows = [
        {"size": size, "tracker": name, "backend": backends[size, name], **times[size, name]}
        | footprint(makers[name], clips[size], args.threads)
        for size, name in tqdm(trackers, "start-up and memory", disable=None, leave=False)
    ]
    references = [name for name in NANOTRACKS if name in names]
    rows = with_ratios(rows, references or ["csrt" if "csrt" in names else names[0]])
    print(format_table(rows))
    chosen = options.tracker_options(args)
    crowds = [
        {"tracker": name}
        | crowd_cost(partial(MultiTracker, name, **chosen), args.frames, args.threads)
        for name in tqdm(makers, "several targets", disable=None, leave=False)
        if name in TRACKERS
    ]
    if crowds:
        print(f"\n{format_crowds(crowds)}")
    setup = {"version": __version__, "opencv": cv2.__version__, "machine": platform.machine()}
    setup |= {"threads": args.threads, "zoom": args.zoom}
    return setup | {"results": rows, "several_targets": crowds}
