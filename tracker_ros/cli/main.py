"""Parses the command line and turns expected errors into one line."""

from __future__ import annotations

import argparse
import logging
import sys

from tracker_ros import TrackerError, __version__
from tracker_ros.cli import demo, evaluate, export, select, track, train

COMMANDS = {
    "demo": demo,
    "track": track,
    "select": select,
    "eval": evaluate,
    "train": train,
    "export": export,
}
NEEDS_TRAIN = 'pip install ".[train]" in a checkout'
NEEDS_ROS = "source a ROS 2 installation, or run `make setup` in a checkout"
REMEDIES = {
    **dict.fromkeys(
        ("torch", "onnx", "onnx_ir", "onnxscript", "safetensors", "huggingface_hub"), NEEDS_TRAIN
    ),
    **dict.fromkeys(("rclpy", "geometry_msgs", "sensor_msgs", "diagnostic_msgs"), NEEDS_ROS),
}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tracker-ros", description="Follows one object in video.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    args = parser.parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tracker_ros").setLevel(logging.INFO)
    try:
        COMMANDS[args.command].run(args)
    except ModuleNotFoundError as error:
        if error.name not in REMEDIES:
            raise
        print(f"error: {args.command} needs {error.name}: {REMEDIES[error.name]}", file=sys.stderr)
    except (TrackerError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    else:
        return 0
    return 1
