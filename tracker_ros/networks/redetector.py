"""The long-term layer's network: a unit vector for every cell.

An object's descriptor is the grid of vectors under it. On real video that tells objects apart far
better than one learned vector does.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks.graph import Graph, blank_crop
from tracker_ros.networks.layers import Residual, doubled, normed_conv, unit
from tracker_ros.networks.mobilenet import CHANNELS, MobileNet, SteadyExcite

CROP = 96
TARGET = 32
"""Crops are stretched to make the target a square of this side."""
STRIDE = 8
TILE = 224
"""The side of the piece of a frame that one search step covers."""
VIEWS = 12
"""How many views of the target a graph compares with."""
WIDTH = 96
CELL_CHANNELS = 48


class Redetector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        at2, at4, at8, at16 = CHANNELS
        # A target must look the same in a large tile as in a tight crop.
        self.backbone = MobileNet(SteadyExcite)
        self.from8 = normed_conv(at2 + at4 + at8, WIDTH)
        self.from16 = normed_conv(at16, WIDTH)
        self.body = Residual(WIDTH)
        self.out = normed_conv(WIDTH, CELL_CHANNELS)

    def forward(self, images: Tensor) -> Tensor:
        at2, at4, at8, at16 = self.backbone(images)
        shallow = torch.cat([functional.avg_pool2d(at2, 4), functional.avg_pool2d(at4, 2), at8], 1)
        merged = self.from8(shallow).relu() + doubled(self.from16(at16))
        return unit(self.out(self.body(merged)).float())

    def settings(self) -> dict[str, Any]:
        return {
            "crop": CROP,
            "tile": TILE,
            "target": TARGET,
            "stride": STRIDE,
            "views": VIEWS,
            "channels": CELL_CHANNELS,
        }

    def graphs(self) -> dict[str, Graph]:
        views = torch.zeros(VIEWS, CELL_CHANNELS, TARGET // STRIDE, TARGET // STRIDE)
        return {
            name: Graph(
                self.compare,
                {"crop": blank_crop(side), "views": views},
                ("cells", "cosines"),
                exact=False,
            )
            for name, side in (("describe", CROP), ("scan", TILE))
        }

    def compare(self, crop: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        """The cells, and each view's cosine with the grid of cells at every place."""
        cells = self(crop)
        return cells[0].permute(1, 2, 0), functional.conv2d(cells, views)[0] / (TARGET // STRIDE)
