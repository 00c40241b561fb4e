"""ReCRN: learned features, two ridge-regression filters and a matching head, merged residually."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks.fourier import RealDft
from tracker_ros.networks.graph import Graph, as_state, blank_crop
from tracker_ros.networks.layers import (
    Residual,
    blend,
    box_grid,
    cell_centres,
    doubled,
    gaussian,
    levelled,
    normed_conv,
    sample,
    unit,
)
from tracker_ros.networks.mobilenet import CHANNELS, MobileNet, SteadyExcite
from tracker_ros.networks.ridge import respond, ridge_terms

CROP = 128
TARGET = 40
"""The target's size in a crop."""
WIDTH = 64
FINE_CHANNELS, COARSE_CHANNELS = 12, 32
FINE_STRIDE, COARSE_STRIDE = 4, 8
REACH = 0.52
"""The spread of the motion prior, in target sizes."""
SIZE_GAIN = 0.994
"""A head that was trained on crowds hardly leans to take in what touches the target."""
TEMPLATE_CELLS = 6
MEMORIES = (
    "fine_numerator",
    "fine_denominator",
    "coarse_numerator",
    "coarse_denominator",
    "template",
)
"""What a tracker learns. Each holds the first view and a running average."""


class Features(NamedTuple):
    fine: Tensor
    coarse: Tensor
    matching: Tensor


class Regression(nn.Module):
    """One layer's regression problem. Its regularisers and its window are learned."""

    centres: Tensor

    def __init__(self, crop: int, stride: int, label_sigma: float, window: float) -> None:
        super().__init__()
        cells = crop // stride
        self.dft = RealDft(cells, cells)
        self.label_sigma = label_sigma
        self.log_ridge = nn.Parameter(torch.tensor(math.log(cells * cells / 200)))
        self.log_context_weight = nn.Parameter(torch.tensor(math.log(0.03)))
        self.log_window = nn.Parameter(torch.tensor(math.log(window)))
        self.register_buffer("centres", cell_centres(cells, crop), persistent=False)

    def label(self, boxes: Tensor) -> Tensor:
        return gaussian(self.centres, boxes, boxes.new_full((1, 2), self.label_sigma))

    def spectra(self, features: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Target, context and label. The context is all of the crop that is not the target."""
        target = features * gaussian(self.centres, boxes, boxes[:, 2:] * self.log_window.exp())
        return self.dft(target), self.dft(features - target), self.dft(self.label(boxes))

    def regularisers(self) -> tuple[Tensor, Tensor]:
        return self.log_ridge.exp(), self.log_context_weight.exp()

    def terms(self, features: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        return ridge_terms(*self.spectra(features, boxes), *self.regularisers())


class MatchingHead(nn.Module):
    """Compares every part of a template with every cell; gives a logit, a box and its quality."""

    steps: Tensor
    cells: Tensor

    def __init__(self, crop: int, target: float) -> None:
        super().__init__()
        self.crop, self.target = crop, target
        self.embed = nn.Conv2d(WIDTH, WIDTH, 1)
        self.condition = nn.Linear(WIDTH + 1, WIDTH)
        self.join = normed_conv(TEMPLATE_CELLS**2 + WIDTH, WIDTH)
        self.normalise = nn.BatchNorm2d(TEMPLATE_CELLS**2)
        self.body = nn.Sequential(*(Residual(WIDTH) for _ in range(6)))
        self.hidden = normed_conv(WIDTH, WIDTH)
        self.out = nn.Conv2d(WIDTH, 6, 1)
        self.out.weight.data.mul_(0.1)
        centres = cell_centres(crop // COARSE_STRIDE, crop)
        cells = torch.stack(torch.meshgrid(centres, centres, indexing="xy"))
        self.register_buffer("cells", cells, persistent=False)
        steps = torch.linspace(-0.45, 0.45, TEMPLATE_CELLS)
        self.register_buffer("steps", steps, persistent=False)

    def template(self, matching: Tensor, boxes: Tensor) -> Tensor:
        """`(N, WIDTH + 1, parts)`: the embedded parts of each box, then its log aspect ratio."""
        parts = sample(self.embed(matching).float(), box_grid(boxes, self.steps, self.crop))
        aspect = torch.log(boxes[:, 2:3] / boxes[:, 3:])[:, :, None]
        return torch.cat([unit(parts).flatten(2), aspect.repeat(1, 1, TEMPLATE_CELLS**2)], 1)

    def forward(self, matching: Tensor, template: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        parts, aspect = template[:, :WIDTH], template[:, WIDTH:, :1, None]
        search = unit(self.embed(matching)).flatten(2).transpose(1, 2)
        cosines = (search @ unit(parts)).transpose(1, 2)
        cosines = self.normalise(cosines.reshape(-1, TEMPLATE_CELLS**2, *matching.shape[2:]))
        gate = self.condition(template.mean(2)).sigmoid()[:, :, None, None]
        joined = self.join(torch.cat([cosines, matching * gate], 1)).relu()
        out = self.out(self.hidden(self.body(joined)).relu()).float()
        logit, quality, offset, log_size = out.split([1, 1, 2, 2], 1)
        size = self.target * torch.exp(0.5 * (log_size + torch.cat([aspect, -aspect], 1)))
        return 4 * logit - 6, quality, torch.cat([self.cells + 16 * offset, size], 1)


class Recrn(nn.Module):
    def __init__(self, crop: int = CROP, target: float = TARGET) -> None:
        super().__init__()
        self.crop, self.target = crop, target
        at2, at4, at8, at16 = CHANNELS
        self.backbone = MobileNet(SteadyExcite)  # Faster than gating by each crop's own mean.
        self.from2 = normed_conv(at2, FINE_CHANNELS, 3, 2)
        self.from4 = normed_conv(at4, FINE_CHANNELS)
        self.from8 = normed_conv(at4 + at8, WIDTH)
        self.from16 = normed_conv(at16, WIDTH)
        self.neck = Residual(WIDTH)
        self.to_coarse = normed_conv(WIDTH, COARSE_CHANNELS)
        self.fine = Regression(crop, FINE_STRIDE, label_sigma=4.0, window=0.45)
        self.coarse = Regression(crop, COARSE_STRIDE, label_sigma=7.0, window=0.45)
        self.head = MatchingHead(crop, target)
        self.log_gains = nn.Parameter(torch.tensor([0.6, 5.0, 5.0]).log())
        self.bias = nn.Parameter(torch.tensor(-3.0))

    def features(self, crops: Tensor) -> Features:
        at2, at4, at8, at16 = self.backbone(crops)
        shallow = torch.cat([functional.avg_pool2d(at4, 2), at8], 1)
        matching = self.neck(self.from8(shallow) + doubled(self.from16(at16)))
        fine = self.from2(at2) + self.from4(at4)
        return Features(levelled(fine), levelled(self.to_coarse(matching)), matching)

    def merge(self, logit: Tensor, coarse: Tensor, fine: Tensor) -> Tensor:
        """From deep to shallow, each layer's response is a residual on the map so far."""
        gains = self.log_gains.exp()
        return doubled(gains[0] * logit + gains[1] * coarse + self.bias) + gains[2] * fine

    def settings(self) -> dict[str, Any]:
        reach = REACH * self.target / self.crop
        return {"crop": self.crop, "target": self.target, "reach": reach, "size_gain": SIZE_GAIN}

    def graphs(self) -> dict[str, Graph]:
        features, box = self.features(blank_crop(self.crop)), torch.ones(1, 4)
        estimates = self._estimates(features, box)
        memories = {name: torch.cat([x, x]) for name, x in zip(MEMORIES, estimates, strict=True)}
        maps = features._asdict()
        return {
            "describe": Graph(
                self.describe, {"crop": blank_crop(self.crop)}, as_state(*maps), exact=False
            ),
            "locate": Graph(
                self.locate,
                maps | {"recency": torch.ones(2), "fusion": torch.ones(3)} | memories,
                ("response", "quality", "boxes"),
            ),
            "learn": Graph(
                self.learn,
                maps | {"box": box, "rates": torch.ones(2, 2)} | memories,
                as_state(*memories),
            ),
        }

    def describe(self, crop: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.features(crop))

    def locate(
        self,
        fine: Tensor,
        coarse: Tensor,
        matching: Tensor,
        recency: Tensor,
        fusion: Tensor,
        *memories: Tensor,
    ) -> tuple[Tensor, ...]:
        """`recency` is the running average's share in the filters and in the template."""
        *filters, templates = memories
        terms = [blend(memory[:1], memory[1:], recency[0]) for memory in filters]
        fine = respond(self.fine.dft, terms[0], fine, terms[1])
        coarse = respond(self.coarse.dft, terms[2], coarse, terms[3])
        logit, quality, boxes = self.head(matching, blend(templates[:1], templates[1:], recency[1]))
        response = self.merge(fusion[0] * logit, fusion[1] * coarse, fusion[2] * fine)
        return response[0, 0], quality[0, 0].sigmoid(), boxes[0]

    def learn(
        self,
        fine: Tensor,
        coarse: Tensor,
        matching: Tensor,
        box: Tensor,
        rates: Tensor,
        *memories: Tensor,
    ) -> tuple[Tensor, ...]:
        """`rates` has a row for the filters and one for the template: first view, average."""
        *terms, template = self._estimates(Features(fine, coarse, matching), box)
        filter_rates = rates[0].reshape(2, 1, 1, 1, 1)
        return (
            *(blend(old, new, filter_rates) for old, new in zip(memories[:-1], terms, strict=True)),
            blend(memories[-1], template, rates[1].reshape(2, 1, 1)),
        )

    def _estimates(self, features: Features, box: Tensor) -> tuple[Tensor, ...]:
        return (
            *self.fine.terms(features.fine, box),
            *self.coarse.terms(features.coarse, box),
            self.head.template(features.matching, box),
        )
