"""A unit vector for every 8x8 cell of an image: the network of `siamfc` and the re-detector."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks.layers import Residual, doubled, normed_conv, unit
from tracker_ros.networks.mobilenet import CHANNELS, MobileNet, SteadyExcite

WIDTH = 96
CELL_CHANNELS = 48


class CellEmbedding(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        at2, at4, at8, at16 = CHANNELS
        # A target must look the same in a large crop as in a tight one.
        self.backbone = MobileNet(SteadyExcite)
        self.from8 = normed_conv(at2 + at4 + at8, WIDTH)
        self.from16 = normed_conv(at16, WIDTH)
        self.body = Residual(WIDTH)
        self.out = normed_conv(WIDTH, CELL_CHANNELS)

    def embed(self, crops: Tensor) -> Tensor:
        at2, at4, at8, at16 = self.backbone(crops)
        shallow = torch.cat([functional.avg_pool2d(at2, 4), functional.avg_pool2d(at4, 2), at8], 1)
        merged = self.from8(shallow).relu() + doubled(self.from16(at16))
        return unit(self.out(self.body(merged)).float())
