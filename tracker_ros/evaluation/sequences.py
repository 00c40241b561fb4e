"""Finds labelled sequences: this project's layout, and OTB, GOT-10k and LaSOT as published."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.evaluation.labels import read_boxes, read_text
from tracker_ros.media.video import Video, list_images

LABEL_NAME = re.compile(r"groundtruth(?P<otb>_rect)?(?P<target>[.\-_]\d+)?\.txt", re.IGNORECASE)
VIDEO_SUFFIXES = {".mp4", ".avi", ".mkv", ".mov", ".webm"}
ABSENCE_FILES = ("absence.label", "full_occlusion.txt", "out_of_view.txt")
# OTB ships these with more images than labels. The value is the first labelled image, from 0.
OTB_FIRST_IMAGE = {"David": 299, "Diving": 0, "Football1": 0, "Freeman3": 0, "Freeman4": 0}


@dataclass(frozen=True)
class Sequence:
    name: str
    source: Path
    boxes: np.ndarray
    """0-based, one row a frame, NaN where the target is absent."""
    first_image: int | None = None
    """Set where only a part of the source is labelled."""

    def frames(self) -> Iterator[np.ndarray]:
        images = iter(Video(self.source))
        if self.first_image is not None:
            images = islice(images, self.first_image, self.first_image + len(self.boxes))
        count = 0
        for count, image in enumerate(images, 1):
            if count <= len(self.boxes):
                yield image
        if count != len(self.boxes):
            raise InputError(f"{self.source}: {count} frames but {len(self.boxes)} labels")


def find_sequences(root: Path, only: list[str] | None = None) -> list[Sequence]:
    """Every sequence at or below `root`, or just the named ones."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    found: dict[str, Path] = {}
    for path in _label_files(root.absolute()):
        name = _name(path)
        if name in found:
            raise InputError(f"two sequences are called {name}: {found[name]} and {path}")
        found[name] = path
    if unknown := sorted(set(only or ()) - set(found)):
        raise InputError(f"{root} has no sequence called {', '.join(unknown)}")
    return [_load(path) for name, path in found.items() if not only or name in only]


def _label_files(folder: Path, depth: int = 3) -> Iterator[Path]:
    entries = sorted(folder.iterdir())
    # OTB's Human4 has an empty file for its first target.
    labels = [p for p in entries if LABEL_NAME.fullmatch(p.name) and p.stat().st_size]
    yield from labels
    if depth and not labels:
        for entry in filter(Path.is_dir, entries):
            yield from _label_files(entry, depth - 1)


def _name(labels: Path) -> str:
    target = re.sub(r"\D", "", labels.name)
    return f"{labels.parent.name}-{target}" if target else labels.parent.name


def _load(labels: Path) -> Sequence:
    folder, boxes = labels.parent, read_boxes(labels)
    is_otb = "_rect" in labels.name.lower()
    if is_otb:
        boxes[:, :2] -= 1
    for path in (folder / name for name in ABSENCE_FILES):
        if path.is_file():
            absent = np.array([flag != "0" for flag in re.findall(r"\d+", read_text(path))])
            if len(absent) != len(boxes):
                raise InputError(f"{path}: {len(absent)} flags for {len(boxes)} labels")
            boxes[absent] = np.nan
    first_image = OTB_FIRST_IMAGE.get(folder.name) if is_otb else None
    return Sequence(_name(labels), _frame_source(folder), boxes, first_image)


def _frame_source(folder: Path) -> Path:
    for images in (folder / "img", folder):
        if images.is_dir() and len(list_images(images)) > 1:
            return images
    videos = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in VIDEO_SUFFIXES]
    videos = [path for path in videos if path.stem.lower() == "video"] or videos
    if len(videos) != 1:
        raise InputError(f"{folder}: expected images, an img folder or one video beside the labels")
    return videos[0]
