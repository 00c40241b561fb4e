"""Play a clip to the real node over DDS on loopback, and save an annotated video."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from tracker_ros import Box, InputError, Result
from tracker_ros.cli import options
from tracker_ros.frame import Frame
from tracker_ros.media import scenes
from tracker_ros.media.drawing import draw_targets
from tracker_ros.media.source import DEFAULT_FPS, Source
from tracker_ros.media.video import open_recording, whole_bgr
from tracker_ros.media.video_writer import VideoWriter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--video", type=Path, help="a video or a folder of images; default: a drawn clip"
    )
    parser.add_argument(
        "--box", type=options.box_argument, metavar="X,Y,W,H", help="on the video's first frame"
    )
    parser.add_argument(
        "--rate",
        type=options.positive_float,
        default=DEFAULT_FPS,
        help="frames a second; default: 30",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("out/demo.mp4"), help="default: %(default)s"
    )
    options.add_tracker_choice(parser)
    options.add_tracker_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.video and not args.box:
        raise InputError("a video needs the target's box on its first frame: BOX=x,y,w,h or --box")
    options.protect(args, [args.video], [args.out])
    from tracker_ros.node.demo_camera import run_demo

    played, drawn = (args.video and open_recording(args.video) for _ in range(2))
    parameters = options.tracker_options(args) | {"tracker": args.tracker}
    box = args.box or scenes.demo_box(0)
    with VideoWriter(args.out, args.rate) as writer:
        answers = run_demo(_clip(played), box, args.rate, parameters, partial(print, flush=True))
        frames = _annotate(_clip(drawn), answers, writer)
    print(f"The node answered {len(answers)} of {frames} frames ({len(answers) / frames:.0%}).")
    print(f"Annotated video: {args.out}")
    if drawn:
        drawn.raise_faults()


def _clip(source: Source | None) -> Iterable[np.ndarray]:
    return (whole_bgr(frame) for _, frame in source.frames()) if source else scenes.demo_clip()


def _annotate(
    clip: Iterable[np.ndarray], answers: dict[int, Box | None], writer: VideoWriter
) -> int:
    box, index = None, 0
    for index, image in enumerate(clip):
        box = answers.get(index, box)
        writer.write(draw_targets(Frame(image, 0.0), {1: Result(box, 0.0)}))
    return index + 1
