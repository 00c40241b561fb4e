"""What leaves the pipeline, in the order in which it happened."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tracker_ros import Result
from tracker_ros.longterm.multi_tracker import Target
from tracker_ros.pipeline.history import Capture


class Answer(NamedTuple):
    """The primary target's box in one image, or that it has none."""

    capture: Capture
    result: Result
    target_id: int


class Overview(NamedTuple):
    """Every target in one image, by id."""

    capture: Capture
    targets: dict[int, Target]


class Event(NamedTuple):
    name: str
    capture: Capture | None
    state: str
    target_id: int
    details: dict[str, Any]


class BadImage(NamedTuple):
    reason: str


Output = Answer | Overview | Event | BadImage
Emit = Callable[[Output], None]
