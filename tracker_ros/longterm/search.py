"""While the target is lost: sweeps the image, and keeps the best places seen."""

from __future__ import annotations

from tracker_ros.frame import Frame
from tracker_ros.geometry import Box
from tracker_ros.longterm.memory import Memory
from tracker_ros.longterm.redetector import Redetector, Sighting

OTHER_SCALES = (1.8, 0.55)
FEW_TILES = 2
"""A sweep this short comes round so soon that other sizes may have half of the turns."""
SMALLEST_SOUGHT = 12.0
LEAST_LIKENESS = 0.58
RUNNER_UP_MARGIN = 0.04
SCAN_ERROR = 0.12
"""By how much a scan may underrate a place between its cells or near its tile's edge."""
REMEMBERED = 4
SCALE_STEP = 1.3


class Search:
    def __init__(self, redetector: Redetector, memory: Memory) -> None:
        self._redetector, self._memory = redetector, memory
        self.restart()

    def restart(self) -> None:
        self._own_turns = self._other_turns = self._twin_turns = 0
        self._has_swept = False
        self._find: Sighting | None = None
        self._seen: list[Sighting] = []

    def sweep(self, frame: Frame, like: Box, tiles: int) -> None:
        """Scans the next tiles for places that could be the target."""
        self._scan(frame, [self._next_tile(frame.bounds, like) for _ in range(tiles)])

    def seek_twin(self, frame: Frame, like: Box, tiles: int) -> None:
        """The same, at the target's own size only."""
        own, first = self._redetector.tiling(frame.bounds, like), self._twin_turns + 1
        self._twin_turns += min(tiles, len(own))
        self._scan(frame, [own.place(turn) for turn in range(first, self._twin_turns + 1)])

    def _scan(self, frame: Frame, tiles: list[Box]) -> None:
        found: list[Sighting] = []
        for tile in tiles:
            found += filter(self.is_plausible, self._redetector.scan(frame, tile, self._memory))
        for sighting in found:
            same = [old for old in self._seen if _same_place(old.box, sighting.box)]
            if all(sighting.likeness >= old.likeness for old in same):
                others = [old for old in self._seen if not _same_place(old.box, sighting.box)]
                self._seen = sorted([*others, sighting], key=lambda s: -s.likeness)[:REMEMBERED]
        found += filter(None, [self._find])
        self._find = max(found, key=lambda sighting: sighting.likeness, default=None)

    def take_find(self) -> Box | None:
        """The best place since the last call."""
        find, self._find = self._find, None
        return find.box if find else None

    def fit_size(self, frame: Frame, box: Box) -> Box:
        """The place and size close to `box` that are most like the target."""
        sizes = (box.grown(factor) for factor in (1, SCALE_STEP, 1 / SCALE_STEP))
        fits = [self._redetector.inspect(frame, size, self._memory)[1] for size in sizes]
        return max(fits, key=lambda sighting: sighting.likeness).box

    def is_plausible(self, sighting: Sighting) -> bool:
        return (
            sighting.likeness >= LEAST_LIKENESS and self._memory.rivalry(sighting.descriptor) <= 0
        )

    def beats_runner_up(self, frame: Frame, sighting: Sighting) -> bool:
        """False too until the whole image has been searched once."""
        if not self._has_swept:
            return False
        bar = sighting.likeness - RUNNER_UP_MARGIN
        close = [seen for seen in self._seen if seen.likeness > bar - SCAN_ERROR]
        for old in [seen for seen in close if not _same_place(seen.box, sighting.box)]:
            # It may have been the target itself, some frames ago: look again.
            _, near = self._redetector.inspect(frame, old.box, self._memory)
            now, _ = self._redetector.inspect(frame, near.box, self._memory)
            self._seen = [seen for seen in self._seen if seen is not old]
            is_other = not _same_place(now.box, sighting.box)
            if is_other and now.likeness > bar and self.is_plausible(now):
                self._seen.append(now)
                return False
        return True

    def _next_tile(self, bounds: Box, like: Box) -> Box:
        """All tiles at the target's own size come first. Later rounds mix in other sizes."""
        own = self._redetector.tiling(bounds, like)
        sizes = [
            b
            for b in map(like.grown, OTHER_SCALES)
            if SMALLEST_SOUGHT <= b.size <= 1.2 * bounds.size
        ]
        others_a_round = max(len(own) / 2, min(len(own), FEW_TILES))
        if sizes and self._other_turns <= (self._own_turns / len(own) - 1) * others_a_round:
            others = [self._redetector.tiling(bounds, size) for size in sizes]
            turn = self._other_turns % sum(map(len, others))
            self._other_turns += 1
            return (
                others[0].place(turn)
                if turn < len(others[0])
                else others[1].place(turn - len(others[0]))
            )
        self._own_turns += 1
        self._has_swept = self._own_turns >= len(own)
        return own.place(self._own_turns - 1)


def _same_place(a: Box, b: Box) -> bool:
    return a.intersection(b).area > 0.25 * min(a.area, b.area)
