"""Choose a running node's target with a drag or a click on the live camera topic."""

from __future__ import annotations

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image-topic", default="/camera/image_raw", help="default: %(default)s")
    parser.add_argument(
        "--image-transport", choices=("raw", "compressed"), default="raw", help="default: raw"
    )
    parser.add_argument("--namespace", default="", help="the tracker node's")


def run(args: argparse.Namespace) -> None:
    from tracker_ros.node.select_window import select

    select(args.image_topic, args.image_transport, args.namespace)
