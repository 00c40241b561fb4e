"""Decides from a run of scores when the target is lost and when it is found again."""

from __future__ import annotations

from tracker_ros.errors import InputError

DEFAULT_LOST_THRESHOLD = 0.3
PATIENCE = 1.6
"""Doubt that ends a track. A frame adds up to 1, so one bad frame never does."""
LEAST_DOUBT = 0.33
RELIEF = 0.5
RESUME_MARGIN = 0.3
"""Resuming needs a score this share of the way from the threshold to 1."""
CONFIRMATIONS = 3
MOST_CONFIRMATIONS = 12
RELAPSE_SECONDS = 1.0


class Judge:
    def __init__(self, threshold: float = DEFAULT_LOST_THRESHOLD) -> None:
        self.threshold = threshold
        self.reset()

    @property
    def threshold(self) -> float:
        return self._threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        if not 0 <= value < 1:
            raise InputError(f"lost_threshold must be at least 0 and below 1, not {value}")
        self._threshold = value

    @property
    def resume_threshold(self) -> float:
        return self.threshold + RESUME_MARGIN * (1 - self.threshold)

    def reset(self) -> None:
        self.lost_since: float | None = None
        self._resumed_at = -float("inf")
        self._doubt, self._streak, self._needed = 0.0, 0, CONFIRMATIONS

    def step(self, score: float, now: float) -> str | None:
        """Takes one frame's score and gives the event that it causes, if any."""
        if self.lost_since is not None:
            self._streak = self._streak + 1 if score >= self.resume_threshold else 0
            if self._streak < self._needed:
                return None
            self.lost_since, self._resumed_at = None, now
            return "redetected"
        if score >= self.threshold:
            self._doubt = max(self._doubt - RELIEF, 0.0)
            return None
        self._doubt += max(1 - score / self.threshold, LEAST_DOUBT)
        return self.lose(now) if self._doubt >= PATIENCE else None

    def lose(self, now: float) -> str | None:
        if self.lost_since is not None:
            return None
        # A find that did not last makes the next one wait longer, so events cannot chatter.
        relapsed = now - self._resumed_at < RELAPSE_SECONDS
        self._needed = min(2 * self._needed, MOST_CONFIRMATIONS) if relapsed else CONFIRMATIONS
        self.lost_since, self._doubt, self._streak = now, 0.0, 0
        return "lost"

    def restart_confirmation(self) -> None:
        """The frames confirmed so far were about another place."""
        self._streak = 0
