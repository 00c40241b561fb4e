"""Finds the labelled videos, boxed images and backgrounds in a folder, each with its source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from tracker_ros.errors import InputError
from tracker_ros.evaluation.sequences import find_sequences
from tracker_ros.media.frame_names import list_images
from tracker_ros.training import shots
from tracker_ros.training.coco import find_annotations, read_coco
from tracker_ros.training.fingerprints import Source, digest, fingerprint
from tracker_ros.training.shots import Shot
from tracker_ros.training.stills_table import Still, read_stills_table

SMALLEST_SIDE = 4.0


class Track(NamedTuple):
    """One target in a video."""

    source: Source
    shots: Sequence[Shot]
    frames: np.ndarray
    """Each shot's place in the video."""
    boxes: np.ndarray

    def part(self, kept: slice) -> Track:
        return Track(self.source, self.shots[kept], self.frames[kept], self.boxes[kept])


class Picture(NamedTuple):
    source: Source
    path: Path
    objects: Sequence[Still] = ()


class Material(NamedTuple):
    videos: list[Track]
    images: list[Picture]
    scenes: list[Picture]

    def fingerprint(self) -> int:
        """Of the pixels and the labels, wherever they are kept."""
        return digest(
            *(digest(track.source, track.frames, track.boxes) for track in self.videos),
            *(digest(image.source, *map(_labels, image.objects)) for image in self.images),
            *(scene.source for scene in self.scenes),
        )


def find_material(folders: list[Path]) -> Material:
    everything = Material([], [], [])
    for folder in folders:
        videos, images, scenes = list(_tracks(folder)), _images(folder), _scenes(folder)
        if not (videos or images or scenes):
            raise InputError(
                f"{folder}: no labelled sequence, boxes.csv or COCO file "
                f"with a box of at least {SMALLEST_SIDE:g} pixels a side"
            )
        everything.videos.extend(videos)
        everything.images.extend(images)
        everything.scenes.extend(scenes)
    return everything


def _tracks(folder: Path) -> Iterator[Track]:
    source_of = cache(fingerprint)  # A crowd has many targets in one video.
    for sequence in tqdm(find_sequences(folder), "reading videos", disable=None, leave=False):
        is_usable = sequence.boxes[:, 2:].min(axis=1) >= SMALLEST_SIDE
        if usable := shots.video_shots(sequence, is_usable):
            frames = np.flatnonzero(is_usable) + (sequence.first_image or 0)
            yield Track(source_of(sequence.source), usable, frames, sequence.boxes[is_usable])


def _images(folder: Path) -> list[Picture]:
    images: dict[Path, list[Still]] = defaultdict(list)
    tables = [(read_stills_table, path) for path in sorted(folder.rglob("boxes.csv"))]
    for read, table in tables + [(read_coco, path) for path in find_annotations(folder)]:
        for still in read(table):
            if not still.box.intersection(shots.image_bounds(still.image)).area:
                raise InputError(f"{table}: a box is outside its image, {still.image.name}")
            if min(still.box[2:]) >= SMALLEST_SIDE:
                images[still.image].append(still)
    return [Picture(fingerprint(path), path, objects) for path, objects in images.items()]


def _scenes(folder: Path) -> list[Picture]:
    below = sorted(
        filter(Path.is_dir, folder.glob("**" if folder.name == "scenes" else "scenes/**"))
    )
    return [Picture(fingerprint(path), path) for scenes in below for path in list_images(scenes)]


def _labels(still: Still) -> int:
    mask = [fingerprint(still.mask)] if isinstance(still.mask, Path) else still.mask or []
    return digest(np.array(still.box), still.label, *mask)
