"""Finds damage that FFmpeg plays through without a word."""

from __future__ import annotations

from typing import Any

import numpy as np

DENSE_CODECS = "h264", "hevc", "mpeg2video", "vp8", "vp9"
"""Their data holds no long run of zeros, except as padding before a start code or the end."""
HOLE = bytes(128)
TS_PACKET_SIZES = 188, 192, 204
STEADY_SHARE = 0.9


def has_hole(packet: Any) -> bool:
    """Zeros in place of data, as a bad sector leaves, often decode to a smear and no error."""
    if packet.stream.codec_context.codec.canonical_name not in DENSE_CODECS:
        return False
    data = bytes(packet)
    start = data.find(HOLE)
    return start >= 0 and data[start:].lstrip(b"\0")[:1] not in (b"", b"\1")


def transport_faults(size: int, times: np.ndarray) -> list[str]:
    """Of an MPEG-TS file, from its bytes' number and its frames' times of decoding.

    It declares no length, and its packet counter misses a loss of any multiple of 16.
    """
    faults = ["it is cut off"] * all(size % each for each in TS_PACKET_SIZES)
    steps = np.diff(times)
    if len(steps) and (period := np.median(steps)) > 0:
        periods = np.rint(steps / period)
        if np.mean(abs(steps / period - 1) < 0.1) >= STEADY_SHARE:  # Or its rate just varies.
            faults += [f"missing frames near {t - times[0]:.1f} s" for t in times[:-1][periods > 1]]
    return faults
