"""Draws a clip's views: photographs of the target, or a masked target pasted on a background."""

from __future__ import annotations

import math

import cv2
import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.training.compositing import Pose, draw_cutout, draw_shot
from tracker_ros.training.corpus import Corpus
from tracker_ros.training.occluders import Bystander, Occluders
from tracker_ros.training.shots import Shot
from tracker_ros.training.staging import ClipStyle, Staging, View


class ViewMaker:
    def __init__(self, corpus: Corpus, style: ClipStyle, rng: np.random.Generator) -> None:
        self._corpus, self._style, self._rng = corpus, style, rng
        self._staging, self._occluders = Staging(style, rng), Occluders(corpus, rng)

    def photographs(self, shots: list[Shot], change: float) -> list[View]:
        rng, views = self._rng, []
        others = self._occluders.bystanders(None) if rng.random() < 0.3 else []
        for index, (shot, pose) in enumerate(
            zip(shots, self._staging.poses(shots[1].box, 0.13, change), strict=True)
        ):
            place, seen = self._staging.place(index), self._staging.is_present(index)
            if not seen:
                place = self._staging.outside(place, shot, pose)
            crop, box = draw_shot(shot, pose, place, self._style.side)
            self._occluders.draw_bystanders(crop, others, pose, box, nearest=1.1)
            views.append((crop, box, seen))
        return views

    def pasted(
        self,
        target: np.ndarray,
        others: list[Bystander],
        *,
        spin: float = 0.0,
        nearest: float = 0.6,
        contrast: float = 1.0,
        stretch: float = 0.22,
        change: float = 1.0,
    ) -> list[View]:
        """`spin` is the chance that the target may turn any way; `contrast` is the background's."""
        rng, views = self._rng, []
        scene, scene_pose = self._corpus.patch(rng)[0], Pose.random(rng, 0.0)
        drift = rng.uniform(0, 0.8) * self._style.target
        poses = self._staging.poses(Box(0, 0, *target.shape[1::-1]), stretch, change)
        if rng.random() < spin and not self._style.squared:
            angles = rng.uniform(0, 2 * math.pi) + rng.normal(0, (1.2, 0, 0.5))
            poses = list(map(Pose.turned, poses, angles))
        for index, pose in enumerate(poses):
            if rng.random() < self._style.new_background:
                scene = self._corpus.patch(rng)[0]
            if index == 0 and rng.random() < 0.12:
                pose = pose.mirrored()
            place, seen = self._staging.place(index), self._staging.is_present(index)
            behind = place.shifted(*rng.normal(0, drift, 2)).grown(math.exp(rng.normal(0, 0.1)))
            crop, box = draw_shot(scene, scene_pose, behind, self._style.side, cv2.BORDER_REFLECT)
            if contrast < 1:
                crop = cv2.convertScaleAbs(crop, alpha=contrast, beta=120 * (1 - contrast))
            shape = np.linalg.norm(pose.linear * target.shape[1::-1], axis=1)
            box = Box.around(*place.centre, *shape * place.size / math.sqrt(shape.prod()))
            self._occluders.draw_bystanders(crop, others, pose, box, nearest)
            if seen:
                box, _ = draw_cutout(crop, target, pose, place)
            views.append((crop, box, seen))
        return views
