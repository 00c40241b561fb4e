"""Where one frame is in another at a given time, by the rules of tf2."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tracker_ros.errors import InputError
from tracker_ros.steering.backlog import NEW_LAP_NANOSECONDS, NotYetError

KEPT_NANOSECONDS = 10 * 10**9
MAX_FRAMES = 2000


class Transform(NamedTuple):
    """Takes points from a child frame to its parent."""

    rotation: np.ndarray
    translation: np.ndarray

    def apply(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points @ self.rotation.T + self.translation)

    def then(self, outer: Transform) -> Transform:
        return Transform(outer.rotation @ self.rotation, outer.apply(self.translation))

    def inverse(self) -> Transform:
        return Transform(self.rotation.T, -self.translation @ self.rotation)


IDENTITY = Transform(np.eye(3), np.zeros(3))


def frame_name(frame_id: str) -> str:
    """tf2 ignores the leading slash that ROS 1 had."""
    return frame_id.removeprefix("/")


def rotation_matrix(quaternion: Sequence[float] | np.ndarray) -> np.ndarray:
    """From x, y, z, w."""
    x, y, z, w = np.divide(quaternion, np.linalg.norm(quaternion))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


class _Sample(NamedTuple):
    stamp: int
    translation: Sequence[float]
    quaternion: Sequence[float]


_STAMP = attrgetter("stamp")


@dataclass
class _Link:
    child: str
    parent: str
    is_static: bool
    samples: list[_Sample] = field(default_factory=list)

    def at(self, stamp: int) -> Transform:
        before = after = self.samples[-1]
        if stamp and not self.is_static:
            if not self.samples[0].stamp <= stamp <= after.stamp:
                is_behind = stamp > after.stamp
                raise (NotYetError if is_behind else InputError)(
                    f"the transform from {self.parent} to {self.child} is stamped "
                    f"{'before' if is_behind else 'after'} the image: "
                    "it has stopped or just begun, or has another clock"
                )
            index = bisect.bisect_left(self.samples, stamp, key=_STAMP)
            before, after = self.samples[max(index - 1, 0)], self.samples[index]
        share = (stamp - before.stamp) / (after.stamp - before.stamp) if after is not before else 0
        first, last = np.array(before.quaternion), np.array(after.quaternion)
        # Spherical interpolation, the short way round; sinc keeps it defined at no angle.
        cosine = first @ last
        turn = math.acos(min(abs(cosine), 1.0)) / math.pi
        quaternion = (1 - share) * np.sinc((1 - share) * turn) * first
        quaternion += math.copysign(share, cosine) * np.sinc(share * turn) * last
        translation = np.average([before.translation, after.translation], 0, [1 - share, share])
        return Transform(rotation_matrix(quaternion), translation)


class TransformTree:
    def __init__(self) -> None:
        self.unavailable: str | None = None
        """Why no transform will ever be added, if that is so."""
        self._links: dict[str, _Link] = {}

    def add(
        self,
        parent: str,
        child: str,
        stamp: int | None,
        translation: Sequence[float],
        quaternion: Sequence[float],
    ) -> None:
        """A stamp of None makes it static. A broken transform raises `InputError`."""
        parent, child = frame_name(parent), frame_name(child)
        if not (parent and child and parent != child):
            raise InputError(f"it needs two frames, not {parent!r:.60} and {child!r:.60}")
        if not (math.hypot(*translation) < 1e9 and abs(math.hypot(*quaternion) - 1) < 0.01):
            raise InputError(f"that of {child:.60} is not a finite shift and a unit quaternion")
        link = self._links.pop(child, None)
        if (
            link is None
            or stamp is None
            or link.is_static
            or link.parent != parent
            or stamp < link.samples[-1].stamp - NEW_LAP_NANOSECONDS
        ):
            link = _Link(child, parent, stamp is None)
        self._links[child], samples = link, link.samples
        bisect.insort(samples, _Sample(stamp or 0, translation, quaternion), key=_STAMP)
        del samples[: bisect.bisect_left(samples, samples[-1].stamp - KEPT_NANOSECONDS, key=_STAMP)]
        if len(samples) > 1 and samples[-1].stamp == samples[-2].stamp:  # A paused clock.
            del samples[-2]
        if len(self._links) > MAX_FRAMES:  # Some detectors name a new frame for every object.
            del self._links[min(self._links, key=lambda name: self._links[name].is_static)]

    def find(self, target: str, source: str, stamp: int) -> Transform:
        """What takes points from `source` to `target`. A stamp of 0 means the latest."""
        up, down = self._ancestors(frame_name(source)), self._ancestors(frame_name(target))
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            if not source:
                raise InputError(f"the image has no frame_id to find in {target}")
            message = f"there is no transform from {source} to {target}"
            if self.unavailable:
                raise InputError(f"{message}: {self.unavailable}")
            raise NotYetError(message)
        rise, fall = (self._along(path[: path.index(common)], stamp) for path in (up, down))
        return rise.then(fall.inverse())

    def _ancestors(self, frame: str) -> list[str]:
        path = [frame]
        while (link := self._links.get(path[-1])) and link.parent not in path:
            path.append(link.parent)
        return path

    def _along(self, path: list[str], stamp: int) -> Transform:
        transform = IDENTITY
        for frame in path:
            transform = transform.then(self._links[frame].at(stamp))
        return transform
