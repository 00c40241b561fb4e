"""Holds material out for validation, by its source, so that nothing is seen on both sides."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from tracker_ros.training.fingerprints import BITS, Source
from tracker_ros.training.material import Material, Track

HELD_OUT_BELOW = 2**BITS // 20
FEWEST_SOURCES = 10
"""Of a kind. With fewer, each is too large a part of the data to go without."""


def split(material: Material) -> tuple[Material, Material]:
    """What is trained on, and what is held out."""
    kinds: Sequence[Sequence[Any]] = material
    chosen = {source for kind in kinds for source in _chosen(kind)}
    kept = Material._make([x for x in kind if x.source not in chosen] for kind in kinds)
    held = Material._make([x for x in kind if x.source in chosen] for kind in kinds)
    if held.videos:
        return kept, held
    starts, ends = _cut_off_ends(kept.videos)
    return kept._replace(videos=starts), held._replace(videos=ends)


def _chosen(items: Sequence[Any]) -> set[Source]:
    sources = {item.source for item in items}
    if len(sources) < FEWEST_SOURCES:
        return set()
    return {source for source in sources if source < HELD_OUT_BELOW} or {min(sources)}


def _cut_off_ends(tracks: list[Track]) -> tuple[list[Track], list[Track]]:
    """The last tenth of each video's labelled frames, cut at one frame for all its targets."""
    labelled: dict[Source, set[int]] = defaultdict(set)
    for track in tracks:
        labelled[track.source].update(track.frames)
    starts, ends = [], []
    for track in tracks:
        frames = sorted(labelled[track.source])
        tail = len(frames) // 10
        cut = np.searchsorted(track.frames, frames[-tail]) if tail >= 2 else len(track.frames)
        starts.append(track.part(slice(cut)))
        ends.append(track.part(slice(cut, None)))
    return [track for track in starts if track.shots], [track for track in ends if track.shots]
