"""The `tracker` node: its lifecycle, and the wiring between its parts."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial, wraps
from typing import Any

import cv2
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from tracker_ros import InputError, Tracker
from tracker_ros.geometry import target_box
from tracker_ros.node import detections, parameters
from tracker_ros.node.box_inputs import BoxInputs
from tracker_ros.node.health import Health
from tracker_ros.node.masks import MaskPublisher
from tracker_ros.node.overlay import Overlay
from tracker_ros.node.plumbing import ThrottledLog, nanoseconds, steady_timer
from tracker_ros.node.process import ExitError, run_node
from tracker_ros.node.reporter import Listener, Reporter
from tracker_ros.node.settings import AT_CONFIGURE, PARAMETERS
from tracker_ros.node.steering import Steering
from tracker_ros.node.still_selector import StillSelector
from tracker_ros.node.subscriptions import subscribe_to_camera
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
        self._throttled = ThrottledLog()
        self._health = Health(self)
        self._steering = Steering(self, self._settings, self._throttled.warn)
        self._overlay = Overlay(self, self._settings, self._throttled.warn)
        self._threads.callback(self._overlay.close)
        listeners: list[Listener] = [
            self._health,
            self._steering,
            self._overlay,
            MaskPublisher(self),
        ]
        if detections.vision_msgs:
            listeners.append(detections.DetectionPublisher(self))
        reporter = Reporter(self, self._pipeline.outputs, listeners, self._skip_image)
        self._threads.callback(reporter.close)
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
        self._loading = "loading the tracker"
        make = partial(Tracker, settings["tracker"], progress=self._note_progress, **options)
        self._worker = Worker(self._pipeline, settings["tracker"], make)
        return TransitionCallbackReturn.SUCCESS

    @logged
    def on_activate(self, _state: LifecycleState) -> TransitionCallbackReturn:
        settings, self._activation = self._settings, ExitStack()
        self._camera = subscribe_to_camera(
            self, self._on_image, settings["image_transport"], settings["reliability"]
        )
        self._activation.callback(self._camera.destroy)
        self._activation.enter_context(self._steering.subscribe())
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
            self._skip_image(str(error))
            return
        self._health.count_image()
        if self._pipeline.state == "idle":
            self._overlay(capture, None)

    def _note_progress(self, message: str) -> None:
        self._loading = message

    def _skip_image(self, reason: str) -> None:
        self._health.count_bad_image()
        self._throttled.warn(f"skipping an image: {reason}")

    def _on_parameters(self, changes: dict[str, Any]) -> None:
        for name in changes.keys() & AT_CONFIGURE.keys():
            if self._worker and changes[name] != self._settings[name]:
                raise InputError(f"{name} can only change while the node is unconfigured")
        if "init_box" not in changes:
            return
        box = changes["init_box"]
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
        period = WATCH_PERIOD if self._pipeline.state == "tracking" else IDLE_WATCH_PERIOD
        if self._watchdog.timer_period_ns != round(period * 1e9):
            self._watchdog.timer_period_ns = round(period * 1e9)
            self._watchdog.reset()

    def _report_health(self) -> None:
        steering = self._steering.report()
        self._health.publish(
            *self._condition(steering.problem),
            steering.counts,
            state=self._pipeline.state,
            target_id=self._pipeline.target_id,
            tracker=self._settings["tracker"],
            backend=self._worker.backend if self._worker else None,
            **{f"no_{name}": cause for name, cause in steering.causes.items()},
        )

    def _condition(self, steering_problem: str | None) -> tuple[bytes, str]:
        worker = self._worker
        if not (worker and self._activation):
            return DiagnosticStatus.OK, "inactive"
        if failure := self._pipeline.failure:
            return DiagnosticStatus.ERROR, failure
        if not worker.backend:
            return DiagnosticStatus.WARN, self._loading
        if silence := self._pipeline.seconds_silent:
            message = f"the camera is silent: no usable image on {self._camera.topic}"
            if silence > 5:
                self._throttled.warn(message)
            return DiagnosticStatus.ERROR, message
        state = self._pipeline.state
        if steering_problem:
            return DiagnosticStatus.WARN, f"{state}, but {steering_problem}"
        return DiagnosticStatus.WARN if state == "lost" else DiagnosticStatus.OK, state


def main() -> int:
    return run_node(TrackerNode, parameters.usage("tracker_node", SUMMARY, PARAMETERS))
