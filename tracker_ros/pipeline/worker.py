"""The thread that loads a tracker and runs a pipeline's steps with it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from contextlib import closing

from tracker_ros import MultiTracker
from tracker_ros.pipeline.stream import Pipeline

log = logging.getLogger(__name__)
Maker = Callable[..., MultiTracker]
"""It takes `progress`."""


class Worker:
    """Someone must take the pipeline's outputs, and mark each as done."""

    def __init__(self, pipeline: Pipeline, name: str, make_tracker: Maker) -> None:
        self.backend: str | None = None
        self.progress = "loading the tracker"
        self.start_failure: Exception | None = None
        self._pipeline, self._closing = pipeline, threading.Event()
        self._thread = threading.Thread(target=self._run, args=[name, make_tracker], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._pipeline.wake()
        # An engine build cannot be interrupted, and is not worth waiting for.
        self._thread.join(timeout=3.0)

    def _note_progress(self, message: str) -> None:
        self.progress = message

    def _run(self, name: str, make_tracker: Maker) -> None:
        try:
            tracker = make_tracker(progress=self._note_progress)
        except Exception as error:
            self.start_failure = error
            return
        self.backend = tracker.backend
        log.info("%s is ready on the %s back end", name, self.backend)
        with closing(tracker):
            while self._pipeline.wait(self._closing):
                self._pipeline.step(tracker)
                # Where publishing is the slower part, frames are skipped instead of queued.
                self._pipeline.outputs.join()
