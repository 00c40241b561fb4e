"""Build and check TensorRT engines now, so that the node starts without delay."""

from __future__ import annotations

import argparse
from contextlib import closing
from pathlib import Path

from tracker_ros import InputError
from tracker_ros.cli import options
from tracker_ros.runtime.engines import open_gpu
from tracker_ros.runtime.model import Model, cache_folder
from tracker_ros.trackers.registry import TRACKERS, installed_trackers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tracker",
        nargs="+",
        action="extend",
        choices=TRACKERS,
        help="default: all that have a model",
    )
    parser.add_argument("--model", type=Path, metavar="DIR", help="a model folder, for one tracker")
    options.add_redetector(parser)


def run(args: argparse.Namespace) -> None:
    names = list(dict.fromkeys(args.tracker or installed_trackers()))
    if args.model and len(names) > 1:
        raise InputError("--model needs exactly one --tracker")
    models = [*(Model.load(name, args.model) for name in names), Model.load("identity")]
    if args.redetector:
        models.append(Model.load("redetector", args.redetector))
    for model in models:
        with closing(open_gpu(model, ahead=True)) as runtime:
            print(f"{model.kind}: ready in {runtime.precision}, on {runtime.library}")
    print(f"The engines are in {cache_folder() / 'engines'}")
