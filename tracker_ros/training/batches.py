"""Makes batches of clips, in this process or ahead of time in workers."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, get_worker_info

from tracker_ros.errors import TrackerError
from tracker_ros.training.clips import ClipMaker, stacked
from tracker_ros.training.corpus import Corpus
from tracker_ros.training.staging import ClipStyle

MOST_DEFAULT_WORKERS = 8


class Batch(NamedTuple):
    tensors: list[Tensor]
    """Crops, boxes, presence and sources."""
    seed: int
    """For what the losses draw at random."""


@dataclass
class Batches(Dataset[Batch | Exception]):
    """A batch depends on its seed alone, so neither workers nor a resume change what is learned."""

    corpus: Corpus
    style: ClipStyle
    clips: int

    def make(self, seed: list[int]) -> Batch:
        rng = np.random.default_rng(seed)
        torch_seed, maker = int(rng.integers(2**31)), ClipMaker(self.corpus, self.style, rng)
        clips = [maker.clip() for _ in range(self.clips)]
        arrays = *stacked(clips), np.array([clip.source for clip in clips], np.int64)
        return Batch([torch.from_numpy(array) for array in arrays], torch_seed)

    def __getitem__(self, seed: list[int]) -> Batch | Exception:
        # Raised in a worker, an error would get a traceback put into its message.
        try:
            batch = self.make(seed)
            return _shared(batch) if get_worker_info() else batch
        except (TrackerError, OSError) as error:
            return error

    def load(self, seeds: Iterable[list[int]], workers: int) -> Generator[Batch, None, None]:
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=seeds,
            num_workers=workers,
            pin_memory=torch.cuda.is_available(),
            # Forked workers share the corpus; others would each need a copy.
            multiprocessing_context="fork" if workers else None,
        )
        for batch in loader:
            if isinstance(batch, Exception):
                raise batch
            yield batch


def default_workers() -> int:
    """Without a GPU, most cores are needed for the network."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    return min(cores - 1 if torch.cuda.is_available() else cores // 4, MOST_DEFAULT_WORKERS)


def _shared(batch: Batch) -> Batch:
    """Left to the loader, this would fail in a thread that tells nobody, and the run would hang."""
    try:
        return Batch([tensor.share_memory_() for tensor in batch.tensors], batch.seed)
    except RuntimeError:
        raise TrackerError(
            "shared memory is full; use fewer --workers, or give Docker a larger --shm-size"
        ) from None
