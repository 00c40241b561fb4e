"""Which detection continues which tracklet. Likelihoods have a row for each tracklet."""

from __future__ import annotations

import math

import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.longterm.detections import Detection
from tracker_ros.longterm.motion import Motion

JITTER, SIZE_JITTER = 0.07, 0.16
"""Of a detector's boxes, in their sizes."""
NEWCOMER = 0.15
"""The likelihood of something new, on the scale of `Motion.density`."""
SAME_ID, OTHER_ID, OTHER_LABEL = 3.0, 0.5, 0.3
"""Factors on the likelihood: detectors swap ids and confuse classes, so neither is proof."""


def by_motion(motions: list[Motion], boxes: list[Box]) -> np.ndarray:
    """The tails are heavy, as boxes jump when their thing is half hidden."""
    places = np.array([complex(*box.centre) for box in boxes])
    shapes = np.array([complex(math.log(box.w), math.log(box.h)) for box in boxes])
    rows = [(m.place.value, m.shape.value, m.size, m.spread**2) for m in motions]
    place, shape, size, variance = np.array(rows, complex).reshape(-1, 4, 1).transpose(1, 0, 2)
    # What may have gone far may also have come nearer.
    variance, growth = variance.real + JITTER**2, SIZE_JITTER**2 + 0.1 * variance.real
    squares = abs((places - place) / size) ** 2 / variance + abs(shapes - shape) ** 2 / growth
    return np.asarray((1 + squares / 12) ** -6 / variance)


def by_hints(earlier: list[Detection], detections: list[Detection]) -> np.ndarray:
    factors = np.ones((len(earlier), len(detections)))
    for field, same, other in (("id", SAME_ID, OTHER_ID), ("label", 1.0, OTHER_LABEL)):
        old = np.array([getattr(each, field) or "" for each in earlier], str)[:, None]
        new = np.array([getattr(each, field) or "" for each in detections], str)
        factors *= np.where((old == "") | (new == ""), 1.0, np.where(old == new, same, other))
    return factors


def assignment(likelihoods: np.ndarray) -> dict[int, int]:
    """From rows to columns, the likeliest pair first."""
    pairs: dict[int, int] = {}
    rows, columns = (likelihoods > NEWCOMER).nonzero()
    for index in np.argsort(-likelihoods[rows, columns], kind="stable"):
        if rows[index] not in pairs and columns[index] not in pairs.values():
            pairs[int(rows[index])] = int(columns[index])
    return pairs


def mixed_belief(
    likelihoods: np.ndarray, beliefs: np.ndarray, pairs: dict[int, int], row: int
) -> float:
    """A detection that could have continued another tracklet takes a share of its belief."""
    odds = likelihoods[:, pairs[row]].copy()
    for other, column in pairs.items():
        odds[other] *= likelihoods[row, column] / likelihoods[other, column]
    return float((odds * beliefs).sum() / (odds.sum() + NEWCOMER))
