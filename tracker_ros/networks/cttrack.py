"""CTTrack: the asymmetric ViT encoder, a corner head and a score head."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from tracker_ros.networks.graph import Graph, as_state, blank_crop
from tracker_ros.networks.vit import PATCH, Encoder

CORNERS = "tl", "br"


@dataclass(frozen=True)
class Size:
    width: int
    depth: int
    heads: int
    template: int = 128
    search: int = 320
    target: int = 64
    tower: int = 384
    origin: int = 0
    """Where the first cell stands in the search crop."""


TINY = Size(192, 8, 3, template=80, search=160, target=48, tower=96, origin=PATCH // 2)
BASE, LARGE = Size(768, 12, 12), Size(1024, 24, 16)
PAPER_TRACKING = {
    "padding": "black",
    "max_aspect": 1e6,
    "reach": 0.0,
    "size_gain": 1.0,
    "size_rate": 1.0,
    "update_above": 0.9,
    "update_seconds": 1.0,
}


class CornerHead(nn.Module):
    """One tower a corner, each giving a logit for every cell."""

    def __init__(self, width: int, tower: int) -> None:
        super().__init__()
        widths = width, tower, tower // 2, tower // 4, tower // 8
        for corner in CORNERS:
            for index, (inputs, outputs) in enumerate(pairwise(widths), 1):
                layer = nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()
                self.add_module(f"conv{index}_{corner}", nn.Sequential(*layer))
            self.add_module(f"conv5_{corner}", nn.Conv2d(widths[-1], 1, 1))

    def forward(self, maps: Tensor) -> Tensor:
        towers = []
        for corner in CORNERS:
            x = maps
            for index in range(1, 6):
                x = self.get_submodule(f"conv{index}_{corner}")(x)
            towers.append(x)
        return torch.cat(towers, 1).float()


class ScoreHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(width, out) for out in (width, width, 1))

    def forward(self, summary: Tensor) -> Tensor:
        first, second, last = self.layers
        logit: Tensor = last(second(first(summary).relu()).relu())
        return logit[:, 0].float()


class Cttrack(nn.Module):
    def __init__(self, size: Size = TINY, scored: bool = True) -> None:
        super().__init__()
        self.size = size
        self.backbone = Encoder(size.width, size.depth, size.heads, size.template, size.search)
        self.box_head = CornerHead(size.width, size.tower)
        self.score_head = ScoreHead(size.width) if scored else None

    def ensure_score_head(self) -> None:
        """For training only: a new head is random."""
        self.score_head = self.score_head or ScoreHead(self.size.width)

    def settings(self) -> dict[str, Any]:
        size = self.size
        return {
            "crop": size.search,
            "target": size.target,
            "template": size.template,
            "stride": PATCH,
            "origin": size.origin,
        } | (PAPER_TRACKING if size in (BASE, LARGE) else {})

    def graphs(self) -> dict[str, Graph]:
        templates = blank_crop(self.size.template).repeat(2, 1, 1, 1)
        names = [f"context{index}" for index in range(self.size.depth)]
        contexts = dict(zip(names, self.learn(templates), strict=True))
        return {
            "learn": Graph(self.learn, {"templates": templates}, as_state(*names), exact=False),
            "locate": Graph(
                self.locate,
                {"crop": blank_crop(self.size.search)} | contexts,
                ("corners", "score") if self.score_head else ("corners",),
                exact=False,
            ),
        }

    def learn(self, templates: Tensor) -> tuple[Tensor, ...]:
        """The templates' keys and values, which hold until the online template changes."""
        return tuple(self.backbone.encode_templates(templates)[1])

    def locate(self, crop: Tensor, *contexts: Tensor) -> tuple[Tensor, ...]:
        summary, maps = self.backbone.encode_search(crop, list(contexts))
        corners = self.box_head(maps)[0]
        return (corners, self.score_head(summary)) if self.score_head else (corners,)
