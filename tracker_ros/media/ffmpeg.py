"""PyAV, which only the commands that touch video need."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tracker_ros.errors import TrackerError


def pyav() -> Any:
    try:
        import av
    except ImportError:
        raise TrackerError("reading or writing video needs PyAV: pip install av") from None
    return av


def any_tags() -> dict[str, str]:
    """The arguments with which `av.open` bears tags that are not UTF-8. From 19 it needs none."""
    return {"metadata_errors": "ignore"} if int(pyav().__version__.split(".")[0]) < 19 else {}


@contextmanager
def logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    """Their level, origin and text. A demuxer that skips damage says so only in FFmpeg's log."""
    logging = pyav().logging
    logging.set_skip_repeated(False)
    with logging.Capture(local=False) as entries:
        # Not for longer: a decoder's thread that logs needs the GIL, which closing it holds.
        logging.set_level(logging.ERROR)
        try:
            yield entries
        finally:
            # PyAV's own way to be silent, a level of None, fails in a thread that is logging now.
            logging.set_level(logging.PANIC)
            logging.set_libav_level(logging.PANIC)
            logging.restore_default_callback()
