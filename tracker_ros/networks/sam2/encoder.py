"""SAM 2's image encoder, arranged so that no product is spent on a window's padding."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def encode(sam: Any, pixels: Tensor, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Normalised RGB to the maps at strides 4, 8 and 16 that the mask decoder takes."""
    trunk, laterals = sam.vision_encoder.backbone, sam.vision_encoder.neck.convs
    x, stages = trunk.patch_embed(pixels) + positions, []
    for index, block in enumerate(trunk.blocks):
        x = _block(block, x)
        if index in trunk.stage_ends:
            stages.append(x.permute(0, 3, 1, 2))
    at32, at16, at8, at4 = (conv(x) for conv, x in zip(laterals, stages[::-1], strict=True))
    at16 = at16 + functional.interpolate(at32, scale_factor=2.0)
    return sam.mask_decoder.conv_s0(at4), sam.mask_decoder.conv_s1(at8), at16


def _block(block: Any, x: Tensor) -> Tensor:
    normed = block.layer_norm1(x)
    if block.dim != block.dim_out:
        x = _pooled(block.proj(normed))
    x = x + _attention(block.attn, normed, block.window_size or int(normed.shape[1]))
    result: Tensor = x + block.mlp(block.layer_norm2(x))
    return result


def _attention(layer: Any, x: Tensor, window: int) -> Tensor:
    side, heads = int(x.shape[1]), layer.num_attention_heads
    margin = -side % window
    across = (side + margin) // window
    qkv = functional.linear(x, layer.qkv.weight)
    if margin:
        # Padding tokens are zeros, so their projection is the bias alone.
        qkv = functional.pad(qkv, (0, 0, 0, margin, 0, margin))
    query, key, value = (qkv + layer.qkv.bias).split(layer.dim_out, 3)
    shrink = 2 if layer.query_stride else 1
    query = _pooled(query) if layer.query_stride else query

    def windows(maps: Tensor, cells: int) -> Tensor:
        tiles = maps.reshape(across, cells, across, cells, heads, -1).permute(0, 2, 4, 1, 3, 5)
        return tiles.reshape(across * across, heads, cells * cells, -1)

    cells = window // shrink
    logits = windows(query * layer.scale, cells) @ windows(key, window).transpose(2, 3)
    mixed = logits.softmax(-1) @ windows(value, window)
    mixed = mixed.reshape(across, across, heads, cells, cells, -1).permute(0, 3, 1, 4, 2, 5)
    maps = mixed.reshape(1, across * cells, across * cells, -1)
    result: Tensor = layer.proj(maps[:, : side // shrink, : side // shrink] if margin else maps)
    return result


def _pooled(x: Tensor) -> Tensor:
    return torch.permute(functional.max_pool2d(x.permute(0, 3, 1, 2), 2), (0, 2, 3, 1))
