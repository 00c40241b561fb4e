"""What is known about one box on one frame, as the numbers that the decision weighs."""

from __future__ import annotations

from typing import NamedTuple


class Evidence(NamedTuple):
    """Each is about 0 to 1."""

    # These speak for the box.
    score: float
    """The short-term tracker's own."""
    strong_score: float
    """The part of it that the tracker keeps for a close match."""
    similarity: float
    """The identity model's output."""
    strong_similarity: float
    """The part of it that strangers seldom reach."""
    prominence: float
    """By how much the similarity falls half a box away. On a part of something, it hardly does."""
    recent: float
    """The cosine with the nearest view of the target, those in quarantine included."""
    first: float
    """The cosine with the view that the user chose."""
    last_sure: float
    """The cosine with the checkpoint's view."""
    youth: float
    """Falls from 1 as the gallery fills: with few views, a low similarity says less."""
    agility: float
    """What the similarity lacks, where erratic motion or a roll of the camera excuses it."""
    backdrop: float
    """What more of it a change of light or background excuses, on every side of the box."""
    erraticness: float
    """A target that darts about is hard to follow well, whoever is near."""
    nearness: float
    """The logarithm of the motion model's density at the box."""
    detected: float
    """How surely the box is on a detector's tracklet of the target."""

    # These speak against it.
    weak_score: float
    score_drop: float
    """Below the usual score."""
    similarity_drop: float
    """What the similarity lacks, times how high it usually is."""
    other: float
    """The highest similarity of another place close by."""
    neighbour: float
    """How well the box continues a neighbour's path and looks."""
    twin: float
    """The same for a close match, on a path that is the neighbour's rather than the target's."""
    crowding: float
    """Its overlap with where a neighbour is expected."""
    opportunity: float
    """How long strangers have had to take the target's place, times how like it they are here.

    It counts for more with a target that is known from few views.
    """
    deviation: float
    """Its Mahalanobis distance from the path that the checkpoint predicts."""
    contested_deviation: float
    """The same, times the score that the tracker's runner-up had of late."""
    unreachable: float
    """How far it is against how far the target can have gone, unless the view has changed."""
    size_change: float
    """From the checkpoint's, unless the view has changed."""
    outside: float
    """The share of the box beyond the image."""
    leaving: float
    """The same for where the checkpoint expects the target, while it is tracked."""
    cut: float
    """Whether a frame just had nothing in common with the last, where frames usually do."""
    undetected: float
    """Whether the detector, which usually sees the target, sees nothing there."""
    taken: float
    """How surely it is on another target, or on a detector's tracklet of something else."""


IN_FAVOUR = Evidence._fields[: Evidence._fields.index("weak_score")]
