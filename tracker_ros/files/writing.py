"""Writes a file beside its place, and moves it in when it is whole."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def write_file(path: Path, content: str | bytes) -> None:
    """Text is written as UTF-8."""
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file with the same suffix, which becomes `path` if the block ends without error.

    Missing folders are made, a link is followed, and an earlier file's permissions are kept.
    A place that cannot be written raises OSError before the block starts.
    """
    if path.is_dir():
        raise _error(errno.EISDIR, path)
    if is_stream(path):
        yield path
        return
    place = Path(os.path.realpath(path))
    if place.exists() and not os.access(place, os.W_OK):
        raise _error(errno.EACCES, path)  # A rename would not ask.
    partial = partial_in(place.parent, path.suffix)
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.touch(exist_ok=False)
            if place.exists():
                shutil.copymode(place, partial)
            yield partial
            flush_to_disk(partial)
            partial.replace(place)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        if error.filename == str(partial) or (not error.filename and error.errno in NO_ROOM):
            raise _error(error.errno or errno.EIO, path) from None
        raise


def is_stream(path: Path) -> bool:
    """A device or a pipe, which holds nothing to lose and must not be replaced."""
    return path.is_char_device() or path.is_fifo()


def partial_in(folder: Path, suffix: str = "") -> Path:
    """A new name. It is hidden, so that what a killed process leaves is never read as input."""
    return folder / f".partial-{secrets.token_hex(6)}{suffix}"


def flush_to_disk(path: Path) -> None:
    """Without it, a power cut soon after a rename can leave the name with no data."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _error(number: int, path: Path) -> OSError:
    return OSError(number, os.strerror(number), str(path))
