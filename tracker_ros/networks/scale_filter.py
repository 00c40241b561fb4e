"""A one-dimensional correlation filter over sizes, after DSST (Danelljan et al., 2014)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tracker_ros.networks.fourier import ColumnDft, conjugate_multiply, multiply
from tracker_ros.networks.hog import CELL, Hog
from tracker_ros.networks.layers import sample

SCALES = 13
STEP = 1.04
SIGMA = 0.8
RIDGE = 0.01
CELLS = 6
PIXELS = CELLS * CELL + 4


class ScaleFilter(nn.Module):
    """Reads the state `grey`, the search crop of `side` pixels."""

    offsets: Tensor
    slots: Tensor
    window: Tensor
    levels: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side, self.hog, self.dft = side, Hog(8), ColumnDft(SCALES)
        levels = torch.arange(SCALES) - SCALES // 2
        steps = (torch.arange(PIXELS) - (PIXELS - 1) / 2) / (CELLS * CELL)
        for name, value in {
            "offsets": torch.outer(STEP**levels, steps),
            "slots": torch.eye(2).repeat(1, PIXELS),
            "window": torch.hann_window(SCALES + 2, periodic=False)[1:-1, None],
            "levels": levels.float()[:, None],
        }.items():
            self.register_buffer(name, value, persistent=False)

    def measure(
        self, grey: Tensor, box: Tensor, numerator: Tensor, denominator: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The response at each size, and the sizes' spectra, from which `terms` can then learn."""
        spectra = self.spectra(grey, box)
        product = multiply(numerator, spectra).sum(2, keepdim=True) / (denominator + RIDGE)
        return self.dft.inverse(product).flatten(), spectra

    def spectra(self, grey: Tensor, box: Tensor) -> Tensor:
        spectra: Tensor = self.dft(self._pyramid(grey, box))
        return spectra

    def terms(self, spectra: Tensor, level: Tensor) -> tuple[Tensor, Tensor]:
        """For a target that has the size of `level`, counted from the middle one."""
        distance = (self.levels - level) / SIGMA
        label = self.dft(torch.exp(-0.5 * distance * distance))
        return conjugate_multiply(spectra, label), (spectra * spectra).sum((0, 2))[:, None]

    def _pyramid(self, grey: Tensor, box: Tensor) -> Tensor:
        box = box[0] * (2 / self.side)
        xs, ys = (box[axis] - 1 + box[axis + 2] * self.offsets for axis in (0, 1))
        # Rows of interleaved x and y: broadcasting over a last axis of 2 is many times slower.
        xs = torch.stack([xs, xs], -1).reshape(SCALES, 1, -1)
        grid = (xs * self.slots[0] + ys[:, :, None] * self.slots[1]).reshape(1, -1, PIXELS, 2)
        features = self.hog(sample(grey, grid).reshape(SCALES, 1, PIXELS, PIXELS))
        return features.reshape(SCALES, -1) * self.window
