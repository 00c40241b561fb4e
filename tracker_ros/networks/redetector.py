"""The long-term layer's network: a unit vector for every cell.

An object's descriptor is the grid of vectors under it. On real video that tells objects apart far
better than one learned vector does.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tracker_ros.networks.cells import CELL_CHANNELS, CellEmbedding
from tracker_ros.networks.graph import Graph, blank_crop

CROP = 96
TARGET = 32
"""Crops are stretched to make the target a square of this side."""
STRIDE = 8
TILE, SMALL_TILE = 224, 192
"""The side of the piece of a frame that one search step covers."""
VIEWS = 12
"""How many views of the target a graph compares with."""


class Redetector(CellEmbedding):
    def settings(self) -> dict[str, Any]:
        return {
            "crop": CROP,
            "tile": TILE,
            "small_tile": SMALL_TILE,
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
            for name, side in (("describe", CROP), ("scan", TILE), ("scan_small", SMALL_TILE))
        }

    def compare(self, crop: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        """The cells, and each view's cosine with the grid of cells at every place."""
        cells = self.embed(crop)
        return cells[0].permute(1, 2, 0), functional.conv2d(cells, views)[0] / (TARGET // STRIDE)
