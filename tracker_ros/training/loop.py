"""The training loop: seeded, in mixed precision, validated, and resumable."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from tracker_ros.errors import InputError, TrackerError
from tracker_ros.training.batches import Batch, Batches
from tracker_ros.training.corpus import Corpus
from tracker_ros.training.loss_log import LossLog
from tracker_ros.training.optimiser import Optimiser
from tracker_ros.training.recipes import Recipe, Stage
from tracker_ros.training.run_state import CHECKPOINT, RunState

log = logging.getLogger(__name__)
CHECKPOINT_EVERY, CHECKPOINT_SECONDS = 100, 120.0
VALIDATE_EVERY, VALIDATION_BATCHES = 500, 12
MOST_SKIPPED = 20
"""Steps in a row. So many are not bad luck with batches."""


class Run:
    """The training of one network. It resumes from the checkpoint in `out`, if there is one.

    `identity` is what must be the same for a checkpoint to be this run's.
    """

    def __init__(
        self, network: nn.Module, recipe: Recipe, out: Path, seed: int, identity: dict[str, Any]
    ) -> None:
        self._recipe, self._out, self._seed = recipe, out, seed
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network, self._auxiliary = network, recipe.auxiliary(network)
        both = nn.ModuleList([network, self._auxiliary]).to(self._device).train()
        for module in both.modules():
            if isinstance(module, nn.Conv2d):
                module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
        self._optimiser = Optimiser(network, self._auxiliary, recipe)
        self._average = self._optimiser.average
        parts = {
            "network": network,
            "aids": self._auxiliary,  # Its name in the checkpoints that users hold.
            "average": self._average,
            "optimiser": self._optimiser,
        }
        self._state = RunState(out / CHECKPOINT, parts, identity)
        self.position = self._state.restore()
        self.log = LossLog(out, self.position.step)
        self._skipped_in_a_row = 0

    def compile(self) -> None:
        for name in self._recipe.compiled:
            owner, _, method = name.rpartition(".")
            module = self._network.get_submodule(owner)
            setattr(module, method, torch.compile(getattr(module, method)))

    def train(
        self, corpus: Corpus, held_out: Corpus | None, steps: int, workers: int = 0
    ) -> nn.Module:
        """Trains up to `steps`, and returns the running average of the weights."""
        at, stages = self.position, self._recipe.stages
        if at.step and steps < (fewest := at.step + len(stages) - 1 - at.stage):
            raise InputError(
                f"{self._out} has already been trained for {at.step} steps; "
                f"--steps must be at least {fewest}"
            )
        with tqdm(initial=at.step, total=steps, unit="step", mininterval=1) as progress:
            for index, stage in list(enumerate(stages))[at.stage :]:
                if index > at.stage:
                    at.stage, at.stage_start = index, at.step
                    self._network.load_state_dict(self._average.state_dict())
                # However short the run, each later stage gets a step.
                last = min(round(stage.ends * steps), steps + index + 1 - len(stages))
                if at.step < last:
                    self._stage(stage, corpus, held_out, last, workers, progress)
        return self._average.cpu()

    def _stage(
        self,
        stage: Stage,
        corpus: Corpus,
        held_out: Corpus | None,
        last: int,
        workers: int,
        progress: Any,
    ) -> None:
        at = self.position
        self._optimiser.schedule(at.step - at.stage_start, last - at.stage_start)
        seeds = ([self._seed, step] for step in range(at.step, last))
        with closing(self._batches(stage, corpus).load(seeds, workers)) as batches:
            while at.step < last:
                means = self._leg(stage, batches, progress)
                is_due = at.step % VALIDATE_EVERY == 0 or at.step == last
                scores = self._validate(stage, held_out) if held_out and is_due else {}
                self.log.add(at.step, means, scores)
                self._save()
                if is_due:
                    self.log.plot()
                progress.set_postfix(means)

    def _leg(self, stage: Stage, batches: Iterator[Batch], progress: Any) -> dict[str, float]:
        """Trains until a checkpoint is due, and gives the mean losses. Only then are they read."""
        steps, deadline = [], time.monotonic() + CHECKPOINT_SECONDS
        for batch in batches:
            steps.append(self._optimiser.step(partial(self._losses, self._network, stage, batch)))
            self.position.step += 1
            progress.update()
            if self.position.step % CHECKPOINT_EVERY == 0 or time.monotonic() > deadline:
                break
        for _, skipped in steps:
            self._skipped_in_a_row = self._skipped_in_a_row + 1 if skipped else 0
        if self._skipped_in_a_row >= MOST_SKIPPED:
            raise TrackerError(
                f"training has diverged: the {self._skipped_in_a_row} steps up to "
                f"{self.position.step} were not finite; start again with another --seed and --out"
            )
        taken = [losses for losses, skipped in steps if not skipped]
        if missed := len(steps) - len(taken):
            log.warning("skipped %d of %d steps, which were not finite", missed, len(steps))
        return _means(taken) | ({"skipped": missed} if missed else {})

    @torch.no_grad()
    def _validate(self, stage: Stage, held_out: Corpus) -> dict[str, float]:
        batches = map(self._batches(stage, held_out).make, ([n] for n in range(VALIDATION_BATCHES)))
        return _means([self._losses(self._average, stage, batch) for batch in batches])

    def _batches(self, stage: Stage, corpus: Corpus) -> Batches:
        return Batches(corpus, stage.style_for(self._network), self._recipe.clips)

    def _losses(self, network: nn.Module, stage: Stage, batch: Batch) -> dict[str, Tensor]:
        device = self._device
        torch.manual_seed(batch.seed)
        tensors = (x.to(device, non_blocking=True) for x in batch.tensors)
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            return stage.losses(network, self._auxiliary, *tensors)

    def _save(self) -> None:
        self._state.save(self.position)


def _means(losses: list[dict[str, Tensor]]) -> dict[str, float]:
    names = losses[0] if losses else ()
    return {name: round(sum(x[name].item() for x in losses) / len(losses), 4) for name in names}


def _has_bfloat16(device: torch.device) -> bool:
    # Emulated bfloat16 is far slower than float32.
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())
