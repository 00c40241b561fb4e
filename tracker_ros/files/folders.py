"""Replaces files that only make sense together, such as a model's, all at once.

The folder itself stays, since it may be a mount point or hold other files. While the new files move
in, a copy of the old ones stands in a subfolder, and readers take that for as long as it exists.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tracker_ros.files.writing import flush_to_disk, partial_in

PREVIOUS = ".previous"


def whole_version(folder: Path) -> Path:
    """Where to read the files that `replacing_files` writes."""
    return folder / PREVIOUS if (folder / PREVIOUS).is_dir() else folder


@contextmanager
def replacing_files(folder: Path, old_names: Iterable[str]) -> Iterator[Path]:
    """An empty folder, whose files take the place of `old_names` if the block ends well."""
    work = partial_in(folder)
    new, old = work / "new", work / "old"
    try:
        new.mkdir(parents=True)
        yield new
        new_files = sorted(new.iterdir())
        old_files = [folder / name for name in old_names if (folder / name).is_file()]
        for file in new_files:
            flush_to_disk(file)
        if whole_version(folder) == folder:
            old.mkdir()
            for file in old_files:
                flush_to_disk(shutil.copyfile(file, old / file.name))
            old.rename(folder / PREVIOUS)
        for file in old_files:
            file.unlink()
        for file in new_files:
            file.replace(folder / file.name)
        (folder / PREVIOUS).rename(old)
    finally:
        shutil.rmtree(work, ignore_errors=True)
