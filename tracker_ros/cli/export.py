"""Write a model folder: ONNX graphs, settings and stored outputs."""

from __future__ import annotations

import argparse
from pathlib import Path

from tracker_ros.trackers.registry import TRACKERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=[*TRACKERS, "redetector"])
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--from",
        dest="source",
        type=Path,
        metavar="MODEL",
        help="take its weights; default: the shipped model's",
    )


def run(args: argparse.Namespace) -> None:
    from tracker_ros.training.export import export_model, load_network

    export_model(args.name, *load_network(args.name, args.source), args.out)
    print(f"Wrote {args.out}")
