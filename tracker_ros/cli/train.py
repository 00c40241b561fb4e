"""Train or fine-tune a model. Run it again with the same --out to resume."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from tracker_ros import InputError
from tracker_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=("recrn", "siamfc", "cfnet", "cttrack", "redetector"))
    parser.add_argument("--data", type=Path, nargs="+", required=True, metavar="DIR")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="becomes a model folder"
    )
    parser.add_argument(
        "--from",
        dest="source",
        metavar="MODEL",
        help="a model folder, or 'shipped'; default: ImageNet weights",
    )
    parser.add_argument("--steps", type=int, help="default: as many as the shipped model had")
    parser.add_argument(
        "--batch-size",
        type=options.positive_int,
        metavar="CLIPS",
        help="default: as many as the shipped model had",
    )
    parser.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="processes that make batches; default: up to 8, as cores allow",
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--terms", default="not stated", metavar="TEXT", help="the data's licence, for the card"
    )
    parser.add_argument(
        "--no-decoder",
        dest="decoder",
        action="store_false",
        help="cttrack without its masked decoder",
    )
    parser.add_argument("--threads", type=options.positive_int, help="default: all cores")
    parser.add_argument(
        "--compile",
        dest="compiled",
        action="store_true",
        help="use torch.compile; needs a C++ compiler",
    )


def run(args: argparse.Namespace) -> None:
    if min(args.steps or 0, args.workers or 0, args.seed) < 0:
        raise InputError("--steps, --workers and --seed cannot be negative")
    from tracker_ros.training.job import train_model

    names = ["source", "steps", "batch_size", "seed", "terms", "decoder"]
    names += ["workers", "threads", "compiled"]
    train_model(args.name, args.data, args.out, **{name: getattr(args, name) for name in names})
    print(f"Wrote {args.out}")
    folder = shlex.quote(str(args.out))
    if args.name == "redetector":
        print(f"To search with it, give `--redetector {folder}`, or the node's `redetector`.")
    else:
        print("Lost and found use the shipped decision weights until you fit them to this model:")
        print(f"  tracker-ros calibrate {args.name} SEQUENCES --model {folder}")
