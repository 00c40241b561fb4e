"""While the target is lost: spends each frame on one piece of the search, to bound its cost."""

from __future__ import annotations

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.search import Search

OFTEN, SELDOM = 2, 4
"""Frames between looks at where the target was."""
TWIN_TILES = 3
"""On each frame that confirms a lead: two such frames cover a 480p image for a usual target."""
FRESH_SECONDS = 0.5
"""After that, a frame's only step is better spent on the rest of the image."""


class Agenda:
    """A frame may cost `tiles` steps. Scanning a tile, fitting a find and a look are one each."""

    def __init__(self, search: Search, tiles: int) -> None:
        self._search, self._tiles = search, tiles
        self.restart()

    def restart(self) -> None:
        self._search.restart()
        self.lead: Box | None = None
        """The place that is being confirmed."""
        self._fitted: Box | None = None
        self._waited = SELDOM

    def next_place(
        self, frame: Frame, shift: tuple[float, float], old: Box, is_known: bool, seconds: float
    ) -> Box | None:
        """Where the tracker should look now: at the lead, a find, the `old` place, or nowhere.

        `is_known` says whether the old place still means anything, `seconds` into the search.
        """
        self._waited = self._waited + 1 if is_known else 0
        if self.lead:
            if is_known and self.lead.overlap(old):
                self._search.sweep(frame, old, max(self._tiles - 1, 1))
            else:  # Whatever it costs: a twin must be found before a far lead counts.
                self._search.seek_twin(frame, old, max(self._tiles - 1, TWIN_TILES))
            return self.lead.shifted(*shift)
        if fitted := self._fitted:
            self._fitted = None
            return fitted.shifted(*shift)
        # False finds must not crowd out the old place altogether.
        if self._waited < SELDOM and (find := self._search.take_find()):
            fitted = self._search.fit_size(frame, find.shifted(*shift))
            if self._tiles > 1:
                return fitted
            self._fitted = fitted
        elif self._waited >= (SELDOM if self._tiles == 1 and seconds > FRESH_SECONDS else OFTEN):
            self._waited = 0
            self._search.sweep(frame, old, self._tiles - 1)
            return old
        else:
            self._search.sweep(frame, old, self._tiles)
        return None
