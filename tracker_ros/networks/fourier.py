"""The DFT of real signals as matrix products, which TensorRT compiles and its DFT operator is not.

A spectrum is a real tensor `(..., 2, rows // 2 + 1, columns)`: real and imaginary parts. The other
rows would only mirror these.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn


class ColumnDft(nn.Module):
    """The unnormalised 1-D transform of every column, and its inverse."""

    there: Tensor
    back: Tensor

    def __init__(self, rows: int) -> None:
        super().__init__()
        for name, matrix in zip(("there", "back"), _halving(rows), strict=True):
            self.register_buffer(name, matrix.flatten(0, 1).float(), persistent=False)

    def forward(self, signals: Tensor) -> Tensor:
        return (self.there @ signals).reshape(2, -1, signals.shape[1])

    def inverse(self, spectrum: Tensor) -> Tensor:
        return self.back.T @ spectrum.reshape(-1, spectrum.shape[2])


class RealDft(nn.Module):
    """The unnormalised 2-D transform of `rows` x `columns` maps, and its inverse."""

    down: Tensor
    across: Tensor
    back_down: Tensor
    back_across: Tensor

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.bins, self.columns = rows // 2 + 1, columns
        # With the two parts of each frequency in neighbouring rows, no map needs transposing.
        down, back_down = (matrix.transpose(0, 1).flatten(0, 1) for matrix in _halving(rows))
        cos, sin = _basis(columns, columns)
        across = torch.stack([torch.cat([cos, sin]), torch.cat([-sin, cos])])
        for name, matrix in {
            "down": down,
            "across": across,
            "back_down": back_down.T,
            "back_across": across.mT / columns,
        }.items():
            self.register_buffer(name, matrix.float().contiguous(), persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        parts = (self.down @ maps).reshape(-1, 2 * self.columns) @ self.across
        parts = parts.reshape(2, -1, self.bins * self.columns).transpose(0, 1)
        return parts.reshape(*maps.shape[:-2], 2, self.bins, self.columns)

    def inverse(self, spectrum: Tensor) -> Tensor:
        real, imaginary = (spectrum @ self.back_across).split(1, -3)
        return self.back_down @ (real + imaginary).reshape(*spectrum.shape[:-3], -1, self.columns)


def multiply(a: Tensor, b: Tensor) -> Tensor:
    (ar, ai), (br, bi) = a.split(1, -3), b.split(1, -3)
    return ar * b + ai * torch.cat([-bi, br], -3)


def conjugate_multiply(a: Tensor, b: Tensor) -> Tensor:
    """`conj(a) * b`."""
    (ar, ai), (br, bi) = a.split(1, -3), b.split(1, -3)
    return ar * b + ai * torch.cat([bi, -br], -3)


def summed_products(a: Tensor, b: Tensor) -> Tensor:
    """`a * b` summed over channels: `(N, C, 2, H, W)` to `(N, 1, 2, H, W)`."""
    pairs = _summed((a.flatten(3)[:, :, :, None] * b.flatten(3)[:, :, None]).flatten(2))
    signs = pairs.new_tensor([[1, 0, 0, -1], [0, 1, 1, 0]])
    return (signs @ pairs.reshape(pairs.shape[0], 4, -1)).reshape(-1, 1, *b.shape[2:])


def energy(spectra: Tensor) -> Tensor:
    """Squared magnitude summed over channels: `(..., C, 2, H, W)` to `(..., 1, 1, H, W)`."""
    *batch, _, _, rows, columns = spectra.shape
    squares = (spectra * spectra).reshape(*batch, -1, rows * columns)
    return _summed(squares).reshape(*batch, 1, 1, rows, columns)


def _summed(rows: Tensor) -> Tensor:
    # On ONNX Runtime this product is several times faster than a reduction.
    return rows.new_ones(1, rows.shape[-2]) @ rows


def _halving(length: int) -> tuple[Tensor, Tensor]:
    """`(2, bins, length)` twice: the transform of a real signal, and its inverse's transpose."""
    bins = length // 2 + 1
    cos, sin = _basis(bins, length)
    there = torch.stack([cos, -sin])
    # Every stored frequency also stands for its mirror image, unless it is its own.
    mirrored = 2 - (2 * torch.arange(bins) % length == 0).double()
    return there, there * mirrored[:, None] / length


def _basis(frequencies: int, length: int) -> tuple[Tensor, Tensor]:
    steps = torch.outer(torch.arange(frequencies), torch.arange(length)).double()
    angle = 2 * math.pi / length * steps
    return angle.cos(), angle.sin()
