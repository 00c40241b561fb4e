"""Chooses what a clip is of: a video, a still, a patch of a background or a masked object."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.training.augment import recoloured, silhouette
from tracker_ros.training.corpus import Corpus, pick
from tracker_ros.training.fingerprints import Source
from tracker_ros.training.occluders import Occluders
from tracker_ros.training.shots import Shot
from tracker_ros.training.staging import VIEWS, ClipStyle, View
from tracker_ros.training.views import ViewMaker

SMALLEST_WHOLE = 10.0
"""Pixels a side. A part of anything smaller would show nothing."""


class Clip(NamedTuple):
    views: list[View]
    source: Source
    """Of the target."""
    is_grey: bool = False


class Subjects:
    def __init__(self, corpus: Corpus, style: ClipStyle, rng: np.random.Generator) -> None:
        self._corpus, self._rng = corpus, rng
        self._views, self._occluders = ViewMaker(corpus, style, rng), Occluders(corpus, rng)

    def clip(self) -> Clip:
        corpus, rng = self._corpus, self._rng
        kinds = (
            (self._from_video, corpus.videos, 0.32),
            (self._from_still, corpus.stills, 0.1),
            (self._from_patch, corpus.scenes, 0.08),
            (self._from_cutout, corpus.cutouts, 0.22),
            (self._from_crowd, corpus.cutouts, 0.18),
            (self._from_silhouette, corpus.cutouts, 0.1),
        )
        shares = np.array([share * bool(pool) for _, pool, share in kinds])
        return kinds[rng.choice(len(kinds), p=shares / shares.sum())][0]()

    def _from_video(self) -> Clip:
        rng = self._rng
        video, source = self._corpus.video(rng)
        middle = rng.integers(len(video))
        gaps = rng.integers(-40, 41), 0, rng.integers(-8, 9)
        shots = [video[int(np.clip(middle + gap, 0, len(video) - 1))] for gap in gaps]
        return Clip(self._views.photographs(shots, change=0.35), source)

    def _from_still(self) -> Clip:
        rng = self._rng
        (image, box), source = self._corpus.stills.pick(rng)
        # People also choose parts, such as a head.
        if rng.random() < 0.25 and min(box.w, box.h) >= SMALLEST_WHOLE:
            w, h = rng.uniform(0.35, 0.8, 2) * (box.w, box.h)
            box = Box(box.x + rng.uniform(0, box.w - w), box.y + rng.uniform(0, box.h - h), w, h)
        return Clip(self._views.photographs([Shot(image, box)] * VIEWS, change=1.0), source)

    def _from_patch(self) -> Clip:
        def contrast(shot: Shot) -> float:
            x, y, w, h = map(int, shot.box)
            return float(shot.image[y : y + h + 1 : 3, x : x + w + 1 : 3, 1].std())

        patches = (self._corpus.patch(self._rng) for _ in range(3))
        shot, source = max(patches, key=lambda patch: contrast(patch[0]))
        return Clip(self._views.photographs([shot] * VIEWS, change=0.8), source)

    def _from_cutout(self) -> Clip:
        cutout, source = self._corpus.cutouts.pick(self._rng)
        others = self._occluders.bystanders(cutout)
        return Clip(self._views.pasted(cutout.bgra, others, spin=0.3), source)

    def _from_crowd(self) -> Clip:
        """Others of the target's kind stand close, behind it and in front of it."""
        rng = self._rng
        cutout, source = self._corpus.cutouts.pick(rng)
        others = []
        for _ in range(rng.integers(2, 5)):
            other = pick(self._corpus.by_label[cutout.label], rng)
            bgra = other.bgra
            if other is cutout or rng.random() < 0.4:
                bgra = recoloured(cutout.bgra, rng, mildly=rng.random() < 0.5)
            others.append((bgra, rng.uniform(0, 2 * math.pi)))
        shape = math.exp(rng.uniform(-1.2, 0.2))
        width, height = (round(80 * shape**power) for power in (0.5, -0.5))
        target, *alike = (
            cv2.resize(x, (width, height)) for x in [cutout.bgra, *(o[0] for o in others)]
        )
        others = [(bgra, direction) for bgra, (_, direction) in zip(alike, others, strict=True)]
        views = self._views.pasted(target, others[1:], nearest=0.35, change=0.6)
        for index, chance in enumerate((0.15, 0.25, 0.6)):
            views[index] = self._occluders.occlude(views[index], index, chance, others[0][0])
        return Clip(views, source)

    def _from_silhouette(self) -> Clip:
        """A warm or a dark shape on a dull background, as in thermal images and against the sky."""
        rng = self._rng
        shade = rng.uniform(190, 280) if rng.random() < 0.7 else rng.uniform(0, 60)
        core = rng.uniform(0, 0.9)
        cutout, source = self._corpus.cutouts.pick(rng)
        target = silhouette(cutout.bgra, shade, core)
        others = [
            (silhouette(x, shade, core), at) for x, at in self._occluders.bystanders(None)[:1]
        ]
        contrast = math.exp(rng.uniform(-3, -0.2))
        views = self._views.pasted(
            target, others, spin=0.4, nearest=1.0, contrast=contrast, stretch=0.4
        )
        return Clip(views, source, is_grey=True)
