"""How each learned model is trained."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from torch import Tensor, nn

from tracker_ros.errors import InputError
from tracker_ros.training.losses import cttrack, siamese
from tracker_ros.training.losses.recrn import recrn_losses
from tracker_ros.training.losses.redetector import redetector_losses
from tracker_ros.training.staging import ClipStyle

Losses = Callable[[Any, Any, Tensor, Tensor, Tensor, Tensor], dict[str, Tensor]]
"""Of the network, its auxiliary layers, and a batch's crops, boxes, presence and sources."""


@dataclass(frozen=True)
class Stage:
    losses: Losses
    style: ClipStyle
    ends: float = 1.0
    """As a share of all steps."""

    def style_for(self, network: Any) -> ClipStyle:
        settings = network.settings()
        return replace(self.style, side=settings["crop"], target=settings["target"])


@dataclass(frozen=True)
class Recipe:
    stages: tuple[Stage, ...]
    steps: int
    clips: int
    compiled: tuple[str, ...]
    """The methods that `train --compile` hands to `torch.compile`."""
    rate: float = 3e-3
    backbone_rate: float = 3e-4
    auxiliary: Callable[[Any], nn.Module] = nn.Identity
    """Makes the layers that only the losses use."""

    def without_decoder(self) -> Recipe:
        first, *later = self.stages
        if first.losses is not cttrack.box_losses:
            raise InputError("only cttrack has a masked decoder")
        plain = replace(first, losses=partial(cttrack.box_losses, decode=False))
        return replace(self, stages=(plain, *later))


SIAMESE_STYLE = ClipStyle(0.8, (0.03, 0.03, 0.13), absent=0.15, new_background=0.15)
CTTRACK_STYLE = ClipStyle(0.85, (0.05, 0.05, 0.22), absent=0.1, new_background=0.15)

RECIPES = {
    "recrn": Recipe(
        (Stage(recrn_losses, ClipStyle(1.3, (0.11, 0.11, 0.25), 0.3, new_background=0.15)),),
        steps=15000,
        clips=8,
        compiled=("features", "head.forward"),
    ),
    "siamfc": Recipe(
        (Stage(siamese.siamfc_losses, SIAMESE_STYLE),),
        steps=2500,
        clips=8,
        compiled=("embed",),
        auxiliary=lambda _: siamese.Adjustment(),
    ),
    "cfnet": Recipe(
        (Stage(siamese.cfnet_losses, SIAMESE_STYLE),),
        steps=2500,
        clips=8,
        compiled=("embed",),
        rate=6e-3,
        auxiliary=lambda _: siamese.Adjustment(),
    ),
    "cttrack": Recipe(
        (
            Stage(cttrack.box_losses, CTTRACK_STYLE, ends=0.94),
            Stage(cttrack.score_losses, replace(CTTRACK_STYLE, absent=0.25)),
        ),
        steps=10000,
        clips=16,
        compiled=("backbone.encode_templates", "backbone.encode_search"),
        rate=1e-3,
        backbone_rate=2.5e-4,
        auxiliary=cttrack.AuxiliaryHeads,
    ),
    "redetector": Recipe(
        (Stage(redetector_losses, ClipStyle(0.5, (0.08, 0.12, 0.22), 0.25, 0.6, squared=True)),),
        steps=4000,
        clips=24,
        compiled=("embed",),
    ),
}
