"""Knows data by what it holds, so that its name and place do not matter."""

from __future__ import annotations

import hashlib
from pathlib import Path

import numpy as np

from tracker_ros.media.frame_names import list_frames

Source = int
"""The fingerprint of the video or image that something was taken from."""
BITS = 63
"""As many as fit a tensor."""
SAMPLE_BYTES, SAMPLES = 4096, 8


def fingerprint(path: Path) -> Source:
    """Of a file or a folder of frames: every size, and evenly spaced samples of the contents.

    Reading a large data set whole would take an hour at every start.
    """
    if path.is_dir():
        frames = list_frames(path)
        sampled = (fingerprint(frames[index]) for index in _spread(len(frames) - 1))
        return digest(*(frame.stat().st_size for frame in frames), *sampled)
    size, samples = path.stat().st_size, []
    with path.open("rb") as file:
        for offset in _spread(max(size - SAMPLE_BYTES, 0)):
            file.seek(offset)
            samples.append(file.read(SAMPLE_BYTES))
    return digest(size, *samples)


def digest(*parts: bytes | str | int | np.ndarray) -> int:
    hashed = hashlib.sha256()
    for part in parts:
        plain = part.tolist() if isinstance(part, np.ndarray) else part
        hashed.update(plain if isinstance(plain, bytes) else f"{plain!a},".encode())
    return int.from_bytes(hashed.digest()[:8], "big") >> (64 - BITS)


def _spread(last: int) -> list[int]:
    return sorted({index * last // (SAMPLES - 1) for index in range(SAMPLES)})
