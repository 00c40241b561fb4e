"""Finds a folder's frames, and their order, from the files' names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from tracker_ros.errors import InputError

JPEG_SUFFIXES = {".jpg", ".jpeg"}
IMAGE_SUFFIXES = JPEG_SUFFIXES | {".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
NUMBER = re.compile(r"([0-9]+)")
DECIMAL = re.compile(r"[0-9]+(?:\.[0-9]+)?")
FRACTION = re.compile(r"(?<=[0-9]\.)[0-9]+(?=[^0-9]*$)")
ANNOTATION = re.compile(r"mask|label|seg|depth|anno|(?<![a-z])gt(?![a-z])")
DIGITS = 24
Moment = tuple[Decimal, ...]
"""The numbers in a name."""


def visible_in(folder: Path) -> list[Path]:
    """Without hidden entries, such as macOS's `._` companions and unfinished outputs."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def list_images(folder: Path) -> list[Path]:
    """All of the folder's images, in order."""
    return in_order(path for path in visible_in(folder) if path.suffix.lower() in IMAGE_SUFFIXES)


def list_frames(folder: Path) -> list[Path]:
    """Without the masks beside the frames, and without a preview or a plot beside numbered ones."""
    images = list_images(folder)
    series: dict[str, dict[Path, Moment]] = defaultdict(dict)
    for path in images:
        if moment := tuple(map(Decimal, DECIMAL.findall(path.stem))):
            series[DECIMAL.sub("#", path.name.lower())][path] = moment
    if all(len(own) < 2 for own in series.values()):
        return images
    if any(len(own) > 1 for name, own in series.items() if not ANNOTATION.search(name)):
        series = {name: own for name, own in series.items() if not ANNOTATION.search(name)}
    longest = max(series.values(), key=len)
    moments = set(longest.values())
    rivals = [name for name, own in series.items() if _share_a_moment(moments, set(own.values()))]
    # JPEGs are no masks, but they may be previews if they are few, or named after other images.
    chosen, full = rivals, (name for name in rivals if 2 * len(series[name]) > len(longest))
    jpegs = [name for name in full if Path(name).suffix in JPEG_SUFFIXES]
    if not any(_is_named_after(name, other) for name in jpegs for other in rivals):
        chosen = jpegs or rivals
    if len(chosen) > 1:
        raise _several_series(*(next(iter(series[name])) for name in chosen[:2]))
    kept = {
        p: name for name in series if name in chosen or name not in rivals for p in series[name]
    }
    frames = in_order(kept)
    # Any other series must go on where the one before it ends.
    for a, b in pairwise(frames):
        if kept[a] != kept[b] and series[kept[a]][a] > series[kept[b]][b]:
            raise _several_series(a, b)
    return frames


def _share_a_moment(some: set[Moment], others: set[Moment]) -> bool:
    """Further numbers, such as an object's after a frame's, do not count."""
    length = min(len(next(iter(moments))) for moments in (some, others))
    fewer, more = sorted((some, others), key=len)
    starts = {moment[:length] for moment in fewer}
    return any(moment[:length] in starts for moment in more)


def _several_series(first: Path, second: Path) -> InputError:
    return InputError(
        f"{first.parent} holds several series of frames, such as {first.name} and {second.name}; "
        "give each a folder of its own"
    )


def _is_named_after(name: str, other: str) -> bool:
    return Path(name).stem.startswith(Path(other).stem) and Path(name).stem != Path(other).stem


def in_order(paths: Iterable[Path]) -> list[Path]:
    """With `2` before `10`, and `1.04` before `1.2`, but `1.9` before `1.10`."""
    paths = list(paths)
    fractions = [each for path in paths for each in FRACTION.findall(path.stem) if len(each) > 1]
    # Only a counter ends in a zero that could be left off, and only a decimal needs one in front.
    are_counters = any(each[-1] == "0" for each in fractions) and all(
        each[0] != "0" for each in fractions
    )

    def key(path: Path) -> tuple[list[str], str]:
        stem = path.stem.lower()
        if not are_counters:
            stem = FRACTION.sub(lambda match: match[0].ljust(DIGITS, "0"), stem)
        parts = NUMBER.split(stem)
        parts[1::2] = [part.zfill(DIGITS) for part in parts[1::2]]
        return parts, path.name

    return sorted(paths, key=key)
