"""The DFT of real signals as matrix products, which TensorRT compiles and its DFT operator is not.

A spectrum is a real tensor `(..., 2, rows, columns // 2 + 1)`: real and imaginary parts.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn


class RealDft(nn.Module):
    """The unnormalised 2-D transform of `rows` x `columns` maps, and its inverse."""

    along_rows: Tensor
    along_columns: Tensor
    back_along_rows: Tensor
    back_along_columns: Tensor

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.rows, self.bins = rows, columns // 2 + 1
        cos, sin = _basis(rows, rows)
        mixing = torch.cat([torch.cat([cos, sin], 1), torch.cat([-sin, cos], 1)])
        half_cos, half_sin = _basis(columns, self.bins)
        halving = torch.stack([half_cos, -half_sin])
        # Every stored column also stands for its mirror image, unless it is its own.
        mirrored = 2 - (2 * torch.arange(self.bins) % columns == 0).double()
        for name, matrix in {
            "along_columns": torch.cat(list(halving), 1),
            "along_rows": mixing.T,
            "back_along_rows": mixing / rows,
            "back_along_columns": (halving * mirrored).transpose(1, 2).flatten(0, 1) / columns,
        }.items():
            self.register_buffer(name, matrix.float().contiguous(), persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        parts = (maps @ self.along_columns).split(self.bins, -1)
        spectrum = _down_columns(torch.cat(parts, -2), self.along_rows)
        return spectrum.reshape(*maps.shape[:-2], 2, self.rows, self.bins)

    def inverse(self, spectrum: Tensor) -> Tensor:
        stacked = spectrum.reshape(*spectrum.shape[:-3], 2 * self.rows, self.bins)
        parts = _down_columns(stacked, self.back_along_rows).split(self.rows, -2)
        return torch.cat(parts, -1) @ self.back_along_columns


def multiply(a: Tensor, b: Tensor) -> Tensor:
    (ar, ai), (br, bi) = a.split(1, -3), b.split(1, -3)
    return torch.cat([ar * br - ai * bi, ar * bi + ai * br], -3)


def conjugate_multiply(a: Tensor, b: Tensor) -> Tensor:
    """`conj(a) * b`."""
    (ar, ai), (br, bi) = a.split(1, -3), b.split(1, -3)
    return torch.cat([ar * br + ai * bi, ar * bi - ai * br], -3)


def energy(spectra: Tensor) -> Tensor:
    """Squared magnitude summed over channels: `(..., C, 2, H, W)` to `(..., 1, 1, H, W)`."""
    return (spectra * spectra).sum((-4, -3), keepdim=True)


def _down_columns(maps: Tensor, matrix: Tensor) -> Tensor:
    # With the constant on the right this is one large product, not one for each map.
    return (maps.transpose(-1, -2).contiguous() @ matrix).transpose(-1, -2)


def _basis(length: int, frequencies: int) -> tuple[Tensor, Tensor]:
    steps = torch.outer(torch.arange(length), torch.arange(frequencies)).double()
    angle = 2 * math.pi / length * steps
    return angle.cos(), angle.sin()
