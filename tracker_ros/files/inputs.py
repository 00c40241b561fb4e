"""Keeps outputs off a command's inputs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tracker_ros.errors import InputError
from tracker_ros.files.writing import is_stream

Identity = tuple[int, int]
"""A device and an inode: the same by every path and link."""


def protect_inputs(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Refuses an output that is an input, lies in an input folder, or is another output."""
    places: dict[Path, Path] = {}
    for output in (path for path in outputs if path and not is_stream(path)):
        place = Path(os.path.realpath(output))
        if place in places:
            raise InputError(f"{output} is named twice; one output would overwrite the other")
        places[place] = output
    touched = {
        identity: output
        for place, output in places.items()
        for path in (place, *place.parents)
        if (identity := _identity(path))
    }
    inodes = {inode for _, inode in touched}
    seen: set[Identity] = set()
    for given in filter(None, inputs if touched else ()):
        for path, identity in _reachable(given.expanduser(), inodes, seen):
            if identity in touched:
                harm = "write into the input folder" if path.is_dir() else "overwrite the input"
                raise InputError(f"{touched[identity]} would {harm} {path}; name another place")


def _reachable(
    path: Path, inodes: set[int], seen: set[Identity]
) -> Iterator[tuple[Path, Identity]]:
    """`path` and what is below it, through links too. Plain files only if among `inodes`."""
    identity = _identity(path)
    if not identity or identity in seen:
        return
    seen.add(identity)
    yield path, identity
    if path.is_dir() and os.access(path, os.R_OK):
        # A data set has millions of files, and a listing gives their inodes without a call each.
        for entry in list(os.scandir(path)):
            if entry.is_symlink() or entry.is_dir() or entry.inode() in inodes:
                yield from _reachable(Path(entry), inodes, seen)


def _identity(path: Path) -> Identity | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
