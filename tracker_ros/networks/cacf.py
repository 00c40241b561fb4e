"""The context-aware correlation filter (Mueller, Smith and Ghanem, 2017). Nothing is trained."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks import scale_filter
from tracker_ros.networks.colour_model import ColourModel
from tracker_ros.networks.fourier import RealDft
from tracker_ros.networks.graph import Graph, as_state
from tracker_ros.networks.hog import CELL, Hog
from tracker_ros.networks.layers import blend, cell_centres, gaussian
from tracker_ros.networks.ridge import respond, ridge_terms

CROP = 160
TARGET = 40
CELLS = CROP // CELL
RIDGE = 0.1
CONTEXT_WEIGHT = 1.0
"""Of all four context patches together."""
LABEL_SIGMA = 3.2
WINDOW = 0.5
COLOUR_GAIN = 2.0
MEMORIES = "numerator", "denominator", "histograms", "scale_numerator", "scale_denominator"


class Cacf(nn.Module):
    centres: Tensor
    opponents: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.hog, self.dft = Hog(12, step=2), RealDft(CELLS, CELLS)
        self.colour, self.scale = ColourModel(CELLS, CROP), scale_filter.ScaleFilter(CROP)
        opponents = torch.tensor([[0.15, 0.15, 0.15], [0.0, -1.0, 1.0], [1.0, -0.5, -0.5]])
        for name, value in {
            "centres": cell_centres(CELLS, CROP),
            "opponents": COLOUR_GAIN * opponents[:, :, None, None],
        }.items():
            self.register_buffer(name, value, persistent=False)

    def settings(self) -> dict[str, Any]:
        return {"crop": CROP, "target": TARGET, "scale_step": scale_filter.STEP}

    def graphs(self) -> dict[str, Graph]:
        crop = {
            "grey_crop": torch.zeros(CROP, CROP, dtype=torch.uint8),
            "colour_crop": torch.zeros(CELLS, CELLS, 3, dtype=torch.uint8),
        }
        features, colours, brightness = self.describe(*crop.values())
        box, level, side = torch.ones(1, 4), torch.ones(1), torch.ones(2)
        view = {"features": features, "colours": colours, "box": box}
        update = view | {"side": side, "sizes": self.scale.spectra(brightness, box), "level": level}
        state = dict(zip(MEMORIES, self._estimates(*update.values()), strict=True))
        placing, sizing = (
            {name: state[name] for name in names} for names in (MEMORIES[:3], MEMORIES[3:])
        )
        described = as_state("features", "colours", "grey")
        return {
            "describe": Graph(self.describe, crop, described),
            "locate": Graph(self.locate, view | placing, ("response", "colour_response")),
            "measure_scale": Graph(
                self.scale.measure,
                {"grey": brightness, "box": box} | sizing,
                ("scale_response", *as_state("sizes")),
            ),
            "learn": Graph(self.learn, {"rates": torch.ones(3)} | update | state, as_state(*state)),
        }

    def describe(self, grey_crop: Tensor, colour_crop: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        brightness = grey_crop.float().reshape(1, 1, CROP, CROP) * (1 / 255)
        colours = colour_crop.float().permute(2, 0, 1)[None] * (1 / 255)
        gradients = self.hog(functional.pad(brightness, (3, 3, 3, 3), mode="replicate"))
        features = torch.cat([gradients, functional.conv2d(colours, self.opponents)], 1)
        return features - features.mean((2, 3), keepdim=True), colours, brightness

    def locate(
        self,
        features: Tensor,
        colours: Tensor,
        box: Tensor,
        numerator: Tensor,
        denominator: Tensor,
        histograms: Tensor,
    ) -> tuple[Tensor, Tensor]:
        response = respond(self.dft, numerator, features, denominator)
        return response[0, 0], self.colour.respond(colours, histograms, box)

    def learn(self, rates: Tensor, *tensors: Tensor) -> tuple[Tensor, ...]:
        """`rates` are the filter's, the colour model's and the scale filter's."""
        estimates, memories = self._estimates(*tensors[: -len(MEMORIES)]), tensors[-len(MEMORIES) :]
        parts = zip(memories, estimates, (0, 0, 1, 2, 2), strict=True)
        return tuple(blend(old, new, rates[part]) for old, new, part in parts)

    def _estimates(
        self,
        features: Tensor,
        colours: Tensor,
        box: Tensor,
        side: Tensor,
        sizes: Tensor,
        level: Tensor,
    ) -> tuple[Tensor, ...]:
        """`side` says which context patch to learn, in target widths and heights."""
        # Only a context patch's power counts, so moving its window is as good as cutting it out.
        centre, size = box[:, :2], box[:, 2:]
        windows = gaussian(self.centres, torch.cat([centre, centre + side * size]), WINDOW * size)
        target, context = self.dft(windows * features).split(1)
        label = self.dft(gaussian(self.centres, box, torch.full((1, 2), LABEL_SIGMA)))
        return (
            *ridge_terms(target, context, label, torch.tensor(RIDGE), torch.tensor(CONTEXT_WEIGHT)),
            self.colour.histograms(colours, box),
            *self.scale.terms(sizes, level),
        )
