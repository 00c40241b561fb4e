"""How each learned model is trained."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from tracker_ros.networks import recrn, redetector
from tracker_ros.training.clips import ClipStyle
from tracker_ros.training.losses import recrn_losses, redetector_losses


@dataclass(frozen=True)
class Recipe:
    network: Callable[[], recrn.Recrn | redetector.Redetector]
    losses: Callable[[Any, Tensor, Tensor, Tensor], dict[str, Tensor]]
    style: ClipStyle
    steps: int
    clips: int
    rate: float
    backbone_rate: float
    compiled: tuple[str, ...]
    """The methods that `train --compile` hands to `torch.compile`."""


RECIPES = {
    "recrn": Recipe(
        recrn.Recrn,
        recrn_losses,
        ClipStyle(
            recrn.CROP, recrn.TARGET, 1.3, (0.11, 0.11, 0.25), absent=0.3, new_background=0.15
        ),
        steps=15000,
        clips=8,
        rate=3e-3,
        backbone_rate=3e-4,
        compiled=("features", "head.forward"),
    ),
    "redetector": Recipe(
        redetector.Redetector,
        redetector_losses,
        ClipStyle(
            redetector.CROP,
            redetector.TARGET,
            0.5,
            (0.08, 0.12, 0.22),
            absent=0.25,
            new_background=0.6,
            squared=True,
        ),
        steps=4000,
        clips=24,
        rate=3e-3,
        backbone_rate=3e-4,
        compiled=("forward",),
    ),
}
