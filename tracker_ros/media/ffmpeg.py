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


@contextmanager
def logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    """Their level, origin and text. A demuxer that skips damage says so only in FFmpeg's log."""
    logging = pyav().logging
    level = logging.get_level()
    logging.set_skip_repeated(False)
    with logging.Capture(local=False) as entries:
        # Not for longer: a decoder's thread that logs needs the GIL, which closing it holds.
        logging.set_level(logging.ERROR)
        try:
            yield entries
        finally:
            logging.set_level(level)
