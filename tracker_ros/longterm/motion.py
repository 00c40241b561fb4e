"""A Kalman filter over a box's place and size, with the camera's motion taken out."""

from __future__ import annotations

import math
from typing import NamedTuple

from tracker_ros.geometry import Box

COAST_SECONDS = 3.0
"""The time in which an unobserved velocity fades."""
ADAPTATION_SECONDS = 0.5
GATE = 3.0
"""In standard deviations."""
LEAST_AGILITY, MOST_AGILITY = 0.05, 60.0
ERRATIC = 3.0
SLACK = 0.15
"""In target sizes. Boxes on one object differ by more than any filter's noise says."""


class Filter(NamedTuple):
    """Constant velocity for two numbers that share their variances, held as one complex number.

    Variances are in squared `unit`s of the call, so that a near and a far target share them.
    """

    value: complex
    noise: float
    """The variance of a measurement."""
    agility: float
    """The variance that the velocity gains in a second. It follows the filter's own errors."""
    velocity_variance: float
    variance: float = 0.0
    covariance: float = 0.0
    velocity: complex = 0j

    def predicted(self, seconds: float) -> Filter:
        kept = math.exp(-seconds / COAST_SECONDS)
        travel, gained = COAST_SECONDS * (1 - kept), self.agility * seconds
        spread = self.covariance + travel * self.velocity_variance
        return Filter(
            self.value + travel * self.velocity,
            self.noise,
            self.agility,
            kept**2 * self.velocity_variance + self.agility * travel,
            self.variance + travel * (self.covariance + spread) + gained * travel**2 / 3,
            kept * spread + self.agility * travel**2 / 2,
            kept * self.velocity,
        )

    def deviation(self, value: complex, unit: float = 1.0) -> float:
        """The Mahalanobis distance."""
        return abs(value - self.value) / unit / math.sqrt(self.variance + self.noise)

    def corrected(self, value: complex, seconds: float, unit: float = 1.0) -> Filter:
        surprise = min(self.deviation(value, unit) ** 2 / 2, 9.0) - 1
        agility = self.agility * math.exp(surprise * min(seconds / ADAPTATION_SECONDS, 0.25))
        total, error = self.variance + self.noise, value - self.value
        return Filter(
            self.value + self.variance / total * error,
            self.noise,
            min(max(agility, LEAST_AGILITY), MOST_AGILITY),
            self.velocity_variance - self.covariance**2 / total,
            self.variance * self.noise / total,
            self.covariance * self.noise / total,
            self.velocity + self.covariance / total * error,
        )


class Motion(NamedTuple):
    """It never changes, so keeping an old one is all that undoing takes."""

    place: Filter
    """The centre in pixels, with variances in target sizes."""
    shape: Filter
    """The logarithms of the width and the height."""

    @classmethod
    def starting_at(cls, box: Box, jitter: float = 0.04) -> Motion:
        """`jitter` is the error of a measured place, in target sizes."""
        return cls(
            Filter(complex(*box.centre), jitter**2, 1.0, 4.0, jitter**2),
            Filter(_log_sides(box), 0.08**2, LEAST_AGILITY, 0.02, 0.05**2),
        )

    @classmethod
    def moving_at(cls, box: Box, velocity: complex) -> Motion:
        """With a velocity that is roughly known, in pixels a second."""
        place, shape = cls.starting_at(box)
        return cls(place._replace(velocity=velocity, velocity_variance=0.3, agility=0.3), shape)

    @property
    def box(self) -> Box:
        centre, sides = self.place.value, self.shape.value
        return Box.around(centre.real, centre.imag, math.exp(sides.real), math.exp(sides.imag))

    @property
    def size(self) -> float:
        return math.exp((self.shape.value.real + self.shape.value.imag) / 2)

    @property
    def spread(self) -> float:
        """The standard deviation of the place, in target sizes."""
        return math.sqrt(self.place.variance + self.place.noise)

    @property
    def erraticness(self) -> float:
        """From 0 for a smooth path to 1."""
        return self.place.agility / (self.place.agility + ERRATIC)

    def predicted(self, seconds: float, camera: complex = 0j) -> Motion:
        place = self.place.predicted(seconds)
        # A box's growth says too little about what follows to be carried on.
        shape = self.shape._replace(velocity=0j).predicted(seconds)
        return Motion(place._replace(value=place.value + camera), shape)

    def corrected(self, box: Box, seconds: float) -> Motion:
        return Motion(
            self.place.corrected(complex(*box.centre), seconds, self.size),
            self.shape.corrected(_log_sides(box), seconds),
        )

    def moved_to(self, box: Box) -> Motion:
        """The same path from another box."""
        place = self.place._replace(value=complex(*box.centre))
        return Motion(place, self.shape._replace(value=_log_sides(box)))

    def resumed_at(self, box: Box) -> Motion:
        """A box where this one expects it keeps the velocity. Any other starts afresh."""
        fresh = Motion.starting_at(box)
        if self.distance(box) > GATE:
            return fresh
        return fresh._replace(place=self.place.corrected(complex(*box.centre), 0.0, self.size))

    def distance(self, box: Box) -> float:
        """From the expected place, in standard deviations."""
        return self.place.deviation(complex(*box.centre), self.size)

    def density(self, box: Box) -> float:
        """Of the box's place, up to a constant: 1 in the middle of a spread of one target size."""
        spread = self.spread + SLACK
        distance = abs(complex(*box.centre) - self.place.value) / self.size
        return math.exp(-0.5 * (distance / spread) ** 2) / spread**2

    def plausibility(self, box: Box) -> float:
        """The density, squeezed between 0 and 1."""
        density = self.density(box)
        return density / (density + 0.5)

    def size_change(self, box: Box) -> float:
        return abs(_log_sides(box) - self.shape.value)


def _log_sides(box: Box) -> complex:
    return complex(math.log(box.w), math.log(box.h))
