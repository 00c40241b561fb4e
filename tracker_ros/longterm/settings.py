"""The numbers of the long-term layer that are chosen, not fitted."""

from __future__ import annotations

from dataclasses import dataclass

from tracker_ros.errors import InputError
from tracker_ros.runtime.field_types import check_types

REACQUIRE = "anywhere", "nearby", "never"


@dataclass(frozen=True)
class Settings:
    """Times are in seconds. The first four are the user's."""

    lost_threshold: float = 0.3
    """No box with a lower score is given out."""
    lost_timeout: float = 60.0
    """How long to search before stopping; 0 searches for ever."""
    reacquire: str = "anywhere"
    """Where a lost target may be taken up again."""
    min_detection_score: float = 0.3

    doubtful: float = 0.15
    """Below this score, a frame moves nothing and the views in quarantine are dropped."""
    sure: float = 0.5
    """From this score on, views of the target and of distractors are taken."""
    second_look: float = 0.6
    """Below this score, one other place is tried in the same frame."""
    calm: float = 0.8
    """Above this score, a verdict stands until the next view is due or the box changes."""
    resume_threshold: float = 0.6
    """The score that ends a loss, unless `lost_threshold` is higher."""
    give_up: float = 0.14
    """Below this score, the search drops its candidate."""
    least_similarity: float = 0.36
    """What a place needs to become a candidate."""
    linked: float = 0.4
    """With less nearness than this, a candidate waits until the image is searched for its twin."""
    unlinked_similarity: float = 0.5
    """What such a candidate needs, whatever else speaks for it. So does its twin."""

    confirmation: float = 0.06
    """How long a candidate is followed before it may end a loss."""
    quarantine: float = 0.4
    """How long tracking must go on without doubt for a view to be kept. A loss undoes as much."""
    learning_period: float = 0.12
    """Between views, and between fits of the identity model."""
    survey_period: float = 0.5
    """Between scans of the rest of the image for distractors."""
    watch_period: float = 0.2
    """Between views of the closest look-alike that those scans have found, while it misleads."""

    gallery: int = 32
    distractors: int = 144
    """How many views of each kind are kept."""

    def __post_init__(self) -> None:
        check_types(Settings, vars(self))
        if not 0 <= self.lost_threshold < 1:
            raise InputError(
                f"lost_threshold must be at least 0 and below 1, not {self.lost_threshold}"
            )
        if not self.lost_timeout >= 0:
            raise InputError(f"lost_timeout must be 0 or more seconds, not {self.lost_timeout}")
        if not 0 <= self.min_detection_score <= 1:
            raise InputError(f"min_detection_score must be 0 to 1, not {self.min_detection_score}")
        if self.reacquire not in REACQUIRE:
            raise InputError(
                f"reacquire must be one of {', '.join(REACQUIRE)}, not {self.reacquire!r}"
            )
