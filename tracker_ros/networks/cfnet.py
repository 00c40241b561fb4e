"""CFNet: a shallow Siamese network whose exemplar branch solves for a correlation filter.

It stays in FP32: rounding to FP16 changed an event.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn

from tracker_ros.networks.fourier import RealDft
from tracker_ros.networks.graph import Graph, as_state, blank_crop
from tracker_ros.networks.layers import (
    Residual,
    blend,
    cell_centres,
    doubled,
    gaussian,
    levelled,
    normed_conv,
)
from tracker_ros.networks.mobilenet import CHANNELS, MobileNet, SteadyExcite
from tracker_ros.networks.ridge import RidgeLayer, respond, ridge_terms

CROP, TARGET, STRIDE, SCALES = 176, 48.0, 4, 3
CELLS = CROP // STRIDE
FEATURES = 24
TEMPLATE_REACH = 8
"""Cells kept on each side of the template's centre. The rest would show wrap-around effects."""
WINDOW = 2.2
"""The Hann window's sides, in the target's. A wider one makes the filter follow the background."""
LABEL_SIGMA = 4.5
VALID = slice(TEMPLATE_REACH, CELLS - TEMPLATE_REACH)
"""The cells of a response at which the whole template lies inside the crop."""


class Cfnet(nn.Module):
    centres: Tensor
    kept: Tensor

    def __init__(self) -> None:
        super().__init__()
        at2, at4, at8, _ = CHANNELS
        self.backbone = MobileNet(SteadyExcite, stages=2)
        self.from2 = normed_conv(at2, 32, 3, 2)
        self.from4 = normed_conv(at4, 32)
        self.from8 = nn.Sequential(normed_conv(at8, 96), Residual(96), normed_conv(96, 32))
        self.out = normed_conv(32, FEATURES)
        self.dft = RealDft(CELLS, CELLS)
        self.log_ridge = nn.Parameter(torch.tensor(math.log(CELLS**2 / 100)))
        self.register_buffer("centres", cell_centres(CELLS, CROP), persistent=False)
        shifts = torch.arange(CELLS)
        near = torch.minimum(shifts, CELLS - shifts) <= TEMPLATE_REACH
        self.register_buffer("kept", torch.outer(near, near).float(), persistent=False)

    def embed(self, crops: Tensor) -> Tensor:
        at2, at4, at8 = self.backbone(crops)
        merged = self.from2(at2) + self.from4(at4) + doubled(self.from8(at8))
        return levelled(self.out(nn.functional.leaky_relu(merged, 0.2)))

    def template(self, maps: Tensor, boxes: Tensor) -> Tensor:
        """Window, correlation-filter layer, crop. The result is a spectrum."""
        phase = (
            (self.centres - boxes[:, :2, None]) / boxes[:, 2:, None] * (math.pi / WINDOW)
        ).clamp(-1.5708, 1.5708)
        hann = phase.cos() * phase.cos()
        target = self.dft(maps * hann[:, 1:, :, None] * hann[:, :1, None, :])
        label = self.dft(gaussian(self.centres, boxes, boxes.new_full((1, 2), LABEL_SIGMA)))
        no_context = maps.new_zeros(1, 1, 2, 1, 1), maps.new_zeros(())
        if self.training:
            context = no_context[0].expand_as(label)
            views = (spectrum[:, None] for spectrum in (target, context, label))
            alone = maps.new_ones(len(maps), 1, 1)
            weights = RidgeLayer.apply(*views, self.log_ridge.exp(), no_context[1], alone)[:, 0]
        else:
            terms = ridge_terms(target, no_context[0], label, self.log_ridge.exp(), no_context[1])
            weights = terms[0] / terms[1]
        cropped: Tensor = self.dft(self.dft.inverse(weights) * self.kept)
        return cropped

    def correlate(self, maps: Tensor, templates: Tensor) -> Tensor:
        return respond(self.dft, templates, maps)[..., VALID, VALID]

    def settings(self) -> dict[str, Any]:
        return {"crop": CROP, "target": TARGET, "stride": STRIDE, "scales": SCALES}

    def graphs(self) -> dict[str, Graph]:
        pyramid, box = blank_crop(CROP).repeat(SCALES, 1, 1, 1), torch.ones(1, 4)
        (maps,) = self.describe(pyramid)
        state = {"maps": maps, "template": self.template(maps[:1], box)}
        update = {"level": torch.ones(SCALES), "box": box, "rate": torch.ones(1)}
        return {
            "describe": Graph(self.describe, {"crop": pyramid}, as_state("maps")),
            "learn": Graph(self.learn, state | update, as_state("template")),
            "locate": Graph(self.locate, state, ("responses",)),
        }

    def describe(self, pyramid: Tensor) -> tuple[Tensor]:
        return (self.embed(pyramid),)

    def learn(
        self, maps: Tensor, template: Tensor, level: Tensor, box: Tensor, rate: Tensor
    ) -> tuple[Tensor]:
        """`level` marks the pyramid's crop to learn from."""
        chosen = (maps * level.reshape(SCALES, 1, 1, 1)).sum(0, keepdim=True)
        return (blend(template, self.template(chosen, box), rate),)

    def locate(self, maps: Tensor, template: Tensor) -> tuple[Tensor]:
        return (self.correlate(maps, template)[:, 0],)
