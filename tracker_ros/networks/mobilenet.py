"""MobileNetV3-Large (Howard et al., 2019) down to stride 16, with frozen batch statistics.

Parameter names follow the `timm` checkpoint, so that it loads as it is. `timm` itself is not used:
it needs torchvision, and its separate normalisation layers slow training on a CPU.
"""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks.pretrained import download_weights

PRETRAINED = "timm/mobilenetv3_large_100.ra_in1k"
CHANNELS = (16, 24, 40, 112)
"""Of the maps at strides 2, 4, 8 and 16."""

FROZEN = "conv_stem.", "bn1.", "blocks.0.", "blocks.1.", "blocks.2.", "blocks.3.0."

# For each block: kernel, stride, expanded channels, output channels, squeezed channels.
STAGES = (
    ((3, 2, 64, 24, 0), (3, 1, 72, 24, 0)),
    ((5, 2, 72, 40, 24), (5, 1, 120, 40, 32), (5, 1, 120, 40, 32)),
    ((3, 2, 240, 80, 0), (3, 1, 200, 80, 0), (3, 1, 184, 80, 0), (3, 1, 184, 80, 0)),
    ((3, 1, 480, 112, 120), (3, 1, 672, 112, 168)),
)


class FrozenNorm(nn.Module):
    """Batch normalisation with fixed statistics, applied to a convolution's weights."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("running_mean", torch.zeros(channels))
        self.register_buffer("running_var", torch.ones(channels))

    def forward(self, conv: nn.Conv2d, x: Tensor, factors: Tensor | None = None) -> Tensor:
        """`factors` scale the channels of `x`, at no cost once the graph's constants are folded."""
        gain = self.weight / torch.sqrt(self.running_var + 1e-5)
        weight, bias = conv.weight * gain.view(-1, 1, 1, 1), self.bias - self.running_mean * gain
        weight = weight if factors is None else weight * factors
        return functional.conv2d(x, weight, bias, conv.stride, conv.padding, groups=conv.groups)


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce = nn.Conv2d(channels, squeezed, 1)
        self.conv_expand = nn.Conv2d(squeezed, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gates(x)

    def gates(self, x: Tensor) -> Tensor:
        return functional.hardsigmoid(self.conv_expand(self.conv_reduce(self._summary(x)).relu()))

    def _summary(self, x: Tensor) -> Tensor:
        return functional.adaptive_avg_pool2d(x, 1)


class SteadyExcite(SqueezeExcite):
    """Gates by the training data's mean, so that no cell depends on what else is in the image."""

    running_mean: Tensor

    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__(channels, squeezed)
        self.register_buffer("running_mean", torch.zeros(channels))

    def _summary(self, x: Tensor) -> Tensor:
        if self.training:
            self.running_mean.lerp_(x.detach().mean((0, 2, 3)).float(), 0.05)
        return self.running_mean.view(1, -1, 1, 1).clone()


class FirstBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_dw, self.bn1 = _conv(16, 16, 3, groups=16), FrozenNorm(16)
        self.conv_pw, self.bn2 = _conv(16, 16), FrozenNorm(16)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.bn2(self.conv_pw, self.bn1(self.conv_dw, x).relu())


class InvertedResidual(nn.Module):
    def __init__(
        self,
        inputs: int,
        shape: tuple[int, ...],
        activation: Callable[[Tensor], Tensor],
        excite: type[SqueezeExcite],
    ) -> None:
        super().__init__()
        kernel, stride, wide, outputs, squeezed = shape
        self.conv_pw, self.bn1 = _conv(inputs, wide), FrozenNorm(wide)
        self.conv_dw, self.bn2 = _conv(wide, wide, kernel, stride, wide), FrozenNorm(wide)
        self.se = excite(wide, squeezed) if squeezed else nn.Identity()
        self.conv_pwl, self.bn3 = _conv(wide, outputs), FrozenNorm(outputs)
        self.activation = activation
        self.has_skip = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation(self.bn1(self.conv_pw, x))
        y = self.activation(self.bn2(self.conv_dw, y))
        if isinstance(self.se, SteadyExcite):
            y = self.bn3(self.conv_pwl, y, self.se.gates(y))
        else:
            y = self.bn3(self.conv_pwl, self.se(y))
        return x + y if self.has_skip else y


class MobileNet(nn.Module):
    """BGR bytes `(N, H, W, 3)` to maps at strides 2, 4, 8 and, with all four stages, 16."""

    mean: Tensor
    spread: Tensor

    def __init__(self, excite: type[SqueezeExcite] = SqueezeExcite, stages: int = 4) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = _conv(3, 16, 3, 2), FrozenNorm(16)
        self.blocks = nn.ModuleList([nn.Sequential(FirstBlock())])
        channels = 16
        for index, shapes in enumerate(STAGES[:stages]):
            stage = nn.Sequential()
            for shape in shapes:
                activation = functional.relu if index < 2 else functional.hardswish
                stage.append(InvertedResidual(channels, shape, activation, excite))
                channels = shape[3]
            self.blocks.append(stage)
        # The early layers generalise best as they are, and their backward pass is the slowest.
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(not name.startswith(FROZEN))
        for name, bgr in (("mean", (0.406, 0.456, 0.485)), ("spread", (0.225, 0.224, 0.229))):
            self.register_buffer(name, 255 * torch.tensor(bgr).view(3, 1, 1), persistent=False)

    def load_pretrained(self) -> str:
        weights = download_weights(PRETRAINED)
        weights["conv_stem.weight"] = weights["conv_stem.weight"].flip(1)  # RGB to BGR
        own = self.state_dict()
        weights |= {name: own[name] for name in own if name.endswith(".se.running_mean")}
        self.load_state_dict({name: weights[name] for name in own})
        return PRETRAINED

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        # TensorRT cannot transpose bytes, so the cast comes first.
        x = images.float().permute(0, 3, 1, 2) - self.mean
        at2 = self.blocks[0](functional.hardswish(self.bn1(self.conv_stem, x, 1 / self.spread)))
        at4 = self.blocks[1](at2)
        at8 = self.blocks[2](at4)
        if len(self.blocks) == 3:
            return at2, at4, at8
        return at2, at4, at8, self.blocks[4](self.blocks[3](at8))


def _conv(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1
) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
