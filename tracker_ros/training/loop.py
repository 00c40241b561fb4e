"""The training loop: seeded, in mixed precision, and resumable at any checkpoint."""

from __future__ import annotations

import copy
import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from tracker_ros.errors import InputError
from tracker_ros.training.clips import ClipMaker
from tracker_ros.training.corpus import Corpus
from tracker_ros.training.recipes import Recipe

CHECKPOINT = "checkpoint.pt"
LOSS_LOG = "losses.jsonl"
CHECKPOINT_EVERY = 100
AVERAGE_OVER = 500


def train(
    network: nn.Module,
    recipe: Recipe,
    corpus: Corpus,
    out: Path,
    *,
    steps: int,
    seed: int,
    compiled: bool = False,
) -> nn.Module:
    """Trains, or resumes the run in `out`, and returns the running average of the weights."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    for module in network.to(device).train().modules():
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
    average = copy.deepcopy(network)
    optimiser = _optimiser(network, recipe)
    stateful: dict[str, Any] = {"network": network, "average": average, "optimiser": optimiser}
    done = 0
    if (out / CHECKPOINT).exists():
        saved = torch.load(out / CHECKPOINT, device, weights_only=True)
        if saved["network"].keys() != network.state_dict().keys():
            raise InputError(f"{out} holds the checkpoint of another kind of model")
        done = saved["step"]
        for name, part in stateful.items():
            part.load_state_dict(saved[name])
    if compiled:
        for name in recipe.compiled:
            owner, _, method = name.rpartition(".")
            module = network.get_submodule(owner)
            setattr(module, method, torch.compile(getattr(module, method)))

    out.mkdir(parents=True, exist_ok=True)
    sums: Counter[str] = Counter()
    progress = tqdm(range(done, steps), initial=done, total=steps, unit="step", mininterval=1)
    for step in progress:
        # Seeding by step makes a resumed run see the batches that an unbroken one would.
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(rng.integers(2**31))
        batch = ClipMaker(corpus, recipe.style, rng).batch(recipe.clips)
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            losses = recipe.losses(network, *(torch.from_numpy(x).to(device) for x in batch))
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0, error_if_nonfinite=True)
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(
                (step + 1) / min(150, steps / 10), 1, 2 * (1 - step / steps)
            )
        optimiser.step()
        _follow(average, network, max(1 / AVERAGE_OVER, 9 / (step + 9)))

        sums.update({name: loss.item() for name, loss in losses.items()})
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps:
            state = {name: part.state_dict() for name, part in stateful.items()}
            torch.save({**state, "step": step + 1}, out / "checkpoint.partial")
            (out / "checkpoint.partial").replace(out / CHECKPOINT)
            means = {name: round(total / (step + 1 - done), 4) for name, total in sums.items()}
            with (out / LOSS_LOG).open("a") as log:
                print(json.dumps({"step": step + 1, **means}), file=log)
            progress.set_postfix(means)
            sums, done = Counter(), step + 1
    return average.cpu().eval()


def _optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            peak = recipe.backbone_rate if name.startswith("backbone.") else recipe.rate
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
