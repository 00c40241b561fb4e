"""Check this installation: versions, GPU, cache, and every tracker on every back end."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from tracker_ros.cli.checkup.environment import Environment, Finding
from tracker_ros.cli.checkup.trackers import try_tracker
from tracker_ros.errors import InputError, TrackerError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tracker",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="default: all that have a model",
    )


def run(args: argparse.Namespace) -> None:
    faults = 0
    for finding in _findings(args.tracker):
        mark = "FAULT" if finding.is_fault else "note" if finding.fix else "ok"
        print(f"{mark:6}{finding.subject:21}{finding.text}", flush=True)
        if finding.fix:
            print(f"{'':27}-> {finding.fix}", flush=True)
        faults += finding.is_fault
    if faults:
        raise TrackerError(f"{faults} of the checks failed")


def _findings(only: list[str] | None) -> Iterator[Finding]:
    environment = Environment()
    yield from environment.findings()
    if not environment.can_track:
        return
    from tracker_ros.runtime.model import Model
    from tracker_ros.trackers.registry import TRACKERS, installed_trackers

    if unknown := set(only or ()) - set(TRACKERS):
        raise InputError(f"unknown tracker {min(unknown)!r}; choose from {', '.join(TRACKERS)}")
    try:
        Model.load("identity")
    except InputError as error:
        yield Finding("identity", str(error), "every tracker needs it: reinstall tracker_ros", True)
        return
    for name in only or TRACKERS:
        try:
            Model.load(name)
        except InputError as error:
            is_fault = bool(only) or name in installed_trackers()
            yield Finding(name, "no usable model", str(error), is_fault)
        else:
            yield from try_tracker(name, environment.backends)
