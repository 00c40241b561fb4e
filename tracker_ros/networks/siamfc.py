"""SiamFC: one embedding for exemplar and search crops, and their cross-correlation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks.alexnet import AlexNet
from tracker_ros.networks.cells import CellEmbedding
from tracker_ros.networks.graph import Graph, as_state, blank_crop
from tracker_ros.networks.layers import sample

STRIDE = 8
SCALES = 3


class Siamfc(nn.Module, ABC):
    crop: int
    target: float
    """The size of a square target in a crop."""
    exemplar_cells: int
    scale: float
    """Brings a correlation to about 1 for a perfect match."""

    @abstractmethod
    def embed(self, crops: Tensor) -> Tensor: ...

    def exemplar(self, maps: Tensor, centres: Tensor) -> Tensor:
        """The cells round each centre. For AlexNet they equal the 127-pixel crop's embedding."""
        steps = torch.arange(self.exemplar_cells, device=maps.device) - self.exemplar_cells / 2
        offsets = torch.stack(torch.meshgrid(steps + 0.5, steps + 0.5, indexing="xy"), -1)
        cells = (centres[:, None, None] - self.crop / 2) / STRIDE + offsets
        return sample(maps, cells * (2 / int(maps.shape[-1])))

    def correlate(self, maps: Tensor, exemplars: Tensor) -> Tensor:
        """`(maps, exemplars, H, W)`."""
        return self.scale * functional.conv2d(maps, exemplars)

    def settings(self) -> dict[str, Any]:
        return {"crop": self.crop, "target": self.target, "stride": STRIDE, "scales": SCALES}

    def graphs(self) -> dict[str, Graph]:
        pyramid = blank_crop(self.crop).repeat(SCALES, 1, 1, 1)
        (maps,) = self.describe(pyramid)
        (exemplar,) = self.learn(maps)
        return {
            "describe": Graph(self.describe, {"crop": pyramid}, as_state("maps"), exact=False),
            "learn": Graph(self.learn, {"maps": maps}, as_state("exemplar")),
            "locate": Graph(self.locate, {"maps": maps, "exemplar": exemplar}, ("responses",)),
        }

    def describe(self, pyramid: Tensor) -> tuple[Tensor]:
        return (self.embed(pyramid),)

    def learn(self, maps: Tensor) -> tuple[Tensor]:
        margin = (int(maps.shape[-1]) - self.exemplar_cells) // 2
        return (maps[SCALES // 2 : SCALES // 2 + 1, :, margin:-margin, margin:-margin],)

    def locate(self, maps: Tensor, exemplar: Tensor) -> tuple[Tensor]:
        return (self.correlate(maps, exemplar)[:, 0],)


class MobileSiamfc(CellEmbedding, Siamfc):
    """The shipped network. Its cells have unit length, so a response is a mean cosine."""

    crop, target, exemplar_cells = 176, 48.0, 8
    scale = 1 / exemplar_cells**2


class AlexSiamfc(Siamfc):
    """The paper's network, with the paper's tracking settings."""

    crop, target, exemplar_cells = 255, 63.5, 6
    scale = 1e-4

    def __init__(self) -> None:
        super().__init__()
        self.backbone = AlexNet()

    def embed(self, crops: Tensor) -> Tensor:
        return self.backbone(crops).float()

    def settings(self) -> dict[str, Any]:
        return super().settings() | {
            "padding": "mean",
            "scale_step": 1.0375,
            "scale_penalty": 0.9745,
            "scale_rate": 0.59,
            "window_influence": 0.176,
        }
