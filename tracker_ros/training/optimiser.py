"""Turns a loss into new weights, without ever waiting for the device."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import get_ema_multi_avg_fn

from tracker_ros.training.recipes import Recipe

AVERAGE_OVER, WARM_UP = 500, 150
LARGEST_GRADIENT = 5.0


class Optimiser:
    """AdamW on a schedule, and a running average of the network's weights."""

    def __init__(self, network: nn.Module, auxiliary: nn.Module, recipe: Recipe) -> None:
        self._trained = nn.ModuleList([network, auxiliary])
        self._parameters = list(self._trained.parameters())
        stored = self._trained.state_dict()
        self._statistics = [x for name, x in self._trained.named_buffers() if name in stored]
        self._adam = _adam(self._trained, recipe)
        self.average = copy.deepcopy(network).eval()
        self._averaged, self._current = map(_floats, (self.average, network))

    def schedule(self, step: int, steps: int) -> None:
        """Goes to `step` of a stage, whose rate rises, stays, and falls over the last half."""

        def share(later: int) -> float:
            now = step + later
            return min((now + 1) / min(WARM_UP, steps / 10), 1, 2 * (1 - now / steps))

        self._step, self._scheduler = step, LambdaLR(self._adam, share)

    def step(self, forward: Callable[[], dict[str, Tensor]]) -> tuple[dict[str, Tensor], Tensor]:
        """Gives the losses, and whether the step was skipped because it was not finite."""
        before = [x.clone() for x in self._statistics]
        losses = forward()
        self._adam.zero_grad()
        total = torch.stack(list(losses.values())).sum()
        total.backward()
        norm = nn.utils.clip_grad_norm_(self._parameters, LARGEST_GRADIENT)
        skipped = ~(total.detach() + norm).isfinite()
        # This is how torch's gradient scaler makes a fused optimiser skip a step.
        self._adam.found_inf = skipped.float()  # type: ignore[attr-defined]
        self._adam.step()
        self._scheduler.step()
        for now, earlier in zip(self._statistics, before, strict=True):
            torch.where(skipped, earlier, now, out=now)
        # AveragedModel would wait for the device at every update.
        rate = max(1 / AVERAGE_OVER, 9 / (self._step + 9))
        get_ema_multi_avg_fn(1 - rate)(self._averaged, self._current, None)
        self._step += 1
        return {name: loss.detach() for name, loss in losses.items()}, skipped

    def state_dict(self) -> dict[str, Any]:
        return self._adam.state_dict()

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Only the moments: rates and switches are today's."""
        self._adam.load_state_dict(self._adam.state_dict() | {"state": saved["state"]})


def _adam(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            peak = recipe.backbone_rate if ".backbone." in name else recipe.rate
            groups.setdefault((peak, 0.03 if parameter.ndim > 1 else 0.0), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": p, "lr": peak, "weight_decay": decay} for (peak, decay), p in groups.items()],
        betas=(0.9, 0.99),
        fused=True,
    )


def _floats(network: nn.Module) -> list[Tensor]:
    return [x for x in network.state_dict().values() if x.is_floating_point()]
