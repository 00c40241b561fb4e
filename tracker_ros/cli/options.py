"""Options that several commands share."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from tracker_ros import Box, InputError, Tracker
from tracker_ros.evaluation.peers import PEERS, Peer
from tracker_ros.files.inputs import protect_inputs
from tracker_ros.geometry import parse_box
from tracker_ros.longterm.settings import REACQUIRE, Settings
from tracker_ros.runtime.backends import BACKENDS
from tracker_ros.runtime.model import default_folder
from tracker_ros.trackers.registry import DEFAULT_TRACKER, TRACKERS


def add_tracker_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tracker", choices=TRACKERS, default=DEFAULT_TRACKER, help="default: %(default)s"
    )


def add_tracker_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", type=Path, metavar="DIR", help="a model folder to use instead of the shipped one"
    )
    parser.add_argument("--backend", choices=BACKENDS, default="auto", help="default: auto")
    parser.add_argument("--threads", type=positive_int, default=1, help="CPU threads; default: 1")
    parser.add_argument(
        "--lost-threshold",
        type=float,
        default=Settings.lost_threshold,
        metavar="SCORE",
        help="the target is lost below it; default: %(default)s",
    )
    parser.add_argument(
        "--lost-timeout",
        type=float,
        default=Settings.lost_timeout,
        metavar="SECONDS",
        help="how long to search, 0 for ever; default: %(default)s",
    )
    parser.add_argument(
        "--reacquire",
        choices=REACQUIRE,
        default=Settings.reacquire,
        help="where a lost target may be taken up again; default: %(default)s",
    )
    add_redetector(parser)


def add_redetector(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--redetector",
        type=Path,
        metavar="DIR",
        help="a trained re-detector's folder, to propose places to the search; default: none",
    )


def add_contenders(parser: argparse.ArgumentParser, default: str) -> None:
    """For the commands that compare trackers, ours and their peers."""
    parser.add_argument(
        "--tracker",
        nargs="+",
        action="extend",
        choices=[*TRACKERS, *PEERS],
        help=f"several take turns on each frame; default: {default}",
    )
    parser.add_argument(
        "--nano-models", type=Path, metavar="DIR", help="NanoTrack's two ONNX files"
    )


def tracker_options(args: argparse.Namespace) -> dict[str, Any]:
    names = "backend", "threads", "lost_threshold", "lost_timeout", "reacquire"
    folders = {name: str(getattr(args, name) or "") for name in ("model", "redetector")}
    return folders | {name: getattr(args, name) for name in names}


def contender_maker(name: str, args: argparse.Namespace) -> Callable[[], Tracker | Peer]:
    if name in PEERS:
        return partial(Peer, name, args.nano_models)
    return partial(Tracker, name, **tracker_options(args))


def box_argument(text: str) -> Box:
    try:
        return parse_box(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive_int(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def positive_float(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return float(text)


def protect(
    args: argparse.Namespace, inputs: Iterable[Path | None], outputs: Iterable[Path | None]
) -> None:
    """Keeps the outputs off the inputs, and off the models that the options may name."""
    models = [getattr(args, name, None) for name in ("model", "redetector", "nano_models")]
    protect_inputs([*inputs, *models, *map(default_folder, [*TRACKERS, "identity"])], outputs)
