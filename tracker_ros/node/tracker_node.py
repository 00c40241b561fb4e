"""The `tracker` node: its lifecycle, and the wiring between its parts."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial, wraps
from typing import Any

import cv2
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from tracker_ros import Box, InputError, MultiTracker
from tracker_ros.geometry import target_box
from tracker_ros.node import parameters
from tracker_ros.node.box_inputs import BoxInputs
from tracker_ros.node.outlets import Outlets
from tracker_ros.node.plumbing import steady_timer
from tracker_ros.node.process import ExitError, run_node
from tracker_ros.node.settings import AT_CONFIGURE, PARAMETERS
from tracker_ros.node.still_selector import StillSelector
from tracker_ros.node.subscriptions import subscribe_to_camera
from tracker_ros.node.target_files import TargetFiles
from tracker_ros.pipeline.messages import nanoseconds
from tracker_ros.pipeline.stream import Pipeline
from tracker_ros.pipeline.worker import Worker
from tracker_ros.runtime.model import Model

log = logging.getLogger(__name__)
Transition = Callable[["TrackerNode", LifecycleState], TransitionCallbackReturn]
SUMMARY = "Follows a target in the topic `image`, from a box on `init_box`, and gives `target_box`."
TRACKER_OPTIONS = ("model", "redetector", "backend", "threads")
WATCH_PERIOD, IDLE_WATCH_PERIOD = 0.05, 0.5
"""With a box that could go stale, and without: every wake-up costs rclpy about a millisecond."""


def logged(transition: Transition) -> Transition:
    """rclpy would swallow the transition's exception without a word."""

    @wraps(transition)
    def run(node: TrackerNode, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            return transition(node, state)
        except Exception as error:
            log.error("%s", error, exc_info=not isinstance(error, InputError))
            return TransitionCallbackReturn.ERROR

    return run


class TrackerNode(LifecycleNode):
    """Configuring loads the tracker; activating subscribes. Inactive, it has no target."""

    def __init__(self) -> None:
        super().__init__("tracker")
        self._worker: Worker | None = None
        self._activation: ExitStack | None = None
        # Kilted destroys even a node whose constructor has failed.
        self._threads = ExitStack()
        self._settings = parameters.declare(self, PARAMETERS, self._on_parameters)
        self._first_box = self._settings["init_box"]
        self._check_folders()

        self._pipeline = Pipeline(self._settings, time.monotonic)
        self._pipeline.follow_class(self._settings["follow_class"])
        self._outlets = Outlets(self, self._pipeline, self._settings, self._threads)
        TargetFiles(self, self._pipeline, self._settings, lambda: bool(self._activation))
        self._selector = StillSelector(self, partial(self._pipeline.hold, "rviz"))
        steady_timer(self, 1.0, self._report_health)
        self._watchdog = steady_timer(self, WATCH_PERIOD, self._watch)
        self._wants_start = self._settings["autostart"]

    @logged
    def on_configure(self, _state: LifecycleState) -> TransitionCallbackReturn:
        settings = self._settings
        self._check_folders()
        cv2.setNumThreads(settings["threads"])
        options = {name: settings[name] for name in TRACKER_OPTIONS}
        make = partial(MultiTracker, settings["tracker"], **options)
        self._worker = Worker(self._pipeline, settings["tracker"], make)
        return TransitionCallbackReturn.SUCCESS

    @logged
    def on_activate(self, _state: LifecycleState) -> TransitionCallbackReturn:
        settings, self._activation = self._settings, ExitStack()
        self._camera = subscribe_to_camera(
            self, self._on_image, settings["image_transport"], settings["reliability"]
        )
        self._activation.callback(self._camera.destroy)
        self._activation.enter_context(self._outlets.steering.subscribe())
        self._activation.callback(BoxInputs(self, self._pipeline, settings).destroy)
        self._pipeline.reset()
        if self._first_box:
            self._pipeline.submit(self._first_box)
            self._first_box = None
        log.info("listening to %s", self._camera.topic)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _state: LifecycleState | None) -> TransitionCallbackReturn:
        if self._activation:
            self._activation.close()
            self._activation = None
            self._pipeline.stop("the node is no longer active")
            self._pipeline.reset()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        if self._worker:
            self._worker.close()
            self._worker = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self.on_cleanup(None)
        self._threads.close()
        super().destroy_node()

    def _check_folders(self) -> None:
        """The tracker loads in the background, too late for a transition to fail."""
        Model.load(self._settings["tracker"], self._settings["model"])
        if folder := self._settings["redetector"]:
            Model.load("redetector", folder)

    def _on_image(self, message: Any) -> None:
        if not self._activation:
            return
        try:
            capture = self._pipeline.add_image(message, nanoseconds(message.header.stamp))
            self._selector.offer(capture)
        except InputError as error:
            self._outlets.skip_image(str(error))
            return
        self._outlets.note_image(capture)

    def _on_parameters(self, changes: dict[str, Any]) -> None:
        for name in changes.keys() & AT_CONFIGURE.keys():
            if self._worker and changes[name] != self._settings[name]:
                raise InputError(f"{name} can only change while the node is unconfigured")
        if changes.get("max_targets", math.inf) < (count := len(self._pipeline.status.states)):
            raise InputError(f"there are {count} targets; remove some before lowering max_targets")
        if "init_box" in changes:
            self._set_box(changes["init_box"])
        if "follow_class" in changes:
            self._pipeline.follow_class(changes["follow_class"])

    def _set_box(self, box: Box | None) -> None:
        if not self._activation:
            self._first_box = box
        elif box is None:
            self._pipeline.stop("init_box was cleared")
        else:
            newest = self._pipeline.newest
            self._pipeline.submit(target_box(box, newest.bounds) if newest else box)

    def _watch(self) -> None:
        if self._wants_start:
            self._wants_start = False
            for transition in (self.trigger_configure, self.trigger_activate):
                if transition() != TransitionCallbackReturn.SUCCESS:
                    raise ExitError("the node could not start itself; its log says why")
        if self._worker and (error := self._worker.start_failure):
            raise ExitError(f"the tracker cannot start: {error}")
        self._pipeline.watch()
        has_box = "tracking" in self._pipeline.status.states.values()
        period = WATCH_PERIOD if has_box else IDLE_WATCH_PERIOD
        if self._watchdog.timer_period_ns != round(period * 1e9):
            self._watchdog.timer_period_ns = round(period * 1e9)
            self._watchdog.reset()

    def _report_health(self) -> None:
        self._outlets.report_health(self._worker, self._camera.topic if self._activation else None)


def main() -> int:
    return run_node(TrackerNode, parameters.usage("tracker_node", SUMMARY, PARAMETERS))
