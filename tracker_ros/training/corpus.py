"""What clips are made from: labelled videos, boxed stills, masked objects and backgrounds."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
from tqdm import tqdm

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box
from tracker_ros.media.images import read_image
from tracker_ros.training import shots
from tracker_ros.training.fingerprints import Source
from tracker_ros.training.material import Material, find_material
from tracker_ros.training.shots import Lazy, Shot
from tracker_ros.training.split import split
from tracker_ros.training.stills_table import Still

MOST_CUTOUTS = 20_000
SMALLEST_CUTOUT = 20
"""Pixels a side. A smaller mask has too coarse an outline to paste."""
LARGEST_SHARE = 0.6
"""Of its image. A larger box leaves no surroundings to tell it from."""
LONG_VIDEO = 80
"""Labelled frames. More of one target show little that is new."""
Item = TypeVar("Item")


class Cutout(NamedTuple):
    bgra: np.ndarray
    label: str


def pick(items: Sequence[Item], rng: np.random.Generator) -> Item:
    return items[int(rng.integers(len(items)))]


@dataclass(frozen=True)
class Pool(Sequence[Item]):
    """Items, and the source of each."""

    items: Sequence[Item] = ()
    sources: Sequence[Source] = ()

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: Any) -> Any:
        return self.items[index]

    def pick(self, rng: np.random.Generator) -> tuple[Item, Source]:
        index = pick(range(len(self)), rng)
        return self.items[index], self.sources[index]


EMPTY: Pool[Any] = Pool()


@dataclass
class Corpus:
    videos: Pool[Sequence[Shot]] = EMPTY
    stills: Pool[Shot] = EMPTY
    cutouts: Pool[Cutout] = EMPTY
    scenes: Pool[np.ndarray] = EMPTY
    fingerprint: int = 0
    """Of all the data that it was loaded from."""

    @cached_property
    def by_label(self) -> dict[str, list[Cutout]]:
        groups = defaultdict(list)
        for cutout in self.cutouts:
            groups[cutout.label].append(cutout)
        return groups

    @cached_property
    def others(self) -> Sequence[Cutout]:
        """Occluders and bystanders. Without masks, they are whole boxes cut from the images."""
        middles = Lazy(lambda video: video[len(video) // 2], self.videos)
        return self.cutouts or Lazy(_rectangle, self.stills or middles)

    @cached_property
    def _video_shares(self) -> np.ndarray:
        lengths = np.minimum([len(video) for video in self.videos], LONG_VIDEO)
        return np.asarray(lengths / lengths.sum())

    def video(self, rng: np.random.Generator) -> tuple[Sequence[Shot], Source]:
        """One with more labelled frames comes more often."""
        index = rng.choice(len(self.videos), p=self._video_shares)
        return self.videos[index], self.videos.sources[index]

    def patch(self, rng: np.random.Generator) -> tuple[Shot, Source]:
        """A target-sized piece of a background."""
        image, source = self.scenes.pick(rng)
        extent = np.array(image.shape[1::-1])
        aspect = math.exp(rng.normal(0, 0.25))
        size = np.minimum(rng.uniform(36, 72) * np.array([aspect, 1 / aspect]), 0.4 * extent)
        return Shot(image, Box.around(*rng.uniform(0.22, 0.78, 2) * extent, *size)), source

    def counts(self) -> dict[str, int]:
        return {
            name: len(getattr(self, name)) for name in ("videos", "stills", "cutouts", "scenes")
        }


def load_corpus(folders: list[Path]) -> tuple[Corpus, Corpus | None]:
    """What to train on, and what is held out for validation if there is enough."""
    material = find_material(folders)
    corpus, held_out = map(_corpus, split(material))
    if not (corpus.videos or corpus.stills):
        raise InputError(f"{', '.join(map(str, folders))}: too few usable boxes to train on")
    corpus = replace(corpus, fingerprint=material.fingerprint())
    return corpus, held_out if held_out.videos or held_out.stills else None


def _corpus(material: Material) -> Corpus:
    objects = [(still, image.source) for image in material.images for still in image.objects]
    roomy = [
        ((s.image, s.box), source)
        for s, source in objects
        if s.box.area < LARGEST_SHARE * shots.image_bounds(s.image).area
    ]
    masked = [(still, source) for still, source in objects if still.mask is not None]
    masked = masked[:: 1 + len(masked) // MOST_CUTOUTS]
    cutouts = [
        (cutout, source)
        for still, source in tqdm(masked, "reading masks", disable=None, leave=False)
        if (cutout := _cutout(still))
    ]
    videos = [(track.shots, track.source) for track in material.videos]
    scenes = [(scene.path, scene.source) for scene in material.scenes or material.images]
    return Corpus(
        _pool(videos),
        _pool(roomy, shots.read_shot),
        _pool(cutouts),
        _pool(scenes, shots.read_scene) or _pool(videos, lambda video: video[0].image),
    )


def _pool(keys: Sequence[tuple[Any, Source]], load: Any = lambda key: key) -> Pool[Any]:
    return Pool(Lazy(load, [key for key, _ in keys]), [source for _, source in keys])


def _rectangle(shot: Shot) -> Cutout:
    x, y, w, h = map(int, shot.box.intersection(Box(0, 0, *shot.image.shape[1::-1])))
    return Cutout(cv2.cvtColor(shot.image[y : y + h + 1, x : x + w + 1], cv2.COLOR_BGR2BGRA), "")


def _cutout(still: Still) -> Cutout | None:
    image = read_image(still.image)
    mask = np.zeros(image.shape[:2], np.uint8)
    if isinstance(still.mask, Path):
        drawn = read_image(still.mask, cv2.IMREAD_GRAYSCALE)
        if drawn.shape != mask.shape:
            raise InputError(f"{still.mask}: the mask and its image differ in size")
        mask[drawn > 0] = 255
    else:
        cv2.fillPoly(mask, [points.astype(np.int32) for points in still.mask or ()], (255,))
    x, y, w, h = cv2.boundingRect(mask)
    if min(w, h) < SMALLEST_CUTOUT or cv2.countNonZero(mask) <= 0.2 * w * h:
        return None
    bgra = np.dstack([image, mask])[y : y + h, x : x + w]
    return Cutout(shots.reduced(bgra, shots.KEPT_SIZE / np.sqrt(w * h)), still.label)
