"""Parses the command line and turns expected errors into one line."""

from __future__ import annotations

import argparse
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from tracker_ros import TrackerError, __version__

COMMANDS = (
    "demo",
    "track",
    "select",
    "eval",
    "bench",
    "train",
    "calibrate",
    "export",
    "build",
    "doctor",
)
NEEDS_TRAIN = 'pip install ".[train]" in a checkout'
NEEDS_ROS = "source a ROS 2 installation, or run `make setup` in a checkout"
REMEDIES = {
    **dict.fromkeys(
        (
            "torch",
            "onnx",
            "onnx_ir",
            "onnxscript",
            "safetensors",
            "huggingface_hub",
            "transformers",
            "matplotlib",
        ),
        NEEDS_TRAIN,
    ),
    **dict.fromkeys(("rclpy", "geometry_msgs", "sensor_msgs", "diagnostic_msgs"), NEEDS_ROS),
}


class Terminated(KeyboardInterrupt):
    """A signal, whose number it holds, asks for what Ctrl-C does."""


@contextmanager
def _signals_unwind() -> Iterator[None]:
    """So that unfinished outputs are removed, and a camera's are finished."""

    def unwind(number: int, _: object) -> None:
        raise Terminated(number)

    # One that is ignored, as under nohup, stays so.
    numbers = [n for n in signal.Signals if n.name in ("SIGTERM", "SIGHUP")]
    numbers = [n for n in numbers if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tracker-ros", description="Follows one object in video.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    arguments = sys.argv[1:] if arguments is None else arguments
    # Only the chosen command is imported, so that doctor runs where the others cannot.
    names = [name for name in COMMANDS if name in arguments[:1]] or COMMANDS
    try:
        modules = {
            n: import_module(f"tracker_ros.cli.{n.replace('eval', 'evaluate')}") for n in names
        }
    except ImportError as error:
        print(f"error: {error}; `python -m tracker_ros doctor` names the fix", file=sys.stderr)
        return 1
    for name, module in modules.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.formatter_class = argparse.RawDescriptionHelpFormatter
        module.add_arguments(command)
    args = parser.parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tracker_ros").setLevel(logging.INFO)
    try:
        with _signals_unwind():
            modules[args.command].run(args)
    except ModuleNotFoundError as error:
        if error.name not in REMEDIES:
            raise
        print(f"error: {args.command} needs {error.name}: {REMEDIES[error.name]}", file=sys.stderr)
    except (TrackerError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except Terminated as stop:
        return 128 + stop.args[0]
    except KeyboardInterrupt:
        return 130
    else:
        return 0
    return 1
