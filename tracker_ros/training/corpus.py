"""Training material in memory: labelled videos, boxed stills, masked objects and backgrounds."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.evaluation.sequences import Sequence, find_sequences
from tracker_ros.geometry import Box
from tracker_ros.training.stills_table import read_stills_table
from tracker_ros.video import list_images, read_image

KEPT_SIZE = 72.0
"""Targets are shrunk to this on loading: no crop shows more, and warping then does not alias."""
SMALLEST_SIDE = 10.0
SCENE_SIDE = 384


class Shot(NamedTuple):
    image: np.ndarray
    box: Box


class Cutout(NamedTuple):
    bgra: np.ndarray
    label: str


@dataclass
class Corpus:
    videos: list[list[Shot]] = field(default_factory=list)
    stills: list[Shot] = field(default_factory=list)
    cutouts: list[Cutout] = field(default_factory=list)
    scenes: list[np.ndarray] = field(default_factory=list)
    by_label: dict[str, list[Cutout]] = field(default_factory=lambda: defaultdict(list))

    def counts(self) -> dict[str, int]:
        return {
            name: len(getattr(self, name)) for name in ("videos", "stills", "cutouts", "scenes")
        }


def load_corpus(folders: list[Path]) -> Corpus:
    """Reads labelled sequences, `boxes.csv` tables and `scenes` folders below each folder."""
    corpus = Corpus()
    for folder in folders:
        corpus.videos += filter(None, map(_shots, find_sequences(folder)))
        for table in sorted(folder.rglob("boxes.csv")):
            _add_stills(corpus, table)
        for scenes in sorted(filter(Path.is_dir, folder.glob("scenes/**"))):
            for image in map(read_image, list_images(scenes)):
                corpus.scenes.append(_resized(image, SCENE_SIDE / max(image.shape)))
    if not corpus.videos and not corpus.stills:
        names = ", ".join(map(str, folders))
        raise InputError(f"{names}: no labelled sequence or boxes.csv with a usable box")
    if not corpus.scenes:
        corpus.scenes = [shot.image for shot in corpus.stills + [v[0] for v in corpus.videos]]
    return corpus


def _shots(sequence: Sequence) -> list[Shot]:
    return [
        _shrunk(image, Box(*box))
        for image, box in zip(sequence.frames(), sequence.boxes, strict=True)
        if box[2:].min() >= SMALLEST_SIDE
    ]


def _add_stills(corpus: Corpus, table: Path) -> None:
    seen = set()
    for path, box, label in read_stills_table(table):
        mask = path.with_suffix(".png")
        has_mask = path not in seen and mask != path and mask.is_file()
        seen.add(path)
        if min(box.w, box.h) < SMALLEST_SIDE:
            continue
        image = read_image(path)
        if box.area < 0.6 * image.shape[0] * image.shape[1]:
            corpus.stills.append(_shrunk(image, box))
        if has_mask:
            _add_cutout(corpus, image, mask, label)


def _add_cutout(corpus: Corpus, image: np.ndarray, mask_path: Path, label: str) -> None:
    mask = np.where(read_image(mask_path, cv2.IMREAD_GRAYSCALE) > 0, 255, 0).astype(np.uint8)
    if mask.shape != image.shape[:2]:
        raise InputError(f"{mask_path}: the mask and its image differ in size")
    x, y, w, h = cv2.boundingRect(mask)
    if min(w, h) >= 2 * SMALLEST_SIDE and cv2.countNonZero(mask) > 0.2 * w * h:
        bgra = np.dstack([image, mask])[y : y + h, x : x + w]
        cutout = Cutout(_resized(bgra, KEPT_SIZE / np.sqrt(w * h)), label)
        corpus.cutouts.append(cutout)
        corpus.by_label[label].append(cutout)


def _shrunk(image: np.ndarray, box: Box) -> Shot:
    small = _resized(image, KEPT_SIZE / box.size)
    fy, fx = np.divide(small.shape[:2], image.shape[:2])
    return Shot(small, box.rescaled(fx, fy))


def _resized(image: np.ndarray, factor: float) -> np.ndarray:
    factor = min(factor, 1.0)
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
