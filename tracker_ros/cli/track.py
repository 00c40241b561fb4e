"""Follow a target through a video, a folder of images, a camera or a bag, without ROS."""

from __future__ import annotations

import argparse
import csv
import itertools
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
from tqdm import tqdm

from tracker_ros import InputError, Result, Tracker
from tracker_ros.cli import options
from tracker_ros.frame import Frame
from tracker_ros.media.bags import Bag, is_bag
from tracker_ros.media.drawing import draw_result
from tracker_ros.media.rubber_band import ask_for_box
from tracker_ros.media.video import Video, VideoWriter

COLUMNS = ("frame", "time", "x", "y", "w", "h", "score", "event")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a video, a folder of images, a camera's index or a rosbag2")
    parser.add_argument(
        "--box",
        type=options.box_argument,
        metavar="X,Y,W,H",
        help="on the first frame; default: draw it with the mouse",
    )
    parser.add_argument("--out", type=Path, metavar="CSV", help="default: standard output")
    parser.add_argument("--overlay", type=Path, metavar="MP4", help="also write an annotated video")
    parser.add_argument("--topic", help="the bag's image topic, if it has several")
    options.add_tracker_choice(parser)
    options.add_tracker_options(parser)


def run(args: argparse.Namespace) -> None:
    path = Path(args.source)
    location = int(args.source) if args.source.isdecimal() and not path.exists() else path
    options.refuse_overwriting(location, args.out, args.overlay)
    source = Bag(path, args.topic) if is_bag(path) else Video(location)
    cv2.setNumThreads(args.threads)
    with ExitStack() as cleanup:
        tracker = cleanup.enter_context(
            closing(Tracker(args.tracker, **options.tracker_options(args)))
        )
        frames = iter(source) if isinstance(source, Bag) else _timed(source)
        first = next(frames, None)
        if first is None:
            raise InputError(f"{path}: holds no usable image")
        result = tracker.init(first, args.box or ask_for_box(first))

        # Only now, so that a refused box leaves earlier results as they are.
        if args.out:
            args.out.parent.mkdir(parents=True, exist_ok=True)
        output = cleanup.enter_context(args.out.open("w", newline="")) if args.out else sys.stdout
        table = csv.writer(output, lineterminator="\n")
        table.writerow(COLUMNS)
        overlay = args.overlay and cleanup.enter_context(
            closing(VideoWriter(args.overlay, source.fps))
        )
        hide_bar = output.isatty() or None
        progress = tqdm(
            itertools.chain([first], frames), total=source.length, unit="frame", disable=hide_bar
        )
        for index, frame in enumerate(progress):
            if index:
                result = tracker.update(frame)
            table.writerow(_row(index, frame, result))
            if overlay:
                overlay.write(
                    draw_result(frame, result.box, result.score, tracker.state, mask=result.mask)
                )


def _timed(video: Video) -> Iterator[Frame]:
    is_live, started = isinstance(video.source, int), time.monotonic()
    for index, image in enumerate(video):
        yield Frame.from_array(image, time.monotonic() - started if is_live else index / video.fps)


def _row(index: int, frame: Frame, result: Result) -> list[object]:
    box = [f"{value:.2f}" for value in result.box] if result.box else [""] * 4
    return [index, f"{frame.stamp:.3f}", *box, f"{result.score:.3f}", result.event or ""]
