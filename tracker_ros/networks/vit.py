"""CTTrack's encoder: a plain ViT in which the templates never read the search region.

Parameter names follow the authors' checkpoints, which in turn follow `timm`'s.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks.layers import as_rgb
from tracker_ros.networks.pretrained import download_weights

PRETRAINED = "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"
PATCH = 16
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.heads, self.head_width = heads, width // heads

    def forward(self, x: Tensor, context: Tensor | None) -> tuple[Tensor, Tensor]:
        """Attends to `x` and to `context`, and gives the keys and values of `x` as a context."""
        batch, tokens, width = map(int, x.shape)
        qkv = self.qkv(x).reshape(batch, tokens, 3, self.heads, self.head_width)
        query, own = qkv.permute(2, 0, 3, 1, 4).split([1, 2])
        keys, values = (own if context is None else torch.cat([context, own], 3)).unbind(0)
        weights = ((query[0] * self.head_width**-0.5) @ keys.transpose(2, 3)).softmax(-1)
        return self.proj((weights @ values).transpose(1, 2).reshape(batch, tokens, width)), own


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm1, self.attn = nn.LayerNorm(width, 1e-6), Attention(width, heads)
        self.norm2 = nn.LayerNorm(width, 1e-6)
        self.mlp = nn.ModuleDict(
            {"fc1": nn.Linear(width, 4 * width), "fc2": nn.Linear(4 * width, width)}
        )

    def forward(self, x: Tensor, context: Tensor | None = None) -> tuple[Tensor, Tensor]:
        attended, own = self.attn(self.norm1(x), context)
        x = x + attended
        return x + self.mlp["fc2"](functional.gelu(self.mlp["fc1"](self.norm2(x)))), own


class Encoder(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, width: int, depth: int, heads: int, template: int, search: int) -> None:
        super().__init__()
        self.template_cells, self.search_cells = template // PATCH, search // PATCH
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        # The first row of the template's table is the class token's.
        self.template_pos_embed = nn.Parameter(
            functional.pad(sine_positions(self.template_cells, width), (0, 0, 1, 0))
        )
        self.search_pos_embed = nn.Parameter(sine_positions(self.search_cells, width))
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv2d(3, width, PATCH, PATCH)})
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(depth))
        self.norm = nn.LayerNorm(width, 1e-6)
        for name, rgb in (("mean", MEAN), ("spread", SPREAD)):
            self.register_buffer(name, 255 * torch.tensor(rgb).view(3, 1, 1), persistent=False)

    def normalised(self, images: Tensor) -> Tensor:
        return (as_rgb(images) - self.mean) / self.spread

    def encode_templates(self, templates: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Pairs of crops `(2N, T, T, 3)` to tokens `(N, 2 cells, D)` and each block's context."""
        x = self._patches(templates) + self.template_pos_embed[:, 1:]
        x, contexts = x.reshape(-1, 2 * self.template_cells**2, int(x.shape[-1])), []
        for block in self.blocks:
            x, context = block(x)
            contexts.append(context)
        return self.norm(x), contexts

    def encode_search(self, crops: Tensor, contexts: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The class token `(N, D)` and the search region's map `(N, D, H, W)`."""
        summary = (self.cls_token + self.template_pos_embed[:, :1]).repeat(len(crops), 1, 1)
        x = torch.cat([summary, self._patches(crops) + self.search_pos_embed], 1)
        for block, context in zip(self.blocks, contexts, strict=True):
            x, _ = block(x, context)
        x, cells = self.norm(x), self.search_cells
        return x[:, 0], x[:, 1:].reshape(len(crops), cells, cells, -1).permute(0, 3, 1, 2)

    def load_pretrained(self) -> str:
        weights = download_weights(PRETRAINED)
        # Those weights expect pixels in -1..1.
        kernel = weights["patch_embed.proj.weight"]
        weights["patch_embed.proj.bias"] += (kernel * (self.mean / 127.5 - 1)).sum((1, 2, 3))
        kernel *= self.spread / 127.5
        summary, table = weights["pos_embed"][:, :1], weights["pos_embed"][:, 1:]
        table = table.transpose(1, 2).unflatten(2, (14, 14))
        template, weights["search_pos_embed"] = (
            functional.interpolate(table, cells, mode="bicubic").flatten(2).transpose(1, 2)
            for cells in (self.template_cells, self.search_cells)
        )
        # A constant offset lets the search region tell the templates' tokens from its own.
        template = template + table.std() * torch.randn(template.shape[-1]) / 2
        weights["template_pos_embed"] = torch.cat([summary, template], 1)
        # The last norm belongs to a later block than the last one kept.
        weights |= self.norm.state_dict(prefix="norm.")
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
        return PRETRAINED

    def _patches(self, images: Tensor) -> Tensor:
        patches: Tensor = self.patch_embed["proj"](self.normalised(images))
        return patches.flatten(2).transpose(1, 2)


def sine_positions(cells: int, width: int) -> Tensor:
    """`(1, cells * cells, width)`: sine and cosine of the column, then of the row."""
    frequencies = 10000 ** (-torch.arange(width // 4) / (width // 4))
    angles = torch.arange(cells)[:, None] * frequencies
    along = torch.cat([angles.sin(), angles.cos()], 1)
    return torch.cat([along.repeat(cells, 1), along.repeat_interleave(cells, 0)], 1)[None]
