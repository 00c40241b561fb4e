"""What the target looks like, and what else looked like it. Descriptors are unit vectors."""

from __future__ import annotations

import numpy as np

VIEWS = 12
"""As many as the re-detector's graphs have slots for."""
LOOK_ALIKES = 48
NEW_VIEW_BELOW = 0.8
"""A view more alike than this adds nothing."""
NEW_VIEW_ABOVE = 0.66
"""A view less alike than this is not certain to be the target."""
SAME_LOOK_ALIKE = 0.9
FIRST_VIEW_SHARE = 0.25


def likeness_from(cosines: np.ndarray) -> np.ndarray:
    """How like the target something is, -1..1, from its cosine with each view along axis 0.

    The first view always has a say, so that a chain of small changes cannot lead anywhere.
    """
    nearest = cosines.max(axis=0)
    return np.asarray(nearest + FIRST_VIEW_SHARE * (cosines[0] - nearest))


class Memory:
    def __init__(self, first_view: np.ndarray) -> None:
        self.views = first_view[None]
        self._look_alikes = np.zeros((1, len(first_view)), np.float32)
        self._offered = first_view

    def likeness(self, descriptor: np.ndarray) -> float:
        return float(likeness_from(_cosines(self.views, descriptor)))

    def rivalry(self, descriptor: np.ndarray) -> float:
        """How much more it is like a known other object than like any view of the target."""
        return self.as_look_alike(descriptor) - float(_cosines(self.views, descriptor).max())

    def as_look_alike(self, descriptor: np.ndarray) -> float:
        return float(_cosines(self._look_alikes, descriptor).max())

    def forget_like(self, descriptor: np.ndarray) -> None:
        """Drops the later views that are more like this other object than like the first view."""
        self.views = self.views[
            _cosines(self.views, self.views[0]) > _cosines(self.views, descriptor) - 1e-3
        ]

    def add_view(self, descriptor: np.ndarray) -> None:
        # While a verdict stands, the same view is offered on every frame.
        is_repeat, self._offered = descriptor is self._offered, descriptor
        if is_repeat or _cosines(self.views, descriptor).max() > NEW_VIEW_BELOW:
            return
        if self.likeness(descriptor) < NEW_VIEW_ABOVE or self.rivalry(descriptor) > 0:
            return
        self.views = np.vstack([self.views, descriptor])
        if len(self.views) > VIEWS:
            closeness = _cosines(self.views[:, None], self.views) - 2 * np.eye(len(self.views))
            most_redundant = 1 + int(np.argmax(closeness[1:].max(axis=1)))
            self.views = np.delete(self.views, most_redundant, axis=0)

    def add_look_alike(self, descriptor: np.ndarray) -> None:
        distinct = self._look_alikes[_cosines(self._look_alikes, descriptor) < SAME_LOOK_ALIKE]
        self._look_alikes = np.vstack([distinct, descriptor])[-LOOK_ALIKES:]


def _cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # Not `@`: BLAS would start threads that spin on the robot's other cores.
    return np.asarray(np.einsum("...i,...i", a, b))
