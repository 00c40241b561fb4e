"""Histograms of oriented gradients, from operators that TensorRT compiles."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

CELL = 4
TAPS: dict[int, tuple[list[float], ...]] = {
    1: ([0, 1, 0], [-1, 0, 1], [1, 2, 3, 3, 2, 1]),
    2: ([0, 0.5, 0.5, 0], [-0.5, -0.5, 0.5, 0.5], [1, 3, 3, 1]),
}
"""For each step: the difference's weights across and along, and those of a cell's votes."""


class Hog(nn.Module):
    """`bins` signed orientations in each 4x4 cell, and half as many unsigned ones.

    A gradient votes for a direction by how far its projection exceeds that on the next direction,
    which is a convolution and a ReLU. Gradients are taken at every pixel, or with a `step` of 2 at
    a quarter of them.
    """

    differences: Tensor
    votes: Tensor
    pooling: Tensor

    def __init__(self, bins: int, step: int = 1) -> None:
        super().__init__()
        self.bins, self.step = bins, step
        across, along, tent = (torch.tensor(taps).float() for taps in TAPS[step])
        along_x, tent = torch.outer(across, along), tent / tent.sum()
        angle, reach = torch.arange(bins) * 2 * math.pi / bins, math.cos(2 * math.pi / bins)
        votes = torch.stack([angle.cos(), angle.sin(), torch.full((bins,), -reach)], 1) / (
            1 - reach
        )
        for name, kernel in {
            "differences": torch.stack([along_x, along_x.T])[:, None],
            "votes": votes[:, :, None, None],
            "pooling": torch.outer(tent, tent).repeat(bins, 1, 1, 1),
        }.items():
            self.register_buffer(name, kernel, persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        """`image` needs a margin of `step + 1` pixels round the cells that it describes."""
        gradient = functional.conv2d(image, self.differences, stride=self.step)
        dx, dy = gradient.split(1, 1)
        polar = torch.cat([gradient, torch.sqrt(dx * dx + dy * dy)], 1)
        votes = functional.conv2d(polar, self.votes).relu()
        signed = functional.conv2d(votes, self.pooling, stride=CELL // self.step, groups=self.bins)
        forward, backward = signed.split(self.bins // 2, 1)
        unsigned = forward + backward
        power = functional.avg_pool2d((unsigned * unsigned).sum(1, keepdim=True), 3, 1, 1)
        return (torch.cat([signed, unsigned], 1) / torch.sqrt(power + 2e-5)).clamp(max=0.5)
