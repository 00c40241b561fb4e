"""Write a model folder: from published weights, a checkpoint or another model folder."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from tracker_ros.files.inputs import protect_inputs
from tracker_ros.runtime.model import Model, default_folder
from tracker_ros.trackers.registry import EXPORTED, TRACKERS

DETAILS = """\
For sam2, --checkpoint is a folder with config.json and model.safetensors; Meta's .pt
files are not read. A cttrack checkpoint without a score head never changes its template.

--from keeps the model's settings and its decision.json. Other files in DIR are left
alone. If an export is interrupted, the old model is loaded from DIR/.previous until
one succeeds.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = DETAILS
    parser.add_argument("name", choices=[*TRACKERS, "identity", "redetector"])
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="default for sam2: the cache, where the node finds it; else ./NAME-model",
    )
    parser.add_argument(
        "--replace", action="store_true", help="also if DIR holds another model, which is then lost"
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
    from tracker_ros.runtime.cpu import CpuRuntime
    from tracker_ros.training.export import export_model
    from tracker_ros.training.networks import (
        identity_network,
        import_network,
        load_network,
        stored_settings,
    )

    name, source = args.name, args.source and args.source.expanduser()
    out = args.out or (default_folder(name) if name in EXPORTED else Path(f"{name}-model"))
    is_in_place = bool(source) and os.path.realpath(source) == os.path.realpath(out)
    if not is_in_place:
        protect_inputs([args.checkpoint, source], [out])
    if args.checkpoint:
        network, provenance = import_network(name, args.checkpoint)
    elif name == "identity" and not source:
        network, provenance = identity_network()
    else:
        network, provenance = load_network(name, source)
    if source and (model := Model.load(name, source)).may_be_damaged:
        CpuRuntime(model).close()  # Or its damage would get checksums that vouch for it.
    settings = stored_settings(name, source)
    export_model(name, network, provenance, out, settings, source, args.replace or is_in_place)
    print(f"Wrote {out}")
