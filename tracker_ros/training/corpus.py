"""Training material: labelled videos, boxed stills, masked objects and backgrounds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from tqdm import tqdm

from tracker_ros.errors import InputError
from tracker_ros.evaluation.sequences import find_sequences
from tracker_ros.geometry import Box
from tracker_ros.media.video import list_images, read_image
from tracker_ros.training import shots
from tracker_ros.training.coco import find_annotations, read_coco
from tracker_ros.training.shots import SMALLEST_SIDE, Lazy, Shot
from tracker_ros.training.stills_table import Still, read_stills_table

HELD_OUT = slice(9, None, 20)
MOST_CUTOUTS = 20_000
LARGEST_SHARE = 0.6
"""Of its image. A larger box leaves no surroundings to tell it from."""
Item = TypeVar("Item")


class Cutout(NamedTuple):
    bgra: np.ndarray
    label: str


@dataclass
class Corpus:
    videos: Sequence[Sequence[Shot]] = ()
    stills: Sequence[Shot] = ()
    cutouts: Sequence[Cutout] = ()
    scenes: Sequence[np.ndarray] = ()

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

    def counts(self) -> dict[str, int]:
        return {
            name: len(getattr(self, name)) for name in ("videos", "stills", "cutouts", "scenes")
        }


class Material(NamedTuple):
    videos: list[Sequence[Shot]]
    images: list[list[Still]]
    scenes: list[Path]


def load_corpus(folders: list[Path]) -> tuple[Corpus, Corpus | None]:
    """What to train on, and what is held out for validation if there is enough."""
    found = [_material(folder) for folder in folders]
    videos = _split([video for material in found for video in material.videos])
    images = _split([image for material in found for image in material.images])
    scenes = _split([scene for material in found for scene in material.scenes])
    kept, held = map(Material, videos, images, scenes)
    if not held.videos:
        for index, video in enumerate(kept.videos):
            if (tail := len(video) // 10) >= 2:
                kept.videos[index] = video[:-tail]
                held.videos.append(video[-tail:])
    corpus, held_out = _corpus(kept), _corpus(held)
    if not (corpus.videos or corpus.stills):
        raise InputError(f"{', '.join(map(str, folders))}: too few usable boxes to train on")
    return corpus, held_out if held_out.videos or held_out.stills else None


def _material(folder: Path) -> Material:
    sequences = tqdm(find_sequences(folder), "reading videos", disable=None, leave=False)
    videos = list(filter(None, map(shots.video_shots, sequences)))
    images: dict[Path, list[Still]] = defaultdict(list)
    tables = [(read_stills_table, path) for path in sorted(folder.rglob("boxes.csv"))]
    for read, table in tables + [(read_coco, path) for path in find_annotations(folder)]:
        for still in read(table):
            if not still.box.intersection(shots.image_bounds(still.image)).area:
                raise InputError(f"{table}: a box is outside its image, {still.image.name}")
            if min(still.box[2:]) >= SMALLEST_SIDE:
                images[still.image].append(still)
    scene_folders = sorted(filter(Path.is_dir, folder.glob("scenes/**")))
    if folder.name == "scenes":
        scene_folders = sorted(filter(Path.is_dir, folder.glob("**")))
    scenes = [path for scenes in scene_folders for path in list_images(scenes)]
    if not (videos or images or scenes):
        raise InputError(
            f"{folder}: no labelled sequence, boxes.csv or COCO file "
            f"with a box of at least {SMALLEST_SIDE:g} pixels a side"
        )
    return Material(videos, list(images.values()), scenes)


def _split(items: list[Item]) -> tuple[list[Item], list[Item]]:
    kept = list(items)
    del kept[HELD_OUT]
    return kept, items[HELD_OUT]


def _corpus(material: Material) -> Corpus:
    objects = [still for image in material.images for still in image]
    roomy = [
        (s.image, s.box)
        for s in objects
        if s.box.area < LARGEST_SHARE * shots.image_bounds(s.image).area
    ]
    masked = [still for still in objects if still.mask is not None]
    masked = masked[:: 1 + len(masked) // MOST_CUTOUTS]
    cutouts = filter(None, map(_cutout, tqdm(masked, "reading masks", disable=None, leave=False)))
    stills = Lazy(shots.read_shot, roomy)
    scenes = Lazy(
        shots.read_scene, material.scenes or [image[0].image for image in material.images]
    )
    firsts = Lazy(lambda video: video[0].image, material.videos)
    return Corpus(material.videos, stills, list(cutouts), scenes or firsts)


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
    if min(w, h) < 2 * SMALLEST_SIDE or cv2.countNonZero(mask) <= 0.2 * w * h:
        return None
    bgra = np.dstack([image, mask])[y : y + h, x : x + w]
    return Cutout(shots.reduced(bgra, shots.KEPT_SIZE / np.sqrt(w * h)), still.label)
