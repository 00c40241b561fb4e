"""What each input topic's messages mean, for the node and for a replay."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tracker_ros.errors import InputError
from tracker_ros.geometry import parse_box
from tracker_ros.pipeline.messages import nanoseconds, polygon_box, read_detection, read_detections
from tracker_ros.pipeline.stream import Pipeline

REPEAT_SECONDS = 2.0
STILL_TOPIC = "target_selection/still"


class Inputs:
    def __init__(self, pipeline: Pipeline, clock: Callable[[], float]) -> None:
        self._pipeline, self._clock = pipeline, clock
        self._last_heard: dict[str, tuple[str, float]] = {}

    def receive(self, topic: str, message: Any) -> None:
        """`topic` is the name before any remapping. Bad input is answered by an event."""
        if topic == "detections":
            self._detect(message)
        elif topic in ("hold_frame", STILL_TOPIC):
            self._pipeline.hold(topic, nanoseconds(message.stamp))
        elif topic == "remove_target":
            self._remove(message.data.strip())
        elif topic == "init_box" and not len(message.polygon.points):
            self._last_heard.clear()  # The same choice after a stop is a new one.
            self._pipeline.stop("an empty box asked for it")
        elif not self._is_repeat(topic, message):
            try:
                self._choose(topic, message)
            except InputError as error:
                self._pipeline.reject(str(error))

    def _choose(self, topic: str, message: Any) -> None:
        origin = nanoseconds(message.header.stamp), message.header.frame_id
        if topic == "init_point":
            self._pipeline.submit_point((message.point.x, message.point.y), *origin)
        elif topic == "init_detection":
            detection = read_detection(message)
            self._pipeline.submit(parse_box(detection.box), *origin, detection.label)
        elif len(message.polygon.points) == 1:
            raise InputError("a box needs 2 or more points, or none to stop")
        elif box := polygon_box(message):
            self._pipeline.submit(parse_box(box), *origin)

    def _detect(self, message: Any) -> None:
        try:
            detections, class_names = read_detections(message)
        except InputError as error:
            self._pipeline.refuse_detections(str(error))
            return
        stamp, frame_id = nanoseconds(message.header.stamp), message.header.frame_id
        self._pipeline.add_detections(detections, stamp, frame_id, class_names)

    def _remove(self, text: str) -> None:
        if text.isdecimal() and len(text) < 20:
            if self._pipeline.remove(int(text)):
                self._last_heard.clear()
        else:
            self._pipeline.reject(f"remove_target takes an id, such as 1, not {text!r:.40}")

    def _is_repeat(self, topic: str, message: Any) -> bool:
        """`ros2 topic pub` repeats itself. Text is compared because NaN never equals itself."""
        text, now = repr(message), self._clock()
        last_text, last_time = self._last_heard.get(topic, ("", 0.0))
        self._last_heard[topic] = text, now
        return text == last_text and now - last_time < REPEAT_SECONDS
