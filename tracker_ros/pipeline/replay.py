"""Plays recorded messages through a pipeline whose clock is the recording's.

Tracking takes no time on that clock, so no image is skipped and every run is the same.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tracker_ros import InputError, MultiTracker
from tracker_ros.longterm.multi_tracker import Target
from tracker_ros.media.bags import IMAGE, Recorded
from tracker_ros.pipeline.history import Capture
from tracker_ros.pipeline.inputs import Inputs
from tracker_ros.pipeline.messages import nanoseconds
from tracker_ros.pipeline.outputs import BadImage, Event, Overview
from tracker_ros.pipeline.stream import Pipeline


class Outcome(NamedTuple):
    """One image's first answer for each target, and the events until the next image."""

    image: Recorded
    targets: dict[int, Target]
    events: list[Event]


class Replay:
    """`on_fault` hears of each image that cannot be used, and of a tracker that fails."""

    def __init__(
        self, tracker: MultiTracker, settings: Mapping[str, Any], on_fault: Callable[[str], None]
    ) -> None:
        self._tracker, self._on_fault, self._now = tracker, on_fault, 0.0
        self.pipeline = Pipeline(settings, lambda: self._now)
        self._inputs = Inputs(self.pipeline, lambda: self._now)
        self._outcome: Outcome | None = None
        self._capture: Capture | None = None
        self._events: list[Event] = []

    def play(self, messages: Iterable[Recorded]) -> Iterator[Outcome]:
        image = None
        for recorded in messages:
            if recorded.role == IMAGE:
                image = recorded
                yield from self._finish()
            self._now = max(self._now, recorded.seconds)
            self.pipeline.watch()
            if recorded.role == IMAGE:
                self._add_image(recorded)
            else:
                self._inputs.receive(recorded.role, recorded.message)
            while self.pipeline.step(self._tracker):
                if self.pipeline.failure:
                    self._on_fault(self.pipeline.failure)
            self._collect()
        if image and self._events and not self._outcome:  # As when the camera froze for good.
            self._outcome = Outcome(image, {}, [])
        yield from self._finish()

    def _add_image(self, image: Recorded) -> None:
        try:
            stamp = nanoseconds(image.message.header.stamp)
            self._capture = self.pipeline.add_image(image.message, stamp)
            self._outcome = Outcome(image, {}, [])
        except InputError as error:
            self._on_fault(f"image {image.number}: {error}")

    def _collect(self) -> None:
        while not self.pipeline.outputs.empty():
            match self.pipeline.outputs.get(), self._outcome:
                case Event() as event, _:
                    self._events.append(event)
                case Overview(capture, targets), Outcome() as outcome if capture is self._capture:
                    outcome.targets.update(targets | outcome.targets)
                case BadImage(reason), Outcome() as outcome:
                    self._on_fault(f"image {outcome.image.number}: {reason}")
                    self._outcome = None

    def _finish(self) -> Iterator[Outcome]:
        if self._outcome:
            yield self._outcome._replace(events=self._events)
            self._outcome, self._events = None, []
