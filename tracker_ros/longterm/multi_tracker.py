"""Several targets on one loaded model, each a known distractor to the others."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from tracker_ros.errors import InputError
from tracker_ros.geometry import Box, parse_box, target_box
from tracker_ros.longterm.decision import Phase
from tracker_ros.longterm.evidence import Evidence
from tracker_ros.longterm.loaded import Image, LoadedModels, checked_stamp
from tracker_ros.longterm.result import Result
from tracker_ros.longterm.rivals import ONE_OBJECT
from tracker_ros.longterm.saving import load_target, save_target
from tracker_ros.longterm.track import Track

MOST_TARGETS = 64


class Judgement(NamedTuple):
    box: Box
    evidence: Evidence
    phase: Phase


class Target(NamedTuple):
    state: str
    """`tracking` or `lost`."""
    result: Result
    """Of the last image that it saw."""
    label: str | None
    """The detector's class."""
    judgement: Judgement | None
    """What the decision weighed on that image, unless it had no need to."""


class MultiTracker(LoadedModels):
    """Follows several objects. `LoadedModels` describes the options."""

    def _clear(self) -> None:
        self._tracks: dict[int, Track] = {}
        self._last_id = 0

    @property
    def ids(self) -> list[int]:
        return list(self._tracks)

    def target(self, target_id: int) -> Target:
        track = self._track(target_id)
        verdict = track.verdict
        judgement = verdict and Judgement(verdict.observation.box, verdict.evidence, verdict.phase)
        return Target(track.state, track.result, track.association.label, judgement)

    def add(self, image: Image, box: Iterable[float], stamp: float | None = None) -> int:
        """Starts on one more target, and gives its id. Without `stamp`, the image is the last.

        A target that is already there has to give way. To keep its id instead, use `correct`.
        """
        self._check_room()
        frame = self._frame(image, self._stamp if stamp is None else stamp)
        track = Track.started(self.models, self.settings, frame, target_box(box, frame.bounds))
        self._stamp = frame.stamp
        return self._register(track)

    def update(
        self,
        image: Image,
        stamp: float | None = None,
        detections: Iterable[Any] | None = None,
        only: Collection[int] | None = None,
    ) -> dict[int, Result]:
        """A result for each target. With `only`, those ids alone see the image, to catch up."""
        frame = self._frame(image, stamp)
        tracks = self._tracks if only is None else {key: self._track(key) for key in only}
        if detections is not None:
            self.detect(detections, frame.stamp)
        self._stamp = frame.stamp
        rivals = {key: rival for key, track in tracks.items() if (rival := track.as_rival())}
        for key, track in tracks.items():
            track.update(frame, self.settings, [rivals[other] for other in rivals if other != key])
        _keep_apart(tracks.values())
        results = {key: track.result for key, track in tracks.items()}
        for key, result in results.items():
            if result.event == "stopped":
                self.remove(key)
        return results

    def detect(self, detections: Iterable[Any], stamp: float) -> None:
        """Takes the detections of an earlier image. They count from the next `update` on."""
        parsed, stamp = self._detections(detections), checked_stamp(stamp)
        for track in self._tracks.values():
            track.association.offer(stamp, parsed)

    def correct(self, box: Iterable[float], stamp: float | None = None) -> int | None:
        """Mends the target that was there on the last image, or at `stamp`, and gives its id."""
        box, stamp = parse_box(box), checked_stamp(self._stamp if stamp is None else stamp)
        tracks = self._tracks
        key = max(tracks, key=lambda key: tracks[key].overlap_at(box, stamp), default=None)
        return key if key is not None and tracks[key].correct(box, stamp) else None

    def save(self, target_id: int, path: Path | str) -> None:
        save_target(Path(path), self._track(target_id), self.models)

    def load(self, path: Path | str) -> int:
        """Adds a saved target, and gives its id. It is lost, and `update` searches for it."""
        self._check_room()
        return self._register(load_target(Path(path), self.models, self.settings))

    def lose(self, target_id: int, reason: str) -> Result:
        """Declares a target lost, as when the camera fails. Later frames are searched for it."""
        return self._track(target_id).lose(reason)

    def remove(self, target_id: int) -> None:
        self._track(target_id)
        del self._tracks[target_id]

    def _track(self, target_id: int) -> Track:
        if target_id not in self._tracks:
            raise InputError(f"there is no target {target_id!r:.40}; the ids are {self.ids}")
        return self._tracks[target_id]

    def _check_room(self) -> None:
        if len(self._tracks) >= MOST_TARGETS:
            raise InputError(f"there are {MOST_TARGETS} targets already; remove one first")

    def _register(self, track: Track) -> int:
        self._last_id += 1
        self._tracks[self._last_id] = track
        return self._last_id


def _keep_apart(tracks: Iterable[Track]) -> None:
    """Of two boxes on one object, the less sure one gives way."""
    for pair in combinations(tracks, 2):
        first, second = (track.result.box for track in pair)
        if first and second and first.overlap(second) > ONE_OBJECT:
            min(pair, key=lambda track: track.claim).give_way()
