"""Colour histograms of a target and its surroundings, after Staple (Bertinetto et al., 2016).

They know nothing of shape, so they hold a target that bends or turns while the filter cannot.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tracker_ros.networks.layers import cell_centres

BINS = 8


class ColourModel(nn.Module):
    """For one `(1, 3, cells, cells)` image in 0..1. Bins are soft, so counting is a product."""

    levels: Tensor
    centres: Tensor

    def __init__(self, cells: int, side: int) -> None:
        super().__init__()
        self.cells, self.cell = cells, side / cells
        self.register_buffer("levels", torch.arange(BINS)[:, None].float(), persistent=False)
        self.register_buffer("centres", cell_centres(cells, side), persistent=False)

    def histograms(self, colours: Tensor, box: Tensor) -> Tensor:
        """`(2, BINS, BINS**2)`: the target's shares, then the surroundings'."""
        first, others = self._memberships(colours)
        around = self._mask(box, 2.2) - self._mask(box, 1.0)
        masks = torch.stack([self._mask(box, 0.8), around])
        return (first * (masks / (masks.sum(2, keepdim=True) + 1e-3))) @ others.T

    def respond(self, colours: Tensor, histograms: Tensor, box: Tensor) -> Tensor:
        """For each cell, the mean chance of being target inside a box of this size there."""
        first, others = self._memberships(colours)
        target, around = histograms[0], histograms[1]
        chance = (((target + 1e-5) / (target + around + 1e-4)) @ others * first).sum(0)
        spans = self._inside(self.centres[:, None] - self.centres, 0.8 * box[0, 2:, None, None])
        spans = spans / spans.sum(2, keepdim=True)
        return spans[1] @ chance.reshape(self.cells, self.cells) @ spans[0].T

    def _memberships(self, colours: Tensor) -> tuple[Tensor, Tensor]:
        weights = (1 - (colours.reshape(3, 1, -1) * (BINS - 1) - self.levels).abs()).relu()
        return weights[0], (weights[1, :, None] * weights[2, None]).reshape(BINS**2, -1)

    def _mask(self, box: Tensor, factor: float) -> Tensor:
        along = self._inside(self.centres - box[0, :2, None], factor * box[0, 2:, None])
        return (along[1, :, None] * along[0, None]).reshape(1, -1)

    def _inside(self, offset: Tensor, length: Tensor) -> Tensor:
        return ((length / 2 - offset.abs()) / self.cell + 0.5).clamp(0, 1)
