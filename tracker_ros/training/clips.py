"""Makes short clips: a few crops that show one target as it changes, as a camera would see it."""

from __future__ import annotations

import cv2
import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.training.augment import Camera
from tracker_ros.training.corpus import Corpus
from tracker_ros.training.occluders import Occluders
from tracker_ros.training.staging import VIEWS, ClipStyle
from tracker_ros.training.subjects import Clip, Subjects

TINY_SIZES = 4, 20
"""In the camera's pixels."""


class ClipMaker:
    def __init__(self, corpus: Corpus, style: ClipStyle, rng: np.random.Generator) -> None:
        self._style, self._rng = style, rng
        self._subjects, self._occluders = Subjects(corpus, style, rng), Occluders(corpus, rng)

    def batch(self, clips: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return stacked([self.clip() for _ in range(clips)])

    def clip(self) -> Clip:
        rng = self._rng
        views, source, is_grey = self._subjects.clip()
        resolution, margin = None, np.zeros(2)
        if rng.random() < (0.6 if is_grey else 0.08):
            # Nobody draws tightly round a few pixels, and the tracker should keep that margin.
            pixels = rng.uniform(*TINY_SIZES)
            resolution, margin = pixels / self._style.target, rng.uniform(0, 6, 2) / (pixels + 2)
        camera = Camera.random(rng, is_grey, resolution)
        for index, chance in enumerate((0.05, 0.1, 0.35)):
            crop, box, seen = self._occluders.occlude(views[index], index, chance)
            if resolution:
                crop, box = _loosened(crop, box, margin)
            views[index] = camera.capture(crop, rng), box, seen
        return Clip(views, source, is_grey)


def stacked(clips: list[Clip]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Crops `(N, VIEWS, S, S, 3)`, boxes `(N, VIEWS, 4)` by their centres, and presence."""
    views = [view for clip in clips for view in clip.views]
    crops = np.stack([crop for crop, _, _ in views])
    boxes = np.array([(*box.centre, box.w, box.h) for _, box, _ in views], np.float32)
    present = np.array([seen for _, _, seen in views])
    shape = len(clips), VIEWS
    return crops.reshape(*shape, *crops.shape[1:]), boxes.reshape(*shape, 4), present.reshape(shape)


def _loosened(crop: np.ndarray, box: Box, margin: np.ndarray) -> tuple[np.ndarray, Box]:
    """The box with a margin, in target sizes, and the view drawn back so that it is no larger."""
    loose = Box.around(*box.centre, *(box[2:] + margin * box.size))
    zoom = box.size / loose.size
    warp = cv2.getRotationMatrix2D(tuple(np.subtract(box.centre, 0.5)), 0, zoom)
    drawn_back = cv2.warpAffine(crop, warp, crop.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return drawn_back, loose.grown(zoom)
