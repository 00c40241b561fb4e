"""What `track` finds in each frame: from boxes on the first one, or by replaying a bag."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from tracker_ros import Box, InputError, MultiTracker
from tracker_ros.camera.encodings import Decoder
from tracker_ros.frame import Frame
from tracker_ros.longterm.multi_tracker import Target
from tracker_ros.media.bags import Bag, Recorded
from tracker_ros.media.rubber_band import ask_for_box
from tracker_ros.media.source import Source
from tracker_ros.pipeline.replay import Replay
from tracker_ros.pipeline.stepper import target_after

log = logging.getLogger(__name__)


class Row(NamedTuple):
    number: int
    stamp: float
    frame: Callable[[], Frame | None]
    """Only an overlay needs it. None if it cannot be decoded."""
    targets: dict[int, Target]
    events: list[dict[str, Any]]
    """Each has `event` and `id`, and its further values."""


def tracked_rows(source: Source, tracker: MultiTracker, boxes: Sequence[Box]) -> Iterator[Row]:
    """Without boxes, it asks for one."""
    frames = source.frames(Box.bounding(c for b in boxes for c in b.corners()) if boxes else None)
    start, first = next(frames)
    keys = [tracker.add(first, box) for box in boxes or [ask_for_box(first)]]
    results = {key: tracker.target(key).result for key in keys}
    for number, frame in itertools.chain([(start, first)], frames):
        if frame is not first:
            results = tracker.update(frame)
        targets = {key: target_after(tracker, key, result) for key, result in results.items()}
        events = [
            {"event": result.event, "id": key, "reason": result.reason}
            for key, result in results.items()
            if result.event
        ]
        yield Row(number, frame.stamp, partial(frame.at, frame.stamp), targets, events)


def replayed_rows(
    bag: Bag,
    roles: Mapping[str, str],
    tracker: MultiTracker,
    settings: Mapping[str, Any],
    boxes: Sequence[Box],
) -> Iterator[Row]:
    replay, decoder, has_started = Replay(tracker, settings, bag.faults.append), Decoder(), False
    replay.pipeline.follow_class(settings["follow_class"])
    for box in boxes:
        replay.pipeline.submit(box)
    for image, targets, events in replay.play(bag.messages(roles)):
        for event in events:
            has_started |= event.name == "initialized"
            if event.name != "rejected":
                continue
            if boxes and "input" not in event.details:
                raise InputError(event.details["reason"])
            log.warning("frame %d: rejected: %s", image.number, event.details["reason"])
        described = [{"event": e.name, "id": e.target_id, **e.details} for e in events]
        frame = partial(_picture, bag, decoder, image)
        yield Row(image.number, image.stamp, frame, targets, described)
    if not has_started:
        bag.raise_faults()
        raise InputError(f"{bag.name}: nothing in it started a target; give one with --box")


def _picture(bag: Bag, decoder: Decoder, image: Recorded) -> Frame | None:
    """With no target, the pipeline has not decoded it, and so has not met its damage."""
    try:
        return decoder.decode(image.message, image.stamp)
    except InputError as error:
        bag.faults.append(f"image {image.number}: {error}")
        return None
