"""The training loop: seeded, in mixed precision, validated, and resumable."""

from __future__ import annotations

import copy
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from tracker_ros.errors import InputError
from tracker_ros.training.clips import ClipMaker
from tracker_ros.training.corpus import Corpus
from tracker_ros.training.loss_log import LossLog
from tracker_ros.training.recipes import Recipe, Stage

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_EVERY, CHECKPOINT_SECONDS = 100, 120.0
VALIDATE_EVERY, VALIDATION_BATCHES = 500, 12
AVERAGE_OVER = 500


class Run:
    """The training of one network. It resumes from the checkpoint in `out`, if there is one.

    `identity` is what must be the same for a checkpoint to be this run's.
    """

    def __init__(
        self, network: nn.Module, recipe: Recipe, out: Path, seed: int, identity: dict[str, Any]
    ) -> None:
        self._recipe, self._out, self._seed, self._identity = recipe, out, seed, identity
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network, self._auxiliary = network, recipe.auxiliary(network)
        both = nn.ModuleList([network, self._auxiliary]).to(self._device).train()
        for module in both.modules():
            if isinstance(module, nn.Conv2d):
                module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
        self._parameters = list(both.parameters())
        self._average = copy.deepcopy(network).eval()
        self._optimiser = _optimiser(both, recipe)
        self._stateful: dict[str, Any] = {
            "network": network,
            "aids": self._auxiliary,  # Its name in the checkpoints that users hold.
            "average": self._average,
            "optimiser": self._optimiser,
        }
        self.done = self._resume() if (out / CHECKPOINT).exists() else 0
        self.log = LossLog(out, self.done)

    def compile(self) -> None:
        for name in self._recipe.compiled:
            owner, _, method = name.rpartition(".")
            module = self._network.get_submodule(owner)
            setattr(module, method, torch.compile(getattr(module, method)))

    def train(self, corpus: Corpus, held_out: Corpus | None, steps: int) -> nn.Module:
        """Trains up to `steps`, and returns the running average of the weights."""
        self._out.mkdir(parents=True, exist_ok=True)
        first, stages = 0, self._recipe.stages
        with tqdm(initial=self.done, total=steps, unit="step", mininterval=1) as progress:
            for index, stage in enumerate(stages):
                # However short the run, each later stage gets a step.
                last = max(min(round(stage.ends * steps), steps + index + 1 - len(stages)), first)
                if self.done == first > 0:
                    self._network.load_state_dict(self._average.state_dict())
                while self.done < last:
                    means = self._leg(stage, corpus, range(first, last), progress)
                    is_due = self.done % VALIDATE_EVERY == 0 or self.done == last
                    scores = self._validate(stage, held_out) if held_out and is_due else {}
                    self.log.add(self.done, means, scores)
                    self._save()
                    if is_due:
                        self.log.plot()
                    progress.set_postfix(means)
                first = last
        return self._average.cpu()

    def _leg(self, stage: Stage, corpus: Corpus, span: range, progress: Any) -> dict[str, float]:
        """Trains until a checkpoint is due, and gives the mean losses."""
        sums: Counter[str] = Counter()
        first, deadline = self.done, time.monotonic() + CHECKPOINT_SECONDS
        while True:
            sums.update(self._step(stage, corpus, self.done - span.start, len(span)))
            self.done += 1
            progress.update()
            is_due = self.done % CHECKPOINT_EVERY == 0 or time.monotonic() > deadline
            if is_due or self.done == span.stop:
                return {name: round(x / (self.done - first), 4) for name, x in sums.items()}

    def _step(self, stage: Stage, corpus: Corpus, step: int, steps: int) -> dict[str, float]:
        # Seeding by step makes a resumed run see the batches that an unbroken one would.
        losses = self._losses(self._network, stage, corpus, [self._seed, self.done])
        self._optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(self._parameters, 5.0, error_if_nonfinite=True)
        share = min((step + 1) / min(150, steps / 10), 1, 2 * (1 - step / steps))
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * share
        self._optimiser.step()
        _follow(self._average, self._network, max(1 / AVERAGE_OVER, 9 / (step + 9)))
        return {name: loss.item() for name, loss in losses.items()}

    @torch.no_grad()
    def _validate(self, stage: Stage, held_out: Corpus) -> dict[str, float]:
        sums: Counter[str] = Counter()
        for batch in range(VALIDATION_BATCHES):
            losses = self._losses(self._average, stage, held_out, [batch])
            sums.update({name: loss.item() for name, loss in losses.items()})
        return {name: round(total / VALIDATION_BATCHES, 4) for name, total in sums.items()}

    def _losses(
        self, network: nn.Module, stage: Stage, corpus: Corpus, seed: list[int]
    ) -> dict[str, Tensor]:
        rng, device = np.random.default_rng(seed), self._device
        torch.manual_seed(rng.integers(2**31))
        batch = ClipMaker(corpus, stage.style_for(network), rng).batch(self._recipe.clips)
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            return stage.losses(
                network, self._auxiliary, *(torch.from_numpy(x).to(device) for x in batch)
            )

    def _save(self) -> None:
        state = {name: part.state_dict() for name, part in self._stateful.items()}
        torch.save(
            {**state, "step": self.done, "identity": self._identity},
            self._out / "checkpoint.partial",
        )
        (self._out / "checkpoint.partial").replace(self._out / CHECKPOINT)

    def _resume(self) -> int:
        saved = torch.load(self._out / CHECKPOINT, self._device, weights_only=True)
        shapes = [
            {name: x.shape for name, x in weights.items()}
            for weights in (saved["network"], self._network.state_dict())
        ]
        if shapes[0] != shapes[1]:
            raise InputError(f"{self._out} holds the checkpoint of another kind of model")
        if changed := [k for k, v in saved["identity"].items() if v != self._identity.get(k)]:
            raise InputError(
                f"{self._out} holds a run that differs in {', '.join(changed)}; "
                "repeat its command to resume it, or choose another --out"
            )
        for name, part in self._stateful.items():
            part.load_state_dict(saved[name])
        return int(saved["step"])


def _optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            peak = recipe.backbone_rate if ".backbone." in name else recipe.rate
            groups.setdefault((peak, 0.03 if parameter.ndim > 1 else 0.0), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": p, "peak": peak, "weight_decay": decay} for (peak, decay), p in groups.items()],
        betas=(0.9, 0.99),
        foreach=True,
    )


def _has_bfloat16(device: torch.device) -> bool:
    # Emulated bfloat16 is far slower than float32.
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


def _follow(average: nn.Module, network: nn.Module, rate: float) -> None:
    for mean, value in zip(
        average.state_dict().values(), network.state_dict().values(), strict=True
    ):
        if mean.is_floating_point():
            mean.lerp_(value, rate)
