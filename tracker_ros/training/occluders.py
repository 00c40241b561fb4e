"""What else a clip shows: bystanders round the target, and occluders in front of it."""

from __future__ import annotations

import math

import cv2
import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.training.augment import recoloured
from tracker_ros.training.compositing import Pose, draw_cutout
from tracker_ros.training.corpus import Corpus, Cutout, pick
from tracker_ros.training.staging import VIEWS, View

Bystander = tuple[np.ndarray, float]
"""A masked object, and its direction from the target."""


class Occluders:
    def __init__(self, corpus: Corpus, rng: np.random.Generator) -> None:
        self._corpus, self._rng = corpus, rng

    def bystanders(self, target: Cutout | None) -> list[Bystander]:
        """Other objects, often look-alikes."""
        rng, others = self._rng, []
        for _ in range(rng.integers(4)):
            other = pick(self._corpus.others, rng)
            if target and rng.random() < 0.55:
                other = pick(self._corpus.by_label[target.label], rng)
            bgra = other.bgra
            if target and (other is target or rng.random() < 0.15):
                bgra = recoloured(target.bgra, rng)
            others.append((bgra, rng.uniform(0, 2 * math.pi)))
        return others

    def draw_bystanders(
        self,
        crop: np.ndarray,
        others: list[Bystander],
        pose: Pose,
        box: Box,
        nearest: float,
    ) -> None:
        rng = self._rng
        for bgra, direction in others:
            angle, reach = direction + rng.normal(0, 0.7), rng.uniform(nearest, 1.9)
            place = box.shifted(reach * box.w * math.cos(angle), reach * box.h * math.sin(angle))
            draw_cutout(crop, bgra, pose.changed(rng, 0.7), place.grown(rng.uniform(0.7, 1.25)))

    def occlude(
        self, view: View, index: int, chance: float, occluder: np.ndarray | None = None
    ) -> View:
        """With that chance, draws something in front of the target. It may hide the last view's."""
        crop, box, seen = view
        if self._rng.random() < chance:
            seen &= self._cover(crop, box, index == VIEWS - 1, occluder)
        return crop, box, seen

    def _cover(
        self, crop: np.ndarray, box: Box, heavily: bool, occluder: np.ndarray | None
    ) -> bool:
        """Says whether enough of the target still shows."""
        rng = self._rng
        angle, reach = rng.uniform(0, 2 * math.pi), rng.uniform(0.1 if heavily else 0.5, 0.8)
        place = box.shifted(reach * box.w * math.cos(angle), reach * box.h * math.sin(angle))
        if occluder is None:
            occluder, pose = self._occluder(), Pose.random(rng, 0.3).changed(rng, 1.0)
            place = place.grown(rng.uniform(0.6, 1.7 if heavily else 1.0))
        else:
            pose, place = (
                Pose.random(rng, 0.1).changed(rng, 0.5),
                place.grown(rng.uniform(0.9, 1.3)),
            )
        _, covered = draw_cutout(crop, occluder, pose, place)
        x, y, w, h = map(round, box.grown(0.8).intersection(Box(0, 0, *covered.shape)))
        return bool(covered[y : y + h, x : x + w].sum() < 0.75 * w * h)

    def _occluder(self) -> np.ndarray:
        if self._rng.random() < 0.6:
            return pick(self._corpus.others, self._rng).bgra
        # Walls, posts and books have straight edges.
        (image, patch), _ = self._corpus.patch(self._rng)
        x, y, w, h = map(math.ceil, patch)
        return cv2.cvtColor(image[y : y + h, x : x + w], cv2.COLOR_BGR2BGRA)
