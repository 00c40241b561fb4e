"""Histograms of oriented gradients, from operators that TensorRT compiles."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

CELL = 4


def grey(crops: Tensor) -> Tensor:
    """BGR bytes `(N, H, W, 3)` to `(N, 1, H, W)` in 0..1."""
    return (crops.float() @ (torch.tensor([[0.114], [0.587], [0.299]]) / 255)).reshape(
        -1, 1, *crops.shape[1:3]
    )


class Hog(nn.Module):
    """`bins` signed orientations in each 4x4 cell, and half as many unsigned ones.

    A gradient votes for a direction by how far its projection exceeds that on the next direction,
    which is a convolution and a ReLU.
    """

    differences: Tensor
    votes: Tensor
    pooling: Tensor

    def __init__(self, bins: int) -> None:
        super().__init__()
        self.bins, self.channels = bins, bins + bins // 2
        along_x = torch.tensor([[0.0, 0, 0], [-1, 0, 1], [0, 0, 0]])
        angle, reach = torch.arange(bins) * 2 * math.pi / bins, math.cos(2 * math.pi / bins)
        votes = torch.stack([angle.cos(), angle.sin(), torch.full((bins,), -reach)], 1) / (
            1 - reach
        )
        tent = torch.tensor([1.0, 2, 3, 3, 2, 1]) / 12
        for name, kernel in {
            "differences": torch.stack([along_x, along_x.T])[:, None],
            "votes": votes[:, :, None, None],
            "pooling": torch.outer(tent, tent).repeat(bins, 1, 1, 1),
        }.items():
            self.register_buffer(name, kernel, persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        """`image` needs a margin of 2 pixels round the cells that it describes."""
        gradient = functional.conv2d(image, self.differences)
        dx, dy = gradient.split(1, 1)
        polar = torch.cat([gradient, torch.sqrt(dx * dx + dy * dy)], 1)
        votes = functional.conv2d(polar, self.votes).relu()
        signed = functional.conv2d(votes, self.pooling, stride=CELL, groups=self.bins)
        forward, backward = signed.split(self.bins // 2, 1)
        unsigned = forward + backward
        power = functional.avg_pool2d((unsigned * unsigned).sum(1, keepdim=True), 3, 1, 1)
        return (torch.cat([signed, unsigned], 1) / torch.sqrt(power + 2e-5)).clamp(max=0.5)
