"""Runs a node as a process that stays up through errors and exits cleanly on Ctrl-C."""

from __future__ import annotations

import argparse
import logging
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.rcutils_logger import RcutilsLogger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from tracker_ros.errors import TrackerError


class ExitError(TrackerError):
    """Raised by a callback to end the process with this message."""


class _RosLogHandler(logging.Handler):
    def __init__(self, logger: RcutilsLogger) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy fixes a severity to each line that logs, so each needs a line of its own.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def run_node(make_node: Callable[[], Node], usage: argparse.ArgumentParser | None = None) -> int:
    """Spins until a signal comes, and gives the exit code."""
    if usage:
        usage.parse_known_args()
    # rclpy's own handler would destroy the context while other threads still publish.
    stopping = threading.Event()
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    for number in (signal.SIGINT, signal.SIGTERM, *hangup):
        signal.signal(number, lambda *_: stopping.set())
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # Such as a --params-file that is missing or is not YAML.
        print(f"error: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    log = logging.getLogger("tracker_ros")
    log.setLevel(logging.INFO)
    with ExitStack() as cleanup:
        cleanup.callback(rclpy.try_shutdown)
        try:
            node = make_node()
            cleanup.callback(node.destroy_node)
            log.addHandler(_RosLogHandler(node.get_logger()))
            _spin(node, stopping)
        except TrackerError as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    return 0


def _spin(node: Node, stopping: threading.Event) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stopping.is_set():
        try:
            executor.spin_once(timeout_sec=0.5)
        except ExitError:
            raise
        except Exception:  # Even an out-of-order lifecycle request raises here.
            node.get_logger().error(traceback.format_exc(), throttle_duration_sec=5.0)
