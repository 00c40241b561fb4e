"""A detector's boxes, as users give them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box, parse_box

MOST_DETECTIONS = 1000
LATEST_SECONDS = 2.0
"""How long after its image a detection or a correction still counts."""


class Detection(NamedTuple):
    box: Box
    score: float = 1.0
    label: str | None = None
    id: str | None = None
    """The detector's own, if it tracks."""


def parse_detections(items: Iterable[Any], min_score: float = 0.0) -> list[Detection]:
    """From boxes, or `(box, score, label, id)` tuples whose later fields may be missing or None."""
    try:
        items = list(islice(items, MOST_DETECTIONS + 1))
    except TypeError:
        raise InputError(f"detections are a list of boxes, not {items!r:.80}") from None
    if len(items) > MOST_DETECTIONS:
        raise InputError(f"there are more than {MOST_DETECTIONS} detections in one image")
    detections = []
    for index, item in enumerate(items):
        try:
            detections.append(_detection(item))
        except InputError as error:
            raise InputError(f"detection {index}: {error}") from None
    return [each for each in detections if each.score >= min_score and each.box.area]


def _detection(item: Any) -> Detection:
    try:
        box, score, label, name = Detection(*([item] if isinstance(item[0], Real) else item))
        score = 1.0 if score is None else float(score)
        x, y, w, h = map(float, box)
    except (TypeError, ValueError, LookupError):
        raise InputError(
            f"it must be x, y, w, h or (box, score, label, id); got {item!r:.80}"
        ) from None
    if not math.isfinite(score):
        raise InputError("the score is not a finite number")
    # Detectors clip their boxes to the image, which can leave one empty.
    box = parse_box((x, y, w or 1.0, h or 1.0))._replace(w=w, h=h)
    return Detection(box, score, _text(label), _text(name))


def _text(value: object) -> str | None:
    return None if value is None else str(value) or None
