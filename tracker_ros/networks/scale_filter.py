"""A one-dimensional correlation filter over sizes, after DSST (Danelljan et al., 2014)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tracker_ros.networks.fourier import RealDft, conjugate_multiply, energy
from tracker_ros.networks.graph import Graph, as_state
from tracker_ros.networks.hog import CELL, Hog
from tracker_ros.networks.layers import blend, sample
from tracker_ros.networks.ridge import respond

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
    label: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side, self.hog, self.dft = side, Hog(8), RealDft(1, SCALES)
        levels = torch.arange(SCALES) - SCALES // 2
        steps = (torch.arange(PIXELS) - (PIXELS - 1) / 2) / (CELLS * CELL)
        for name, value in {
            "offsets": torch.outer(STEP**levels, steps),
            "slots": torch.eye(2).repeat(1, PIXELS),
            "window": torch.hann_window(SCALES + 2, periodic=False)[1:-1],
            "label": self.dft(torch.exp(-0.5 * (levels / SIGMA) ** 2).view(1, 1, 1, -1)),
        }.items():
            self.register_buffer(name, value, persistent=False)

    def graphs(self) -> dict[str, Graph]:
        view = {"grey": torch.zeros(1, 1, self.side, self.side), "box": torch.ones(1, 4)}
        numerator, denominator = self._terms(*view.values())
        state = {"scale_numerator": numerator, "scale_denominator": denominator}
        return {
            "measure_scale": Graph(self.measure, view | state, ("scale_response",)),
            "learn_scale": Graph(
                self.learn, view | state | {"rate": torch.ones(1)}, as_state(*state)
            ),
        }

    def measure(
        self, grey: Tensor, box: Tensor, numerator: Tensor, denominator: Tensor
    ) -> tuple[Tensor]:
        return (respond(self.dft, numerator / denominator, self._pyramid(grey, box)).flatten(),)

    def learn(
        self, grey: Tensor, box: Tensor, numerator: Tensor, denominator: Tensor, rate: Tensor
    ) -> tuple[Tensor, Tensor]:
        new_numerator, new_denominator = self._terms(grey, box)
        return blend(numerator, new_numerator, rate), blend(denominator, new_denominator, rate)

    def _terms(self, grey: Tensor, box: Tensor) -> tuple[Tensor, Tensor]:
        spectra = self.dft(self._pyramid(grey, box))
        return conjugate_multiply(spectra, self.label), energy(spectra) + RIDGE

    def _pyramid(self, grey: Tensor, box: Tensor) -> Tensor:
        box = box[0] * (2 / self.side)
        xs, ys = (box[axis] - 1 + box[axis + 2] * self.offsets for axis in (0, 1))
        # Rows of interleaved x and y: broadcasting over a last axis of 2 is many times slower.
        xs = torch.stack([xs, xs], -1).reshape(SCALES, 1, -1)
        grid = (xs * self.slots[0] + ys[:, :, None] * self.slots[1]).reshape(1, -1, PIXELS, 2)
        features = self.hog(sample(grey, grid).reshape(SCALES, 1, PIXELS, PIXELS))
        return features.reshape(SCALES, -1).T.reshape(1, -1, 1, SCALES) * self.window
