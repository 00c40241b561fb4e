"""CTTrack's masked decoder, which draws an image from a quarter of its tokens. Training only."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tracker_ros.networks.vit import PATCH, Block, sine_positions

MASKED = 0.75


class MaskedDecoder(nn.Module):
    positions: Tensor

    def __init__(self, encoded: int, cells: int, width: int, depth: int) -> None:
        super().__init__()
        self.embed = nn.Linear(encoded, width)
        self.mask_token = nn.Parameter(0.02 * torch.randn(width))
        self.blocks = nn.ModuleList(Block(width, width // 32) for _ in range(depth))
        self.out = nn.Sequential(nn.LayerNorm(width, 1e-6), nn.Linear(width, PATCH * PATCH * 3))
        self.register_buffer("positions", sine_positions(cells, width), persistent=False)

    def forward(self, tokens: Tensor, images: Tensor, order: Tensor) -> Tensor:
        """Each image's squared error on its masked patches: those that come first in `order`."""
        is_masked = (order < round(MASKED * order.shape[1]))[..., None]
        x = torch.where(is_masked, self.mask_token, self.embed(tokens)) + self.positions
        for block in self.blocks:
            x, _ = block(x)
        patches = images.unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH)
        wanted = patches.permute(0, 2, 3, 4, 5, 1).flatten(3).flatten(1, 2)
        error: Tensor = (self.out(x).float() - wanted).square().mean(2, keepdim=True)
        return (error * is_masked).sum((1, 2)) / is_masked.sum((1, 2))
