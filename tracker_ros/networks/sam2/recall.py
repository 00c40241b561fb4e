"""SAM 2's memory attention over a bank of fixed size, whose empty slots are masked."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

MASKED = -10000.0
"""An attention bias that still fits FP16."""


class Recall(nn.Module):
    """Slot 0 is the prompted frame's, and slot k that of the k-th newest memory."""

    query_positions: Tensor
    memory_positions: Tensor
    pointer_frequencies: Tensor
    pointer_phases: Tensor
    token_slots: Tensor
    cos: Tensor
    sin: Tensor

    def __init__(self, sam: Any, cells: int) -> None:
        super().__init__()
        self.memories, self.pointers = sam.num_maskmem, sam.config.max_object_pointers_in_encoder
        self.tokens, self.pieces = cells * cells, sam.hidden_dim // sam.mem_dim
        grid = (1, 1, cells, cells), "cpu", torch.float32
        in_image = sam.vision_encoder.neck.position_encoding(*grid).flatten(2)[0].T
        in_memory = sam.memory_encoder.position_encoding(*grid).flatten(2)[0].T
        in_time = sam.memory_temporal_positional_encoding.detach()[:, 0].roll(1, 0)
        half = torch.arange(sam.hidden_dim // 2)
        frequencies = 10000 ** (-2 * (half // 2) / len(half)) / (self.pointers - 1)
        attention = sam.memory_attention
        cos, sin = (x[0, :, ::2] for x in attention.rotary_emb(in_image, attention.position_ids))
        still = torch.zeros(self.pointers * self.pieces, cos.shape[1])
        for name, value in {
            "query_positions": 0.1 * in_image,
            "memory_positions": (in_memory + in_time).flatten(0, 1),
            "pointer_frequencies": frequencies.repeat(2),
            "pointer_phases": torch.tensor([0, torch.pi / 2]).repeat_interleave(len(half)),
            "token_slots": torch.cat(
                [
                    torch.arange(self.memories).repeat_interleave(self.tokens),
                    torch.arange(self.pointers).repeat_interleave(self.pieces),
                ]
            ),
            # Pointers have no place in the image, so they are not rotated.
            "cos": torch.cat([cos.repeat(self.memories, 1), still + 1]),
            "sin": torch.cat([sin.repeat(self.memories, 1), still]),
        }.items():
            self.register_buffer(name, value.float().contiguous(), persistent=False)

    def forward(
        self, sam: Any, features: Tensor, memories: Tensor, pointers: Tensor, remembered: Tensor
    ) -> Tensor:
        """`features` are `(cells, D)` tokens; `remembered` counts all memories since the prompt."""
        ages = torch.cat([remembered, torch.arange(1.0, self.pointers)])[:, None]
        code = torch.sin(ages * self.pointer_frequencies + self.pointer_phases)
        in_time = sam.temporal_positional_encoding_projection_layer(code).repeat(1, self.pieces)
        values = torch.cat([x.reshape(-1, sam.mem_dim) for x in (memories, pointers)])
        keys = values + torch.cat([self.memory_positions, in_time.reshape(-1, sam.mem_dim)])
        bias = MASKED * (self.token_slots + 1 - remembered).clamp(0, 1)

        x = features + self.query_positions
        for layer in sam.memory_attention.layers:
            own, cross, normed = layer.self_attn, layer.cross_attn_image, layer.layer_norm1(x)
            x = x + own.o_proj(self._logits(own, normed, normed).softmax(1) @ own.v_proj(normed))
            weights = (self._logits(cross, layer.layer_norm2(x), keys) + bias).softmax(1)
            # The weights sum to 1, so the narrow memories can be mixed before they are projected.
            x = x + cross.o_proj(cross.v_proj(weights @ values))
            x = x + layer.linear2(layer.activation(layer.linear1(layer.layer_norm3(x))))
        result: Tensor = sam.memory_attention.layer_norm(x)
        return result

    def _logits(self, layer: Any, queries: Tensor, keys: Tensor) -> Tensor:
        rotated = self._rotated(layer.q_proj, queries) * float(layer.scaling)
        return rotated @ self._rotated(layer.k_proj, keys).T

    def _rotated(self, projection: nn.Linear, x: Tensor) -> Tensor:
        """Rotary position code. Queries and keys both come out as even channels, then odd ones."""
        even, odd = (
            nn.functional.linear(x, projection.weight[first::2], projection.bias[first::2])
            for first in (0, 1)
        )
        cos, sin = self.cos[: int(x.shape[0])], self.sin[: int(x.shape[0])]
        return torch.cat([even * cos - odd * sin, odd * cos + even * sin], 1)
