"""Follows the look-alikes near a target, on the feature maps that are made for the target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker_ros.geometry import Box
from tracker_ros.longterm.describer import FeatureMap
from tracker_ros.longterm.identity import Identity, dot
from tracker_ros.longterm.motion import SLACK, Motion
from tracker_ros.trackers.peaks import refine

MOST = 4
LEAST_LIKENESS = 0.3
"""What is less like the gallery than this needs no path to be told from the target."""
BETTER_VIEW = 0.2
"""A track on a part of a look-alike gives way to a view that is so much more alike."""
LEAST_MATCH = 0.55
DISTANCE_COST = 0.1
"""In cosine, at the end of a neighbour's reach."""
OWN_SHARE = 0.3
"""What the target's own path explains nearly as well is not taken for a neighbour."""
OTHER_SCALE = 1.35
CONFIRMED = 2
"""Sightings."""
STRAY_DENSITY = 0.002
"""Of the target turning up where no motion leads, as in `Motion.density`."""
TWIN = 0.7
"""What is so like the gallery can be told from the target by its path alone."""
FORGOTTEN_AFTER, TWIN_FORGOTTEN_AFTER = 1.5, 10.0
"""Seconds unseen."""
APART = 0.4
"""Boxes that share less than this are two things."""


@dataclass(eq=False)
class Neighbour:
    motion: Motion
    view: np.ndarray
    """Centred."""
    likeness: float
    unseen: float = 0.0
    sightings: int = 0

    @property
    def is_twin(self) -> bool:
        return self.likeness > TWIN

    @property
    def staleness(self) -> float:
        """It is forgotten at 1."""
        return self.unseen / (TWIN_FORGOTTEN_AFTER if self.is_twin else FORGOTTEN_AFTER)


class Claims(NamedTuple):
    """What speaks for a box being a neighbour, from 0 to 1."""

    path: float
    """How well it continues one's path and looks."""
    twin: float
    """The same for looks that match closely, times the chance that the path is not the target's."""
    overlap: float


class Neighbours:
    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self.tracks: list[Neighbour] = []

    def predict(self, seconds: float, camera: complex) -> None:
        for track in self.tracks:
            track.motion = track.motion.predicted(seconds, camera)
            track.unseen += seconds
        self.tracks = [track for track in self.tracks if track.staleness < 1]

    def follow(
        self, features: FeatureMap, matches: np.ndarray, own: Motion, tracked: Box | None = None
    ) -> None:
        """`matches` has a map for each track. One that meets the target coasts until they part."""
        for track, match in zip(self.tracks, matches, strict=False):
            if not track.unseen or not (found := _best_match(track.motion, features, match)):
                continue
            box, descriptor = found
            is_target = own.density(box) > OWN_SHARE * track.motion.density(box)
            if not is_target and not (tracked and meets(box, tracked)):
                seen = self._identity.centred(descriptor)
                track.view += min(3 * track.unseen, 0.5) * (seen - track.view)
                track.motion, track.unseen = track.motion.corrected(box, track.unseen), 0.0
                track.sightings += 1

    def offer(self, box: Box, descriptor: np.ndarray) -> None:
        """Offers something that is known not to be the target."""
        there = [track for track in self.tracks if meets(box, track.motion.box)]
        likeness = self._identity.likeness(descriptor)
        if likeness < max([LEAST_LIKENESS, *(track.likeness + BETTER_VIEW for track in there)]):
            return
        self.tracks = [track for track in self.tracks if track not in there]
        motion = Motion.starting_at(box, jitter=0.1)
        self.tracks.append(Neighbour(motion, self._identity.centred(descriptor), likeness))
        self.tracks.sort(key=lambda track: 0.5 * track.staleness - track.likeness)
        del self.tracks[MOST:]

    def has_twin_at(self, box: Box) -> bool:
        return any(track.is_twin and meets(box, track.motion.box) for track in self.tracks)

    def claims(self, box: Box, centred: np.ndarray, own: Motion) -> Claims:
        path = twin = overlap = 0.0
        for track in self.tracks:
            if track.sightings >= CONFIRMED or track.is_twin:
                match, density = float(dot(track.view, centred)), track.motion.density(box)
                on_path = density / track.motion.density(track.motion.box)
                share = density / (density + own.density(box) + STRAY_DENSITY)
                path = max(path, on_path * match)
                twin = max(twin, share * (match - LEAST_MATCH) / (1 - LEAST_MATCH))
                overlap = max(overlap, box.overlap(track.motion.box))
        return Claims(path, twin, overlap)


def _best_match(
    motion: Motion, features: FeatureMap, match: np.ndarray
) -> tuple[Box, np.ndarray] | None:
    """The place near the expected one that matches best, and its descriptor."""
    (rows, columns), (x, y) = match.shape, features.place_of(motion.box)
    # On a map of another scale, a part of the neighbour would match and then replace its view.
    is_same_scale = 1 / OTHER_SCALE < features.centre.size / motion.size < OTHER_SCALE
    if not (is_same_scale and 0 < x < columns and 0 < y < rows):
        return None
    reach = features.parts * (2 * motion.spread + SLACK) * motion.size
    across = ((np.arange(0.5, columns) - x) * features.centre.w / reach) ** 2
    down = ((np.arange(0.5, rows) - y) * features.centre.h / reach) ** 2
    row, column = divmod(int((match - DISTANCE_COST * (across + down[:, None])).argmax()), columns)
    if match[row, column] <= LEAST_MATCH or across[column] + down[row] >= 2:
        return None
    x, y = refine(match[row], column), refine(match[:, column], row)
    return features.box_at(x + 0.5, y + 0.5), features.descriptor(row, column)


def meets(a: Box, b: Box) -> bool:
    return a.intersection(b).area > APART * min(a.area, b.area)
