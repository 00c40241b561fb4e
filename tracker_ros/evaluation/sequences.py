"""Finds labelled sequences: this project's, OTB, GOT-10k, LaSOT, TLP, VOT and MOTChallenge."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.evaluation import mot, vot
from tracker_ros.evaluation.labels import is_tlp, read_boxes, read_text, read_tlp
from tracker_ros.media.frame_names import NUMBER, list_frames, visible_in
from tracker_ros.media.source import DEFAULT_FPS
from tracker_ros.media.video import Video
from tracker_ros.media.video_stream import VideoStream

log = logging.getLogger(__name__)
LABEL_NAME = re.compile(r"groundtruth(?P<otb>_rect)?(?P<target>[.\-_]\d+)?\.txt", re.IGNORECASE)
VIDEO_SUFFIXES = {".mp4", ".avi", ".mkv", ".mov", ".webm"}
LASOT_FILES = ("full_occlusion.txt", "out_of_view.txt")
ABSENCE_FILES = ("absence.label", *LASOT_FILES)
RATE_FILES = (vot.INFO, "meta_info.ini")
RATE = re.compile(r"^(?:anno_)?fps ?[=:] ?(\d+\.?\d*)", re.MULTILINE)
"""VOT writes `fps=20`, and GOT-10k `anno_fps: 10Hz`."""
# OTB uses only a part of these. The value is the first image of that part, from 0.
OTB_FIRST_IMAGE = {"David": 299, "Diving": 0, "Football1": 0, "Freeman3": 0, "Freeman4": 0}
TIGER1_FIRST_IMAGE, TIGER1_USED = 5, 349
"""Its labels also cover the images that OTB leaves out, unless a copy has been cut already."""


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
        times = self._uneven_times
        return index * (1 / self.rate) if times is None else float(times[index])

    @cached_property
    def _uneven_times(self) -> np.ndarray | None:
        """The video's own, where its rate varies."""
        times = VideoStream(self.source).times() if self.source.is_file() else None
        if times is None or len(times := times[self.first_image :]) < len(self.boxes):
            return None
        times = times - times[0]
        return times if np.abs(times * self.rate - np.arange(len(times))).max() > 0.5 else None

    def frames(self) -> Iterator[np.ndarray]:
        video, first = Video(self.source), self.first_image
        self.stamp(0)  # Reads the times now, and not while a tracker is timed.
        images = iter(video) if first is None else video.part(first, len(self.boxes))
        count = 0
        for count, image in enumerate(images, 1):
            if count <= len(self.boxes):
                yield image
        if count != len(self.boxes):
            raise InputError(f"{self.source}: {count} frames but {len(self.boxes)} labels")


def find_sequences(
    root: Path,
    only: list[str] | None = None,
    on_error: Callable[[InputError], object] | None = None,
) -> list[Sequence]:
    """Every sequence at or below `root`, or just the named ones. A crowd's name means its runs.

    With `on_error`, a sequence that cannot be read is handed to it, and costs no other.
    """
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
        try:
            loaded = list(_load_crowd(path)) if path.name == mot.LABELS else [_load(path)]
        except InputError as error:
            if not on_error:
                raise
            on_error(error)
            unknown -= {name, *(other for other in wanted if other.rpartition("-")[0] == name)}
            continue
        for sequence in loaded:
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


def sequence_folders(root: Path) -> list[Path]:
    return [_folder(labels) for labels in _label_files(root.absolute())]


def _label_files(folder: Path, depth: int = 3) -> Iterator[Path]:
    entries = visible_in(folder)
    labels = [path for path in entries if LABEL_NAME.fullmatch(path.name)]
    if folder.name == "Human4":  # OTB ships an empty file for its first target.
        labels = [path for path in labels if path.stat().st_size] or labels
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
    if not (runs := list(crowd.read_runs(listed) if listed.is_file() else crowd.choose_runs())):
        log.warning("%s is left out: nobody in it is seen clearly and for long enough", folder)
    for person, first, last in runs:
        boxes, visibility = crowd.labels_of(person, first, last)
        yield Sequence(f"{folder.name}-{person}", source, boxes, first - 1, rate, visibility)


def _load(labels: Path) -> Sequence:
    folder, source = labels.parent, _frame_source(labels.parent)
    is_otb = "_rect" in labels.name.lower()
    if is_otb and is_tlp(labels):
        boxes, is_otb = read_tlp(labels), False
    else:
        boxes = vot.read_regions(labels) if vot.has_regions(labels) else read_boxes(labels)
    if 0 < np.nan_to_num(boxes).max() <= 1:
        raise InputError(f"{labels}: the boxes are shares of the image; give them in pixels")
    if is_otb or any((folder / name).is_file() for name in LASOT_FILES):
        boxes[:, :2] -= 1
    for path in (folder / name for name in ABSENCE_FILES):
        if path.is_file():
            absent = np.array([flag != "0" for flag in re.findall(r"\d+", read_text(path))])
            if len(absent) != len(boxes):
                raise InputError(f"{path}: {len(absent)} flags for {len(boxes)} labels")
            boxes[absent] = np.nan
    first_image = OTB_FIRST_IMAGE.get(folder.name) if is_otb else None
    if is_otb and folder.name == "Tiger1":
        first_image = TIGER1_FIRST_IMAGE
        if first_image < len(boxes) != TIGER1_USED:
            boxes = boxes[first_image:]
    if first_image and source.is_dir() and len(list_frames(source)) == len(boxes):
        first_image = None  # This copy holds only the part that is used.
    return Sequence(_name(labels), source, boxes, first_image, _rate(folder, source))


def _rate(folder: Path, source: Path) -> float:
    for path in filter(Path.is_file, (folder / name for name in RATE_FILES)):
        if (stated := RATE.search(read_text(path))) and float(stated[1]):
            return float(stated[1])
    try:
        return Video(source).fps
    except InputError:  # It fails again when it is run, where it costs no other sequence.
        return DEFAULT_FPS


def _frame_source(folder: Path) -> Path:
    videos = [path for path in visible_in(folder) if path.suffix.lower() in VIDEO_SUFFIXES]
    for images in filter(Path.is_dir, (folder / "img", folder / vot.IMAGES, folder)):
        # Beside a video, images without numbers are previews or plots.
        if sum(not videos or bool(NUMBER.search(p.stem)) for p in list_frames(images)) > 1:
            return images
    videos = [path for path in videos if path.stem.lower() == "video"] or videos
    if len(videos) != 1:
        raise InputError(f"{folder}: expected images, an img folder or one video beside the labels")
    return videos[0]
