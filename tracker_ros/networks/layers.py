"""Small pieces that several networks share. Boxes here are `(N, 4)`: centre x, y, width, height."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional


def normed_conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    """A separable convolution added to its input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.spatial = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
        self.mix = normed_conv(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(self.spatial(x)).relu()


def unit(x: Tensor) -> Tensor:
    """Unit length along the channels."""
    return x / torch.sqrt((x * x).sum(1, keepdim=True) + 1e-6)


def doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="bilinear")


def cell_centres(cells: int, side: float) -> Tensor:
    return (torch.arange(cells) + 0.5) * (side / cells)


def gaussian(centres: Tensor, boxes: Tensor, sigma: Tensor) -> Tensor:
    """`(N, 1, H, W)` bumps of height 1 on the boxes' centres; `sigma` is `(N, 2)`, x then y."""
    distance = (centres - boxes[:, :2, None]) / sigma[:, :, None]
    along = torch.exp(-0.5 * distance * distance)
    return along[:, 1:, :, None] * along[:, :1, None, :]


def box_grid(boxes: Tensor, steps: Tensor, side: float) -> Tensor:
    """Points for `grid_sample` at `steps` box sides from each centre, in a crop of `side` px."""
    offsets = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
    return (boxes[:, None, None, :2] + offsets * boxes[:, None, None, 2:]) * (2 / side) - 1


def sample(maps: Tensor, grid: Tensor) -> Tensor:
    return functional.grid_sample(maps, grid, padding_mode="border", align_corners=False)


def blend(old: Tensor, new: Tensor, rate: Tensor) -> Tensor:
    """A running average. A rate of 1 leaves no trace of `old`, not even in rounding."""
    return (1 - rate) * old + rate * new


def levelled(maps: Tensor) -> Tensor:
    """Zero mean, and a length near 1 in every cell, so that contrast does not set the response."""
    maps = maps.float()
    maps = maps - maps.mean((2, 3), keepdim=True)
    power = (maps * maps).sum(1, keepdim=True)
    return maps / torch.sqrt(power + 0.3 * power.mean((2, 3), keepdim=True) + 0.05)


def as_rgb(images: Tensor) -> Tensor:
    """BGR `(N, H, W, 3)` as RGB floats `(N, 3, H, W)`."""
    # TensorRT cannot transpose bytes, so the cast comes first.
    return torch.cat(images.float().permute(0, 3, 1, 2).split(1, 1)[::-1], 1)
