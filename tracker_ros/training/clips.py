"""Makes short clips: a few crops that show one target as it changes.

The first two views always show the target, so either can be a template. The last is the hard
one: its size is further off, and the target may be hidden or gone.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.training.augment import Camera, recoloured, silhouette
from tracker_ros.training.compositing import Pose, draw_cutout, draw_shot
from tracker_ros.training.corpus import Corpus, Cutout
from tracker_ros.training.shots import Shot

VIEWS = 3
TINY_SIZES = 4, 20
"""In the camera's pixels."""
Item = TypeVar("Item")
View = tuple[np.ndarray, Box, bool]
"""A crop, the target's box in it, and whether the target can be seen."""


@dataclass(frozen=True)
class ClipStyle:
    shift: float
    """How far the target may be from the centre, in target sizes."""
    size_spread: tuple[float, float, float]
    """For each view, the standard deviation of the target's log size."""
    absent: float
    new_background: float
    squared: bool = False
    """Whether the target is stretched to about a square."""
    side: int = 192
    target: float = 48.0


class ClipMaker:
    def __init__(self, corpus: Corpus, style: ClipStyle, rng: np.random.Generator) -> None:
        self._corpus, self._style, self._rng = corpus, style, rng

    def batch(self, clips: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Crops `(N, VIEWS, S, S, 3)`, boxes `(N, VIEWS, 4)` by their centres, and presence."""
        views = [view for _ in range(clips) for view in self._clip()]
        crops = np.stack([crop for crop, _, _ in views])
        boxes = np.array([(*box.centre, box.w, box.h) for _, box, _ in views], np.float32)
        present = np.array([seen for _, _, seen in views])
        shape = clips, VIEWS
        return (
            crops.reshape(*shape, *crops.shape[1:]),
            boxes.reshape(*shape, 4),
            present.reshape(shape),
        )

    def _clip(self) -> list[View]:
        corpus, rng = self._corpus, self._rng
        kinds = (
            (self._from_video, corpus.videos, 0.27),
            (self._from_still, corpus.stills, 0.12),
            (self._from_patch, corpus.scenes, 0.09),
            (self._from_cutout, corpus.cutouts, 0.24),
            (self._from_crowd, corpus.cutouts, 0.16),
            (self._from_silhouette, corpus.cutouts, 0.12),
        )
        shares = np.array([share * bool(pool) for _, pool, share in kinds])
        make = kinds[rng.choice(len(kinds), p=shares / shares.sum())][0]
        views, is_grey = make(), make == self._from_silhouette

        resolution, margin = None, np.zeros(2)
        if rng.random() < (0.6 if is_grey else 0.08):
            # Nobody draws tightly round a few pixels, and the tracker should keep that margin.
            pixels = rng.uniform(*TINY_SIZES)
            resolution, margin = pixels / self._style.target, rng.uniform(0, 4, 2) / (pixels + 2)
        camera = Camera.random(rng, is_grey, resolution)
        for index, chance in enumerate((0.05, 0.1, 0.35)):
            crop, box, seen = views[index]
            if rng.random() < chance:
                seen &= self._occlude(crop, box, heavily=index == VIEWS - 1)
            if resolution:
                crop, box = _loosened(crop, box, margin)
            views[index] = camera.capture(crop, rng), box, seen
        return views

    def _from_video(self) -> list[View]:
        rng, video = self._rng, self._pick(self._corpus.videos)
        middle = rng.integers(len(video))
        gaps = rng.integers(-40, 41), 0, rng.integers(-8, 9)
        shots = [video[int(np.clip(middle + gap, 0, len(video) - 1))] for gap in gaps]
        return self._photographs(shots, change=0.35)

    def _from_still(self) -> list[View]:
        rng = self._rng
        image, box = self._pick(self._corpus.stills)
        if rng.random() < 0.25:  # People also choose parts, such as a head.
            w, h = rng.uniform(0.35, 0.8, 2) * (box.w, box.h)
            box = Box(box.x + rng.uniform(0, box.w - w), box.y + rng.uniform(0, box.h - h), w, h)
        return self._photographs([Shot(image, box)] * VIEWS, change=1.0)

    def _from_patch(self) -> list[View]:
        def contrast(shot: Shot) -> float:
            x, y, w, h = map(int, shot.box)
            return float(shot.image[y : y + h + 1 : 3, x : x + w + 1 : 3, 1].std())

        shot = max((self._patch() for _ in range(3)), key=contrast)
        return self._photographs([shot] * VIEWS, change=0.8)

    def _photographs(self, shots: list[Shot], change: float) -> list[View]:
        rng, views = self._rng, []
        others = self._bystanders(None) if rng.random() < 0.3 else []
        for index, (shot, pose) in enumerate(
            zip(shots, self._poses(shots[1].box, 0.13, change), strict=True)
        ):
            place, seen = self._place(index), self._is_present(index)
            if not seen:
                place = self._outside(place, shot, pose)
            crop, box = draw_shot(shot, pose, place, self._style.side)
            self._draw_bystanders(crop, others, pose, box, nearest=1.1)
            views.append((crop, box, seen))
        return views

    def _from_cutout(self) -> list[View]:
        cutout = self._pick(self._corpus.cutouts)
        return self._pasted(cutout.bgra, self._bystanders(cutout), spin=0.15)

    def _from_crowd(self) -> list[View]:
        """Others of the target's kind stand close, behind it and in front of it."""
        rng, cutout = self._rng, self._pick(self._corpus.cutouts)
        others = []
        for _ in range(rng.integers(2, 5)):
            other = self._pick(self._corpus.by_label[cutout.label])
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
        views = self._pasted(target, others[1:], nearest=0.35, change=0.6)
        for index, chance in enumerate((0.15, 0.25, 0.6)):
            crop, box, seen = views[index]
            if rng.random() < chance:
                seen &= self._occlude(crop, box, index == VIEWS - 1, others[0][0])
            views[index] = crop, box, seen
        return views

    def _from_silhouette(self) -> list[View]:
        """A warm or a dark shape on a dull background, as in thermal images and against the sky."""
        rng = self._rng
        shade = rng.uniform(190, 280) if rng.random() < 0.7 else rng.uniform(0, 60)
        core = rng.uniform(0, 0.9)
        target = silhouette(self._pick(self._corpus.cutouts).bgra, shade, core)
        others = [(silhouette(x, shade, core), at) for x, at in self._bystanders(None)[:1]]
        contrast = math.exp(rng.uniform(-3, -0.2))
        return self._pasted(target, others, spin=0.3, nearest=1.0, contrast=contrast, stretch=0.4)

    def _pasted(
        self,
        target: np.ndarray,
        others: list[tuple[np.ndarray, float]],
        *,
        spin: float = 0.0,
        nearest: float = 0.6,
        contrast: float = 1.0,
        stretch: float = 0.22,
        change: float = 1.0,
    ) -> list[View]:
        """`spin` is the chance that the target may turn any way; `contrast` is the background's."""
        rng, views = self._rng, []
        scene, scene_pose = self._patch(), Pose.random(rng, 0.0)
        drift = rng.uniform(0, 0.8) * self._style.target
        poses = self._poses(Box(0, 0, *target.shape[1::-1]), stretch, change)
        if rng.random() < spin and not self._style.squared:
            angles = rng.uniform(0, 2 * math.pi) + rng.normal(0, (1.2, 0, 0.5))
            poses = list(map(Pose.turned, poses, angles))
        for index, pose in enumerate(poses):
            if rng.random() < self._style.new_background:
                scene = self._patch()
            if index == 0 and rng.random() < 0.12:
                pose = pose.mirrored()
            place, seen = self._place(index), self._is_present(index)
            behind = place.shifted(*rng.normal(0, drift, 2)).grown(math.exp(rng.normal(0, 0.1)))
            crop, box = draw_shot(scene, scene_pose, behind, self._style.side, cv2.BORDER_REFLECT)
            if contrast < 1:
                crop = cv2.convertScaleAbs(crop, alpha=contrast, beta=120 * (1 - contrast))
            shape = np.linalg.norm(pose.linear * target.shape[1::-1], axis=1)
            box = Box.around(*place.centre, *shape * place.size / math.sqrt(shape.prod()))
            self._draw_bystanders(crop, others, pose, box, nearest)
            if seen:
                box, _ = draw_cutout(crop, target, pose, place)
            views.append((crop, box, seen))
        return views

    def _poses(self, target: Box, stretch: float, change: float) -> list[Pose]:
        rng = self._rng
        middle = Pose.random(rng, stretch)
        if self._style.squared:
            level = Pose.random(rng, 0.08)
            middle = Pose(level.linear * target.size / [target.w, target.h], level.bend)
        change *= rng.uniform(0.2, 1.4)
        return [
            middle.changed(rng, change),
            middle,
            middle.changed(rng, change * rng.uniform(0.2, 1)),
        ]

    def _place(self, index: int) -> Box:
        style, rng = self._style, self._rng
        size = style.target * math.exp(style.size_spread[index] * np.clip(rng.normal(), -2.3, 2.3))
        shift = rng.uniform(-1, 1, 2) * style.shift * style.target * (0.6, 0.6, 1.0)[index]
        return Box.around(style.side / 2, style.side / 2, size, size).shifted(*shift)

    def _outside(self, place: Box, shot: Shot, pose: Pose) -> Box:
        """A place beyond the crop's edge, so that the crop shows the rest of the photograph."""
        side = self._style.side
        away = np.subtract(shot.box.centre, np.divide(shot.image.shape[1::-1], 2))
        away = pose.linear @ away + self._rng.normal(0, 0.1 * shot.box.size, 2)
        reach = side / 2 + 0.8 * place.size * max(shot.box.w, shot.box.h) / shot.box.size
        x, y = side / 2 + reach * away / np.abs(away).max()
        return Box.around(x, y, place.w, place.h)

    def _is_present(self, index: int) -> bool:
        return index < VIEWS - 1 or self._rng.random() >= self._style.absent

    def _patch(self) -> Shot:
        rng, image = self._rng, self._pick(self._corpus.scenes)
        extent = np.array(image.shape[1::-1])
        aspect = math.exp(rng.normal(0, 0.25))
        size = np.minimum(rng.uniform(36, 72) * np.array([aspect, 1 / aspect]), 0.4 * extent)
        return Shot(image, Box.around(*rng.uniform(0.22, 0.78, 2) * extent, *size))

    def _bystanders(self, target: Cutout | None) -> list[tuple[np.ndarray, float]]:
        """Other objects, often look-alikes, each with its direction from the target."""
        rng, others = self._rng, []
        for _ in range(rng.integers(4)):
            other = self._pick(self._corpus.others)
            if target and rng.random() < 0.55:
                other = self._pick(self._corpus.by_label[target.label])
            bgra = other.bgra
            if target and (other is target or rng.random() < 0.15):
                bgra = recoloured(target.bgra, rng)
            others.append((bgra, rng.uniform(0, 2 * math.pi)))
        return others

    def _draw_bystanders(
        self,
        crop: np.ndarray,
        others: list[tuple[np.ndarray, float]],
        pose: Pose,
        box: Box,
        nearest: float,
    ) -> None:
        rng = self._rng
        for bgra, direction in others:
            angle, reach = direction + rng.normal(0, 0.7), rng.uniform(nearest, 1.9)
            place = box.shifted(reach * box.w * math.cos(angle), reach * box.h * math.sin(angle))
            draw_cutout(crop, bgra, pose.changed(rng, 0.7), place.grown(rng.uniform(0.7, 1.25)))

    def _occlude(
        self, crop: np.ndarray, box: Box, heavily: bool, occluder: np.ndarray | None = None
    ) -> bool:
        """Draws something in front of the target, and says whether enough of it still shows."""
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
            return self._pick(self._corpus.others).bgra
        image, patch = self._patch()  # Walls, posts and books have straight edges.
        x, y, w, h = map(math.ceil, patch)
        return cv2.cvtColor(image[y : y + h, x : x + w], cv2.COLOR_BGR2BGRA)

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._rng.integers(len(items)))]


def _loosened(crop: np.ndarray, box: Box, margin: np.ndarray) -> tuple[np.ndarray, Box]:
    """The box with a margin, in target sizes, and the view drawn back so that it is no larger."""
    loose = Box.around(*box.centre, *(box[2:] + margin * box.size))
    zoom = box.size / loose.size
    warp = cv2.getRotationMatrix2D(tuple(np.subtract(box.centre, 0.5)), 0, zoom)
    drawn_back = cv2.warpAffine(crop, warp, crop.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return drawn_back, loose.grown(zoom)
