"""Work on images that has to wait for another topic, such as depth or a transform."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from tracker_ros.errors import InputError
from tracker_ros.pipeline.history import Capture

WAIT_SECONDS = 2.0
"""How much later than its image anything may arrive."""
NEW_LAP_NANOSECONDS = 10**9
"""A stamp this far behind the newest is a clock being set back, not a late message."""
Job = Callable[[bool], None]
"""It is told whether it may still wait, and only then raises `NotYetError`."""


class NotYetError(InputError):
    """What is missing may still arrive."""


class Backlog:
    """Runs jobs in the order of their images, each as soon as it can be done."""

    def __init__(self) -> None:
        self.waiting_for: str | None = None
        self._jobs: deque[tuple[Capture, Job]] = deque()

    def add(self, capture: Capture, job: Job) -> None:
        self._jobs.append((capture, job))

    def advance(self, now: float) -> None:
        self.waiting_for = None
        while self._jobs:
            capture, job = self._jobs.popleft()
            # Once a bag has looped, nothing more comes for the end of the last lap.
            newest = self._jobs[-1][0] if self._jobs else capture
            has_looped = newest.stamp < capture.stamp - NEW_LAP_NANOSECONDS
            try:
                job(now - capture.received < WAIT_SECONDS and not has_looped)
            except NotYetError as error:
                self._jobs.appendleft((capture, job))
                self.waiting_for = str(error)
                return
