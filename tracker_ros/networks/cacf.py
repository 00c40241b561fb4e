"""The context-aware correlation filter (Mueller, Smith and Ghanem, 2017). Nothing is trained."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks import scale_filter
from tracker_ros.networks.colour_model import ColourModel
from tracker_ros.networks.fourier import RealDft
from tracker_ros.networks.graph import Graph, as_state, blank_crop
from tracker_ros.networks.hog import CELL, Hog, grey
from tracker_ros.networks.layers import blend, cell_centres, gaussian
from tracker_ros.networks.ridge import respond, ridge_terms

CROP = 160
TARGET = 40
CELLS = CROP // CELL
PATCH_OFFSETS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
"""The target, then the four context patches, in target widths and heights."""
RIDGE = 0.1
CONTEXT_WEIGHT = 0.25
LABEL_SIGMA = 3.2
WINDOW = 0.5
COLOUR_GAIN = 2.0


class Cacf(nn.Module):
    centres: Tensor
    offsets: Tensor
    opponents: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.hog, self.dft = Hog(12), RealDft(CELLS, CELLS)
        self.colour, self.scale = ColourModel(CELLS, CROP), scale_filter.ScaleFilter(CROP)
        opponents = torch.tensor([[0.15, 0.15, 0.15], [0.0, -1.0, 1.0], [1.0, -0.5, -0.5]])
        for name, value in {
            "centres": cell_centres(CELLS, CROP),
            "offsets": torch.tensor(PATCH_OFFSETS).float(),
            "opponents": COLOUR_GAIN * opponents[:, :, None, None],
        }.items():
            self.register_buffer(name, value, persistent=False)

    def settings(self) -> dict[str, Any]:
        return {"crop": CROP, "target": TARGET, "scale_step": scale_filter.STEP}

    def graphs(self) -> dict[str, Graph]:
        features, colours, _ = self.describe(blank_crop(CROP))
        view = {"features": features, "colours": colours, "box": torch.ones(1, 4)}
        numerator, denominator = self._terms(features, view["box"])
        state = {
            "numerator": numerator,
            "denominator": denominator,
            "histograms": self.colour.histograms(colours, view["box"]),
        }
        described = as_state("features", "colours", "grey")
        return {
            "describe": Graph(self.describe, {"crop": blank_crop(CROP)}, described),
            "locate": Graph(self.locate, view | state, ("response", "colour_response")),
            "learn": Graph(self.learn, view | state | {"rates": torch.ones(2)}, as_state(*state)),
            **self.scale.graphs(),
        }

    def describe(self, crop: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        brightness = grey(crop)
        colours = functional.avg_pool2d(crop.float().permute(0, 3, 1, 2), CELL) / 255
        gradients = self.hog(functional.pad(brightness, (2, 2, 2, 2), mode="replicate"))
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
        response = respond(self.dft, numerator / denominator, features)
        return response[0, 0], self.colour.respond(colours, histograms, box)

    def learn(
        self,
        features: Tensor,
        colours: Tensor,
        box: Tensor,
        numerator: Tensor,
        denominator: Tensor,
        histograms: Tensor,
        rates: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        new_numerator, new_denominator = self._terms(features, box)
        return (
            blend(numerator, new_numerator, rates[0]),
            blend(denominator, new_denominator, rates[0]),
            blend(histograms, self.colour.histograms(colours, box), rates[1]),
        )

    def _terms(self, features: Tensor, box: Tensor) -> tuple[Tensor, Tensor]:
        # Only a context patch's power counts, so moving its window is as good as cutting it out.
        size = box[:, 2:]
        windows = gaussian(self.centres, box[:, :2] + self.offsets * size, WINDOW * size)
        target, context = self.dft(windows * features).split([1, len(PATCH_OFFSETS) - 1])
        label = self.dft(gaussian(self.centres, box, torch.full((1, 2), LABEL_SIGMA)))
        regularisers = torch.tensor(RIDGE), torch.tensor(CONTEXT_WEIGHT)
        return ridge_terms(target, context.flatten(0, 1)[None], label, *regularisers)
