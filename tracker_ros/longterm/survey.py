"""While a target is tracked: scans the rest of the image for its look-alikes, a tile at a time."""

from __future__ import annotations

from collections import deque

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.identity import Identity
from tracker_ros.longterm.neighbours import TWIN
from tracker_ros.longterm.observer import Observer, Place
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.sweep import tiles

SIZES = (1.0, 12), (1.6, 3), (0.6, 3)
"""At which to look, and how many of the nearest tiles of each."""
COARSENESS = 0.1
"""By how much a scan may underrate a twin that stands between its places."""
WORTH_WATCHING = 0.4
"""In likeness. Its looks change as the target's do, so one view of it soon says little."""


class Survey:
    def __init__(self, observer: Observer, identity: Identity, bounds: Box, box: Box) -> None:
        self._observer, self._identity = observer, identity
        self._round = self._tiles(bounds, box, SIZES[:1])
        self._due: float | None = None
        """None during the first round, which does not wait."""
        self._watched: tuple[float, Box] | None = None
        """The likeness and the place of the closest look-alike, which gets every other scan."""
        self._was_watched = False

    def scan_if_due(
        self, frame: Frame, box: Box, settings: Settings, early: float = 0.0
    ) -> list[Place]:
        """The look-alikes in the next tile, if one is due within `early` seconds."""
        if self._due is not None and frame.stamp < self._due - early:
            return []
        is_first_round = self._due is None and bool(self._round)
        self._round = self._round or self._tiles(frame.bounds, box, SIZES)
        if self._watched and not (is_first_round or self._was_watched):
            tile, self._watched, self._was_watched = self._watched[1], None, True
        else:
            tile, self._was_watched = self._round.popleft(), False
        places = self._observer.compare(frame, tile, is_tile=True).best_places(3, box)
        places = [self._noted(frame, place) for place in places]
        if not is_first_round:
            period = settings.watch_period if self._watched else settings.survey_period
            self._due = frame.stamp + period
        return places

    def _noted(self, frame: Frame, place: Place) -> Place:
        likeness = self._identity.likeness(place.descriptor)
        if likeness > TWIN - COARSENESS:
            place = place._replace(descriptor=self._observer.view_of(frame, place.box))
            if self._identity.likeness(place.descriptor) > TWIN:
                self._observer.neighbours.offer(place.box, place.descriptor)
        if likeness > (self._watched[0] if self._watched else WORTH_WATCHING):
            self._watched = likeness, place.box
        return place

    def _tiles(self, bounds: Box, box: Box, sizes: tuple[tuple[float, int], ...]) -> deque[Box]:
        span = self._observer.tile_span
        return deque(t for by, most in sizes for t in tiles(bounds, box.grown(by), span, most))
