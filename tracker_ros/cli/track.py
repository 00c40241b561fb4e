"""Follow a target through a video, a folder of images, a camera or a bag, without ROS."""

from __future__ import annotations

import argparse
import itertools
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
from tqdm import tqdm

from tracker_ros import Tracker
from tracker_ros.cli import options
from tracker_ros.cli.track_table import open_table
from tracker_ros.media.drawing import draw_result
from tracker_ros.media.opening import files_of, open_source
from tracker_ros.media.rubber_band import ask_for_box
from tracker_ros.media.video_writer import VideoWriter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", help="a video, a folder of images, a camera's index or URL, or a rosbag2"
    )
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
    options.protect(args, [files_of(args.source)], [args.out, args.overlay])
    source = open_source(args.source, args.topic)
    cv2.setNumThreads(args.threads)
    with ExitStack() as cleanup:
        table = cleanup.enter_context(open_table(args.out))
        overlay = args.overlay and cleanup.enter_context(VideoWriter(args.overlay, source.fps))
        tracker = Tracker(args.tracker, **options.tracker_options(args))
        cleanup.enter_context(closing(tracker))
        frames = source.frames(args.box)
        start, first = next(frames)
        result = tracker.init(first, args.box or ask_for_box(first))
        progress = tqdm(
            itertools.chain([(start, first)], frames),
            total=source.length,
            unit="frame",
            disable=table.is_on_screen or None,
        )
        try:
            for number, frame in progress:
                if frame is not first:
                    result = tracker.update(frame)
                table.add(number, frame.stamp, result)
                if overlay:
                    state, mask = tracker.state, result.mask
                    image = draw_result(frame, result.box, result.score, state, mask=mask)
                    overlay.write(image, frame.stamp)
        except KeyboardInterrupt:
            if source.is_live:  # This is how a camera's run ends, so its outputs are whole.
                cleanup.close()
            raise
    source.raise_faults()
