"""Learns what sets one target apart from the things seen beside it.

A ridge regression gives 1 for the gallery's views and 0 for the distractors. Descriptors are first
centred on the distractors' mean, which takes out what everything in this scene has in common.
"""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from tracker_ros.longterm.describer import FeatureMap

RIDGE = 0.15
LEAST_VARIANCE = 0.02
"""Added to squared lengths, so that noise in a plain scene is not taken for a difference."""
CLOSEST = 5
FILTERS = 2
"""The classifier and the mean come first among a feature map's filters."""


class Identity:
    def __init__(self, first_view: np.ndarray, gallery: int, distractors: int) -> None:
        self._limits = distractors, gallery
        self._views = np.zeros((gallery + distractors + 1, len(first_view)), np.float32)
        self._products = np.zeros((len(self._views),) * 2)
        self._kinds = np.full(len(self._views), -1)
        """1 for the target, 0 for a distractor and -1 for a free slot."""
        self._added = np.zeros(len(self._views))
        self._count = 0
        self.learn([first_view], [])

    def learn(self, views: Iterable[np.ndarray], distractors: Iterable[np.ndarray]) -> None:
        for kind, descriptors in ((1, views), (0, distractors)):
            for descriptor in descriptors:
                self._add(descriptor, kind)
        self._fit()

    def examples(self) -> tuple[np.ndarray, np.ndarray]:
        """The gallery and the distractors, each with the oldest first."""
        order = self._added.argsort()
        views, kinds = self._views[order], self._kinds[order]
        return views[kinds == 1], views[kinds == 0]

    def gallery_cosines(self, centred: np.ndarray) -> np.ndarray:
        """The first view's comes first."""
        return dot(self._gallery, centred)

    def similarity(self, descriptor: np.ndarray) -> float:
        """The classifier's output: about 1 for the target, and 0 for all else."""
        return float(dot(self._classifier, self.centred(descriptor)))

    def likeness(self, descriptor: np.ndarray) -> float:
        """The cosine with the nearest view. Unlike the classifier, it ignores the distractors."""
        return float(self.gallery_cosines(self.centred(descriptor)).max())

    def centred(self, descriptors: np.ndarray) -> np.ndarray:
        """Products of these are the cosines that the model works with."""
        differences = descriptors - self._mean
        squares = np.einsum("...i,...i", differences, differences)[..., None]
        return np.asarray(differences / np.sqrt(squares + LEAST_VARIANCE))

    @property
    def filters(self) -> list[np.ndarray]:
        return [self._classifier, self._mean]

    def similarities(self, features: FeatureMap, others: Iterable[np.ndarray] = ()) -> np.ndarray:
        """For a map made with `filters` and then `others`: the classifier's map, then theirs."""
        used = np.array([self._classifier, *others])
        with_mean = features.responses[1]
        lengths = np.sqrt(np.maximum(1 - 2 * with_mean + self._mean_square, 0) + LEAST_VARIANCE)
        responses = features.responses[[0, *range(FILTERS, len(used) + 1)]]
        return np.asarray((responses - dot(used, self._mean)[:, None, None]) / lengths)

    def _add(self, descriptor: np.ndarray, kind: int) -> None:
        slot, self._count = int(self._kinds.argmin()), self._count + 1
        self._views[slot], self._kinds[slot], self._added[slot] = descriptor, kind, self._count
        self._products[slot] = self._products[:, slot] = dot(self._views, descriptor)
        (members,) = (self._kinds == kind).nonzero()
        if len(members) > self._limits[kind]:
            # Of the two most alike, the older goes. The first view always stays.
            products = self._products[members][:, members]
            products[self._added[members, None] >= self._added[members]] = -1
            products[members == 0] = -1
            self._kinds[members[products.max(1).argmax()]] = -1

    def _fit(self) -> None:
        is_other, (used,) = self._kinds == 0, (self._kinds >= 0).nonzero()
        shares = is_other / max(is_other.sum(), 1)
        with_mean = dot(self._products, shares)
        self._mean_square = float(dot(with_mean, shares))
        centred = self._products - with_mean[:, None] - with_mean + self._mean_square
        lengths = np.sqrt(centred.diagonal().clip(0) + LEAST_VARIANCE)
        cosines = (centred / lengths / lengths[:, None])[used][:, used]
        cosines.flat[:: len(used) + 1] += RIDGE
        _, solved = cv2.solve(
            cosines, self._kinds[used, None].astype(float), flags=cv2.DECOMP_CHOLESKY
        )
        weights = np.zeros(len(shares))
        weights[used] = solved.ravel() / lengths[used]
        mixtures = np.array([weights - weights.sum() * shares, shares], np.float32)
        self._classifier, self._mean = np.einsum("ki,ij->kj", mixtures, self._views)
        self._gallery = self.centred(self._views[self._kinds == 1])
        nearest = cosines[is_other[used]][:, ~is_other[used]].max(1)
        self.resemblance = float(np.sort(nearest)[-CLOSEST:].sum() / CLOSEST)
        """How like the gallery the closest distractors are."""


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # Not `@`: BLAS would start threads that spin on the robot's other cores.
    return np.asarray(np.einsum("...i,i", a, b))
