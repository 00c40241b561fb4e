"""Runs many sequences, in this process or spread over several."""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2

from tracker_ros import InputError, Tracker, TrackerError
from tracker_ros.evaluation.metrics import Run
from tracker_ros.evaluation.peers import Peer
from tracker_ros.evaluation.runner import run_sequence
from tracker_ros.evaluation.sequences import Sequence

Outcome = dict[str, Run] | InputError
"""Each tracker's run, or why the sequence failed: that should not cost the others' results."""


@dataclass
class Batch:
    makers: Mapping[str, Callable[[], Tracker | Peer]]
    threads: int = 1
    every: int = 1
    jobs: int = 1

    def run(
        self, sequences: list[Sequence], on_frames: Callable[[int], object]
    ) -> Iterator[tuple[Sequence, Outcome]]:
        """Gives each sequence as it finishes."""
        jobs = min(self.jobs, len(sequences))
        if jobs <= 1:
            for sequence in sequences:
                yield sequence, self.run_one(sequence, partial(on_frames, 1))
            return
        # Neither CUDA nor OpenCV's threads survive a fork. The copy holds no loaded tracker.
        context, copy = multiprocessing.get_context("spawn"), replace(self)
        pool = ProcessPoolExecutor(jobs, context, _start_worker, (copy,))
        others = set(multiprocessing.active_children())
        try:
            # The longest go first, so that no process is left with one at the end.
            longest_first = sorted(sequences, key=lambda sequence: -len(sequence.boxes))
            futures = {pool.submit(_run_in_worker, each): each for each in longest_first}
            for future in as_completed(futures):
                on_frames(len(futures[future].boxes))
                yield futures[future], future.result()
        except BrokenProcessPool:
            raise TrackerError("a job's process died; if memory ran out, use fewer jobs") from None
        except KeyboardInterrupt:  # Only a terminal's Ctrl-C reaches the jobs too.
            for job in set(multiprocessing.active_children()) - others:
                job.terminate()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def run_one(self, sequence: Sequence, on_frame: Callable[[], object] = lambda: None) -> Outcome:
        trackers = self._trackers  # One that cannot be made ends the whole batch.
        try:
            return run_sequence(sequence, trackers, on_frame, self.every)
        except InputError as error:
            return InputError(f"{sequence.name}: {error}")

    @cached_property
    def _trackers(self) -> dict[str, Tracker | Peer]:
        cv2.setNumThreads(self.threads)
        return {name: make() for name, make in self.makers.items()}


_worker_batch: Batch


def _start_worker(batch: Batch) -> None:
    global _worker_batch
    _worker_batch = batch
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, without a traceback.


def _run_in_worker(sequence: Sequence) -> Outcome:
    return _worker_batch.run_one(sequence)
