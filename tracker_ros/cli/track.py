"""Follow targets through a video, a folder of images or a camera, or replay a bag, without ROS."""

from __future__ import annotations

import argparse
import logging
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
from tqdm import tqdm

from tracker_ros import InputError, MultiTracker
from tracker_ros.cli import options
from tracker_ros.cli.track_rows import Row, replayed_rows, tracked_rows
from tracker_ros.cli.track_table import Table, evidence_line, open_text
from tracker_ros.longterm.multi_tracker import MOST_TARGETS
from tracker_ros.longterm.settings import Settings
from tracker_ros.media.bags import Bag
from tracker_ros.media.drawing import draw_targets
from tracker_ros.media.opening import files_of, open_source
from tracker_ros.media.source import Source
from tracker_ros.media.video_writer import VideoWriter
from tracker_ros.pipeline.recorded_topics import STARTS, command_topics, detections_topic
from tracker_ros.pipeline.stream import SILENCE_TIMEOUT

log = logging.getLogger(__name__)

DETAILS = """\
sources, and their times:
  video    Its own times, from 0. A phone's video is turned upright.
  folder   1/30 s a frame, in numeric order. Masks, depth and images without a
           number are left out.
  camera   An index or a device. Frames have their times of arrival.
  URL      Any of FFmpeg's, with the stream's times; for MJPEG, those of arrival.
           It fails after 10 s of silence.
  rosbag2  A folder, or one .db3 or .mcap file; it needs the extra `bags`. Frames
           have their stamps or, if those are zero, their times of recording.
           Compressed files are unpacked to $TMPDIR.

Where a source is damaged, the column `frame` skips what is missing. Damage that
still decodes can go unnoticed, and so can lost frames in MPEG-PS, FLV, GIF and raw
streams. In MPEG-TS at a steady rate, a gap in the times counts as lost frames.

An output takes its place only when it is whole, so an error or a signal leaves an
earlier file as it was. For a live source, Ctrl-C and SIGTERM finish the outputs.
A hidden .partial-* file that a power cut has left may be deleted.

--evidence writes a line of JSON a frame: frame, time, events and targets. A target
has id, state, box, score and class, and these, which are null if nothing was judged:
  candidate  The box that was judged.
  evidence   The numbers that were weighed; longterm/evidence.py explains each.
  decision   is_lost, the score, and that score unsmoothed.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = DETAILS
    parser.add_argument(
        "source", help="a video, a folder of images, a camera's index or URL, or a rosbag2"
    )
    parser.add_argument(
        "--box",
        type=options.box_argument,
        action="append",
        default=[],
        metavar="X,Y,W,H",
        help="on the first frame, once for each target; write a negative X as --box=-5,...; "
        "default: a bag's own, or draw one",
    )
    parser.add_argument("--out", type=Path, metavar="CSV", help="default: standard output")
    parser.add_argument(
        "--overlay",
        type=Path,
        metavar="MP4",
        help="also write an annotated video: .mp4, .m4v, .mov, .mkv or .avi",
    )
    parser.add_argument(
        "--evidence", type=Path, metavar="JSONL", help="also write what each decision weighed"
    )
    options.add_tracker_choice(parser)
    options.add_tracker_options(parser)

    bag = parser.add_argument_group("for a bag", "Give the values that the node had.")
    bag.add_argument("--topic", help="the image topic, if there are several")
    bag.add_argument("--namespace", help="the tracker node's, if there are several")
    bag.add_argument(
        "--detections", metavar="TOPIC", help="the detector's, if there are several; '' for none"
    )
    bag.add_argument("--follow-class", default="", metavar="CLASS", help="default: none")
    bag.add_argument(
        "--max-targets", type=options.positive_int, default=1, metavar="N", help="default: 1"
    )
    bag.add_argument(
        "--min-detection-score",
        type=float,
        default=Settings.min_detection_score,
        metavar="SCORE",
        help="default: %(default)s",
    )
    bag.add_argument(
        "--silence-timeout",
        type=options.positive_float,
        default=SILENCE_TIMEOUT,
        metavar="SECONDS",
        help="default: %(default)s",
    )


def run(args: argparse.Namespace) -> None:
    options.protect(args, [files_of(args.source)], [args.out, args.overlay, args.evidence])
    if max(len(args.box), args.max_targets) > MOST_TARGETS:
        raise InputError(f"there can be at most {MOST_TARGETS} targets")
    source = open_source(args.source, args.topic)
    roles = _recorded_inputs(source, args)
    cv2.setNumThreads(args.threads)
    with ExitStack() as cleanup:
        output = cleanup.enter_context(open_text(args.out))
        table = Table(output, has_ids=len(args.box) > 1 or bool(roles and not args.box))
        evidence = args.evidence and cleanup.enter_context(open_text(args.evidence))
        overlay = args.overlay and cleanup.enter_context(VideoWriter(args.overlay, source.fps))
        rows = cleanup.enter_context(closing(_rows(source, roles, args)))
        row = None
        try:
            for row in tqdm(
                rows, total=source.length, unit="frame", disable=output.isatty() or None, delay=0.1
            ):
                table.add(row)
                if evidence:
                    evidence.write(evidence_line(row))
                if overlay and (frame := row.frame()):
                    shown = {k: t.result for k, t in row.targets.items() if t.state != "idle"}
                    overlay.write(draw_targets(frame, shown), row.stamp)
        except KeyboardInterrupt:
            # This is how a camera's run ends, so its outputs are whole, unless it never began.
            if source.is_live and row:
                cleanup.close()
            raise
    source.raise_faults()


def _recorded_inputs(source: Source, args: argparse.Namespace) -> dict[str, str]:
    """The role of each topic to replay. `--box` takes the place of the recorded choices."""
    if not isinstance(source, Bag):
        if args.detections or args.namespace or args.follow_class:
            raise InputError(f"{source.name} is not a bag, so it has no topics and no detections")
        return {}
    commands = {} if args.box else command_topics(source.topics, args.namespace)
    if not (args.box or args.follow_class or STARTS.keys() & commands.values()):
        return {}
    try:
        detections = detections_topic(source.topics, args.detections)
        source.check_defined(detections)
    except InputError as error:
        if args.detections or args.follow_class or not args.box:
            raise
        log.warning("tracking without detections: %s", error)
        return {}
    if args.follow_class and not detections:
        raise InputError(f"{source.name} has no detections for --follow-class")
    return commands | detections


def _rows(
    source: Source, roles: dict[str, str], args: argparse.Namespace
) -> Generator[Row, None, None]:
    chosen = options.tracker_options(args) | {"min_detection_score": args.min_detection_score}
    with closing(MultiTracker(args.tracker, **chosen)) as tracker:
        if roles and isinstance(source, Bag):
            most = max(args.max_targets, len(args.box))
            settings = vars(args) | {"max_targets": most, "primary_target": 0}
            yield from replayed_rows(source, roles, tracker, settings, args.box)
        else:
            yield from tracked_rows(source, tracker, args.box)
