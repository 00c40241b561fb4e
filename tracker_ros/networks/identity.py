"""The identity model's features: early ImageNet layers and colour histograms, in stripes.

Nothing here is trained. Deeper layers say what kind of thing a box holds, and not which one.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks.graph import Graph
from tracker_ros.networks.layers import cell_centres, unit
from tracker_ros.networks.mobilenet import CHANNELS, InvertedResidual, MobileNet, SteadyExcite

TARGET, STRIDE = 32, 8
"""Crops are stretched to make the target a square of four cells a side: a stripe is one row."""
STRIPES = TARGET // STRIDE
CROP, TILE = (160, 96), (192, 192)
"""Width and height. Neighbours come from the sides more often than from above or below."""
FILTERS = 8
"""How many descriptors a call compares with every place."""
STRIPE_SPREAD = 0.2
"""In box widths. A box's sides are mostly background."""
BINS = 4, 5, 5
STRIPE_CHANNELS = CHANNELS[2] + BINS[0] * BINS[1] * BINS[2]
OPPONENTS = (0.114, 0.587, 0.299), (0.2, -0.6, 0.4), (-0.55, 0.4, 0.15)
"""Brightness, red against green and yellow against blue, from BGR."""
DARK, SATURATED = 0.16, 0.2
"""Chroma is divided by brightness plus `DARK`, and the outer bins lie at `SATURATED`."""


class IdentityFeatures(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = MobileNet(SteadyExcite, stages=2)

    def load_pretrained(self) -> str:
        """Sets each gate by the mean that its batch statistics imply, which takes no data."""
        name = self.backbone.load_pretrained()
        normal = torch.special.ndtri(cell_centres(200, 1.0))[:, None]
        for block in self.backbone.modules():
            if isinstance(block, InvertedResidual) and isinstance(block.se, SteadyExcite):
                outputs = block.activation(block.bn2.bias + normal * block.bn2.weight)
                block.se.running_mean.copy_(outputs.detach().mean(0))
        return name

    def settings(self) -> dict[str, Any]:
        return {
            "crop": CROP,
            "tile": TILE,
            "target": TARGET,
            "stride": STRIDE,
            "filters": FILTERS,
            "channels": STRIPE_CHANNELS,
        }

    def graphs(self) -> dict[str, Graph]:
        filters = torch.zeros(FILTERS, STRIPES, STRIPE_CHANNELS)
        return {
            name: Graph(
                self.compare,
                {"crop": torch.zeros(1, height, width, 3, dtype=torch.uint8), "filters": filters},
                ("stripes", "responses"),
                exact=False,
            )
            for name, (width, height) in (("describe", CROP), ("scan", TILE))
        }

    def compare(self, crop: Tensor, filters: Tensor) -> tuple[Tensor, Tensor]:
        """Every stripe, and each filter's product with the column of stripes at every place."""
        texture = unit(_pooled(self.backbone(crop)[2].float()))
        colours = torch.sqrt(_pooled(_histograms(crop)) + 1e-6)
        stripes = torch.cat([texture, colours], 1) * (2 * STRIPES) ** -0.5
        responses = functional.conv2d(stripes, filters.permute(0, 2, 1)[..., None])
        return stripes[0].permute(1, 2, 0), responses[0]


def _pooled(cells: Tensor) -> Tensor:
    """The mean over a box's width at every place where one fits, weighted to the middle."""
    channels = int(cells.shape[1])
    weights = torch.exp(-0.5 * ((cell_centres(STRIPES, 1.0) - 0.5) / STRIPE_SPREAD) ** 2)
    kernel = torch.tensor([[[(weights / weights.sum()).tolist()]]] * channels)
    return functional.conv2d(cells, kernel, groups=channels)


def _histograms(crop: Tensor) -> Tensor:
    """A soft colour histogram for every cell."""
    rows, columns = (int(side) // STRIDE for side in crop.shape[1:3])
    cells, samples = rows * columns, (STRIDE // 2) ** 2
    kernel = torch.tensor(OPPONENTS)[:, :, None, None].repeat(1, 1, 2, 2) / (4 * 255)
    pixels = functional.conv2d(crop.float().permute(0, 3, 1, 2), kernel, stride=2)
    pixels = pixels.reshape(3, rows, STRIDE // 2, columns, -1).permute(0, 2, 4, 1, 3)
    pixels = pixels.reshape(3, 1, samples * cells)
    chroma = pixels[1:] / ((pixels[0] + DARK) * 2 * SATURATED) + 0.5
    light, red, yellow = (
        (1 - (value.clamp(0, 1) * (count - 1) - torch.arange(count)[:, None]).abs()).relu()
        for value, count in zip((torch.sqrt(pixels[0] + 1e-6), *chroma.unbind()), BINS, strict=True)
    )
    pairs = (light[:, None] * red).reshape(-1, samples, cells).permute(2, 0, 1)
    counts = pairs @ (yellow / samples).reshape(-1, samples, cells).permute(2, 1, 0)
    return counts.reshape(1, rows, columns, -1).permute(0, 3, 1, 2)
