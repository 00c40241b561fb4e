"""Finds a folder's frames, and their order, from the files' names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tracker_ros.errors import InputError

JPEG_SUFFIXES = {".jpg", ".jpeg"}
IMAGE_SUFFIXES = JPEG_SUFFIXES | {".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
NUMBER = re.compile(r"([0-9]+)")
FRACTION = re.compile(r"(?<=[0-9]\.)[0-9]+(?=[^0-9]*$)")
ANNOTATION = re.compile(r"mask|label|seg|depth|anno|(?<![a-z])gt(?![a-z])")
DIGITS = 24


def list_images(folder: Path) -> list[Path]:
    """All of the folder's images, in order."""
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return in_order(path for path in visible if path.suffix.lower() in IMAGE_SUFFIXES)


def list_frames(folder: Path) -> list[Path]:
    """Without the masks beside the frames, and without a preview or a plot beside numbered ones."""
    images = list_images(folder)
    series: dict[str, dict[Path, tuple[int, ...]]] = defaultdict(dict)
    for path in images:
        if numbers := tuple(map(int, NUMBER.findall(path.stem))):
            series[NUMBER.sub("#", path.name.lower())][path] = numbers
    longest = max(series.values(), key=len, default={})
    if len(longest) < 2:
        return images
    # Series that repeat its numbers show the same moments. The others go on where it ends.
    moments = set(longest.values())
    rivals = [name for name, own in series.items() if not moments.isdisjoint(own.values())]
    chosen = [name for name in rivals if not ANNOTATION.search(name)] or rivals
    # A JPEG is no mask, but one that is named after another image may be its preview.
    jpegs = [name for name in chosen if Path(name).suffix in JPEG_SUFFIXES]
    if not any(_is_named_after(name, other) for name in jpegs for other in chosen):
        chosen = jpegs or chosen
    if len(chosen) > 1:
        first, second = (next(iter(series[name])).name for name in chosen[:2])
        raise InputError(
            f"{folder} holds several series of frames, such as {first} and {second}; "
            "give each a folder of its own"
        )
    kept = (name for name in series if name in chosen or name not in rivals)
    return in_order(path for name in kept for path in series[name])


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
