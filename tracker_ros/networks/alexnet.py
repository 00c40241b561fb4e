"""SiamFC's AlexNet: five convolutions without padding, at stride 8.

Parameter names follow `siamfc_alexnet_e50.pth`, so that it loads as it is.
"""

from __future__ import annotations

from torch import Tensor, nn

from tracker_ros.networks.layers import as_rgb


class AlexNet(nn.Module):
    """BGR bytes `(N, H, W, 3)` to 256 channels: 6 cells for 127 pixels, 22 for 255."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = _block(nn.Conv2d(3, 96, 11, 2)).append(nn.MaxPool2d(3, 2))
        self.conv2 = _block(nn.Conv2d(96, 256, 5, groups=2)).append(nn.MaxPool2d(3, 2))
        self.conv3 = _block(nn.Conv2d(256, 384, 3))
        self.conv4 = _block(nn.Conv2d(384, 384, 3, groups=2))
        self.conv5 = nn.Sequential(nn.Conv2d(384, 256, 3, groups=2))

    def forward(self, images: Tensor) -> Tensor:
        maps = as_rgb(images)
        for layer in self.children():
            maps = layer(maps)
        return maps


def _block(conv: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels, 1e-6, 0.05), nn.ReLU())
