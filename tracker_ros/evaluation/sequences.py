"""Finds labelled sequences: this project's layout, OTB, GOT-10k, LaSOT and MOTChallenge."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.evaluation import mot
from tracker_ros.evaluation.labels import read_boxes, read_text
from tracker_ros.media.video import DEFAULT_FPS, Video, list_images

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
    rate: float = DEFAULT_FPS
    """Frames a second."""
    visibility: np.ndarray | None = None
    """In crowds, where boxes go on through occlusion: the share of the person each frame shows."""

    def stamp(self, index: int) -> float:
        return index * (1 / self.rate)

    def frames(self) -> Iterator[np.ndarray]:
        video, first = Video(self.source), self.first_image
        images = iter(video) if first is None else video.part(first, len(self.boxes))
        count = 0
        for count, image in enumerate(images, 1):
            if count <= len(self.boxes):
                yield image
        if count != len(self.boxes):
            raise InputError(f"{self.source}: {count} frames but {len(self.boxes)} labels")


def find_sequences(root: Path, only: list[str] | None = None) -> list[Sequence]:
    """Every sequence at or below `root`, or just the named ones. A crowd's name means its runs."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    found: dict[str, tuple[Path, Sequence]] = {}
    wanted, unknown = set(only or ()), set(only or ())
    for path in _label_files(root.absolute()):
        name = _name(path)
        # Only the labels that may be wanted are read, so a broken file can be left out.
        stems = {other.rpartition("-")[0] for other in wanted} if path.name == mot.LABELS else ()
        if wanted and name not in wanted and name not in stems:
            continue
        for sequence in _load_crowd(path) if path.name == mot.LABELS else [_load(path)]:
            if wanted and wanted.isdisjoint({name, sequence.name}):
                continue
            if sequence.name in found:
                earlier = found[sequence.name][0]
                raise InputError(f"two sequences are called {sequence.name}: {earlier} and {path}")
            found[sequence.name] = path, sequence
            unknown -= {name, sequence.name}
    if unknown:
        raise InputError(f"{root} has no sequence called {', '.join(sorted(unknown))}")
    return [sequence for _, sequence in found.values()]


def _label_files(folder: Path, depth: int = 3) -> Iterator[Path]:
    entries = sorted(folder.iterdir())
    # OTB's Human4 has an empty file for its first target.
    labels = [p for p in entries if LABEL_NAME.fullmatch(p.name) and p.stat().st_size]
    labels = labels or [p for p in (folder / "gt" / mot.LABELS, folder / mot.LABELS) if p.is_file()]
    yield from labels
    if depth and not labels:
        for entry in filter(Path.is_dir, entries):
            yield from _label_files(entry, depth - 1)


def _folder(labels: Path) -> Path:
    return labels.parents[1] if labels.match(f"gt/{mot.LABELS}") else labels.parent


def _name(labels: Path) -> str:
    target = re.sub(r"\D", "", labels.name)
    return f"{_folder(labels).name}-{target}" if target else _folder(labels).name


def _load_crowd(labels: Path) -> Iterator[Sequence]:
    folder = _folder(labels)
    if (folder / mot.INFO).is_file():
        source, rate = mot.read_info(folder / mot.INFO)
    elif (folder / "img1").is_dir() or (source := _frame_source(folder)).is_dir():
        raise InputError(f"{folder}: images need a {mot.INFO} that gives their frameRate")
    else:
        rate = Video(source).fps
    video = Video(source)
    height, width = next(iter(video)).shape[:2]
    crowd = mot.Crowd(labels, (width, height), rate, video.length)
    listed = folder / mot.RUNS
    for person, first, last in crowd.read_runs(listed) if listed.is_file() else crowd.choose_runs():
        boxes, visibility = crowd.labels_of(person, first, last)
        yield Sequence(f"{folder.name}-{person}", source, boxes, first - 1, rate, visibility)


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
    source = _frame_source(folder)
    return Sequence(_name(labels), source, boxes, first_image, _rate(source))


def _rate(source: Path) -> float:
    try:
        return Video(source).fps
    except InputError:  # It fails again when it is run, where it costs no other sequence.
        return DEFAULT_FPS


def _frame_source(folder: Path) -> Path:
    for images in (folder / "img", folder):
        if images.is_dir() and len(list_images(images)) > 1:
            return images
    videos = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in VIDEO_SUFFIXES]
    videos = [path for path in videos if path.stem.lower() == "video"] or videos
    if len(videos) != 1:
        raise InputError(f"{folder}: expected images, an img folder or one video beside the labels")
    return videos[0]
