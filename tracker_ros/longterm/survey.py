"""While a target is tracked: scans the rest of the image for its look-alikes, a tile at a time."""

from __future__ import annotations

from collections import deque

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.motion import Motion
from tracker_ros.longterm.neighbours import TWIN, meets
from tracker_ros.longterm.observer import Observer, Place
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.sweep import tiles

SIZES = (1.0, 12), (1.6, 3), (0.6, 3)
"""At which to look, and how many of the nearest tiles of each."""
COARSENESS = 0.1
"""By how much a scan may underrate a twin that stands between its places."""
WORTH_WATCHING = 0.4
"""In likeness. Its looks change as the target's do, so one view of it soon says little."""
MISTAKEN = 0.2
"""In similarity. Below it, the identity model knows the look-alike well enough for a while."""


class Survey:
    def __init__(self, observer: Observer, memory: Memory, bounds: Box, box: Box) -> None:
        self._observer, self._memory, self._identity = observer, memory, memory.identity
        self._round = self._tiles(bounds, box, SIZES[:1])
        self._due: float | None = None
        """None during the first round, which does not wait."""
        self._watched: Place | None = None
        """The closest look-alike that a scan has found, for as long as it stays one."""
        self._next_watch = 0.0

    def look(self, frame: Frame, box: Box, settings: Settings, early: float = 0.0) -> list[Place]:
        """Look-alikes, from one job that is due within `early` seconds."""
        if self._due is None or frame.stamp >= self._due - early:
            return self._scan(frame, box, settings)
        if self._watched and frame.stamp >= self._next_watch - early:
            return self._watch(frame, box, self._watched.box, settings)
        return []

    def watches(self, box: Box) -> bool:
        return self._watched is not None and meets(self._watched.box, box)

    def _scan(self, frame: Frame, box: Box, settings: Settings) -> list[Place]:
        if self._due is not None or not self._round:
            self._due = frame.stamp + settings.survey_period
        self._round = self._round or self._tiles(frame.bounds, box, SIZES)
        places = self._observer.compare(frame, self._round.popleft(), True).best_places(3, box)
        own = self._memory.anchor(frame.stamp)
        return [self._noted(frame, place) for place in surely_others(places, own)]

    def _watch(self, frame: Frame, box: Box, last: Box, settings: Settings) -> list[Place]:
        self._watched, around = None, self._observer.compare(frame, last)
        own = self._memory.anchor(frame.stamp)
        places = surely_others(around.closest_look_alike(box), own)
        self._observer.neighbours.follow(around.features, around.neighbours, own, box)
        is_mistaken = any(place.similarity > MISTAKEN for place in places)
        period = settings.watch_period if is_mistaken else settings.survey_period
        self._next_watch = frame.stamp + period
        likenesses = {place.box: self._consider(place) for place in places}
        # A twin is told by its path alone.
        return [place for place in places if WORTH_WATCHING < likenesses[place.box] < TWIN]

    def _noted(self, frame: Frame, place: Place) -> Place:
        if self._identity.likeness(place.descriptor) > TWIN - COARSENESS:
            place = place._replace(descriptor=self._observer.descriptor_of(frame, place.box))
            if self._identity.likeness(place.descriptor) > TWIN:
                self._observer.neighbours.offer(place.box, place.descriptor)
        self._consider(place)
        return place

    def _consider(self, place: Place) -> float:
        """Its likeness. It is watched from now on if that is the highest."""
        likeness, watched = self._identity.likeness(place.descriptor), self._watched
        if likeness > (self._identity.likeness(watched.descriptor) if watched else WORTH_WATCHING):
            self._watched = place
        return likeness

    def _tiles(self, bounds: Box, box: Box, sizes: tuple[tuple[float, int], ...]) -> deque[Box]:
        span = self._observer.tile_span
        return deque(t for by, most in sizes for t in tiles(bounds, box.grown(by), span, most))


def surely_others(places: list[Place], anchor: Motion) -> list[Place]:
    """If the box has just slid, the target itself is where the checkpoint expects it."""
    return [place for place in places if not meets(place.box, anchor.box)]
