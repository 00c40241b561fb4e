"""Write a model folder: from published weights, a checkpoint or another model folder."""

from __future__ import annotations

import argparse
from pathlib import Path

from tracker_ros import InputError
from tracker_ros.runtime.model import default_folder
from tracker_ros.trackers.registry import EXPORTED, TRACKERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=[*TRACKERS, "identity", "redetector"])
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="default for sam2: the cache, where the node finds it; else ./NAME-model",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--from",
        dest="source",
        type=Path,
        metavar="MODEL",
        help="take its weights; default: the shipped model's, or for identity the ImageNet ones",
    )
    source.add_argument(
        "--checkpoint",
        type=Path,
        metavar="PATH",
        help="the authors' weights: a file for siamfc or cttrack, a folder for sam2",
    )


def run(args: argparse.Namespace) -> None:
    from tracker_ros.training.export import export_model
    from tracker_ros.training.networks import (
        identity_network,
        import_network,
        load_network,
        stored_settings,
    )

    out = args.out
    if not out and args.name in EXPORTED:
        out = default_folder(args.name)
    elif not out and (out := Path(f"{args.name}-model")).exists():
        raise InputError(f"{out} exists; name it with --out to replace it")
    if args.checkpoint:
        export_model(args.name, *import_network(args.name, args.checkpoint), out)
    elif args.name == "identity" and not args.source:
        export_model(args.name, *identity_network(), out)
    else:
        export_model(
            args.name,
            *load_network(args.name, args.source),
            out,
            stored_settings(args.name, args.source),
            calibrated_in=args.source,
        )
    print(f"Wrote {out}")
