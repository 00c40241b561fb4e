"""SAM 2's graphs: describe a crop, answer a box or a point, find the target, remember a mask."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.errors import InputError
from tracker_ros.networks.graph import Graph, as_state, blank_crop
from tracker_ros.networks.layers import as_rgb, blend
from tracker_ros.networks.sam2.encoder import encode
from tracker_ros.networks.sam2.recall import Recall
from tracker_ros.networks.vit import MEAN, SPREAD

PRETRAINED = "facebook/sam2.1-hiera-tiny"
CROP, STRIDE = 256, 16
TARGETS_ACROSS = 3.2
MAPS = "at4", "at8", "at16"
ANSWER = "masks", "qualities", "presence", *as_state("offered")


def load_sam(source: Path | str = PRETRAINED) -> Any:
    """The `transformers` model of a hub name or a folder, set up for our crop."""
    from transformers import Sam2VideoConfig, Sam2VideoModel

    try:
        config = _for_crop(Sam2VideoConfig.from_pretrained(source))
        loaded: Any = Sam2VideoModel.from_pretrained(
            source, config=config, attn_implementation="eager", output_loading_info=True
        )
    except Exception as error:  # Download, parsing and loading errors share no base class.
        raise InputError(f"cannot load SAM 2.1 from {source}: {error}") from None
    sam, report = loaded
    for fault in ("missing", "unexpected"):
        if names := sorted(report[f"{fault}_keys"]):
            raise InputError(f"{source} is not SAM 2.1: {fault} {', '.join(names):.300}")
    return sam.eval()


def _for_crop(config: Any) -> Any:
    config.image_size = config.prompt_encoder_config.image_size = CROP
    config.vision_config.backbone_feature_sizes = [[CROP // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [CROP // STRIDE] * 2
    return config


class Sam2(nn.Module):
    mean: Tensor
    spread: Tensor
    trunk_positions: Tensor
    decoder_positions: Tensor

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.sam: Any = sam
        self.crop, self.cells = sam.image_size, sam.image_size // STRIDE
        self.recall = Recall(sam, self.cells)
        for name, value in {
            "mean": 255 * torch.tensor(MEAN).view(3, 1, 1),
            "spread": 255 * torch.tensor(SPREAD).view(3, 1, 1),
            "trunk_positions": sam.vision_encoder.backbone._get_pos_embed((self.crop // 4,) * 2),
            "decoder_positions": sam.get_image_wide_positional_embeddings(),
        }.items():
            self.register_buffer(name, value.detach().contiguous(), persistent=False)

    def settings(self) -> dict[str, Any]:
        return {"crop": self.crop, "target": self.crop / TARGETS_ACROSS}

    def graphs(self) -> dict[str, Graph]:
        crop, corners, one = blank_crop(self.crop), torch.ones(2, 2), torch.ones(1)
        maps = dict(zip(MAPS, self.describe(crop), strict=True))
        masks, qualities, _, offered = self.prompt(corners, *maps.values())
        bank = {
            "memories": torch.zeros(self.recall.memories, self.cells**2, self.sam.mem_dim),
            "pointers": torch.zeros(self.recall.pointers, self.sam.hidden_dim),
        }
        update = {
            "mask": masks[0],
            "choice": qualities,
            "is_first": one,
            "push": one.clone(),
            "offered": offered,
        }
        return {
            "describe": Graph(self.describe, {"crop": crop}, as_state(*MAPS), exact=False),
            "prompt": Graph(self.prompt, {"corners": corners} | maps, ANSWER),
            "point": Graph(self.point, {"place": torch.ones(1, 2)} | maps, ANSWER[:3]),
            "locate": Graph(self.locate, {"remembered": one} | bank | maps, ANSWER, exact=False),
            "learn": Graph(
                self.learn, update | {"at16": maps["at16"]} | bank, as_state(*bank), exact=False
            ),
        }

    def describe(self, crop: Tensor) -> tuple[Tensor, ...]:
        return encode(self.sam, (as_rgb(crop) - self.mean) / self.spread, self.trunk_positions)

    def prompt(self, corners: Tensor, *maps: Tensor) -> tuple[Tensor, ...]:
        return self._answer(corners, self.sam.prompt_encoder.point_embed.weight[2:], *maps)

    def point(self, place: Tensor, *maps: Tensor) -> tuple[Tensor, ...]:
        return self._answer(place, self.sam.prompt_encoder.point_embed.weight[1:2], *maps)[:3]

    def locate(
        self, remembered: Tensor, memories: Tensor, pointers: Tensor, *maps: Tensor
    ) -> tuple[Tensor, ...]:
        at4, at8, at16 = maps
        tokens = self.recall(self.sam, at16.flatten(2)[0].T, memories, pointers, remembered)
        no_point = self.sam.prompt_encoder.not_a_point_embed.weight
        return self._decode(no_point, at4, at8, tokens.T.reshape(1, -1, self.cells, self.cells))

    def learn(
        self,
        mask: Tensor,
        choice: Tensor,
        is_first: Tensor,
        push: Tensor,
        offered: Tensor,
        at16: Tensor,
        memories: Tensor,
        pointers: Tensor,
    ) -> tuple[Tensor, ...]:
        """The bank with this mask in slot 1, whose last memory is pushed down or else replaced.

        A prompted mask is taken as certain, and takes slot 0 too.
        """
        config, encoder = self.sam.config, self.sam.memory_encoder
        logits = functional.interpolate(mask[None, None], scale_factor=4.0, mode="bilinear")
        chances = torch.sigmoid(logits * (1 + 999 * is_first))
        scaled = chances * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        fused = encoder.feature_projection(at16) + encoder.mask_downsampler(scaled)
        memory = encoder.projection(encoder.memory_fuser(fused)).flatten(2).transpose(1, 2)
        return tuple(
            torch.cat([blend(bank[:1], new, is_first), new, blend(bank[2:], bank[1:-1], push)])
            for bank, new in ((memories, memory), (pointers, choice[None] @ offered))
        )

    def _answer(
        self, pixels: Tensor, kinds: Tensor, at4: Tensor, at8: Tensor, at16: Tensor
    ) -> tuple[Tensor, ...]:
        """`kinds` say whether each pixel is a box's corner or lies on the object."""
        code = self.sam.prompt_encoder.shared_embedding.positional_embedding
        angles = 2 * torch.pi * (2 * (pixels + 0.5) / self.crop - 1) @ code
        points = torch.cat([angles.sin(), angles.cos()], 1) + kinds
        unconditioned = at16 + self.sam.no_memory_embedding.reshape(1, -1, 1, 1)
        return self._decode(points, at4, at8, unconditioned)

    def _decode(self, points: Tensor, at4: Tensor, at8: Tensor, at16: Tensor) -> tuple[Tensor, ...]:
        """Four masks, their predicted IoUs, the object score, and each mask's pointer."""
        decoder, prompts = self.sam.mask_decoder, self.sam.prompt_encoder
        asking = decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens
        tokens = torch.cat([*(x.weight for x in asking), points, prompts.not_a_point_embed.weight])
        image = at16 + prompts.no_mask_embed.weight.reshape(1, -1, 1, 1)
        tokens, image = decoder.transformer(tokens[None, None], image, self.decoder_positions, None)
        tokens, image = tokens[0, 0], image[0, 0].T.reshape(1, -1, self.cells, self.cells)
        image = decoder.activation(decoder.upscale_layer_norm(decoder.upscale_conv1(image) + at8))
        image = decoder.activation(decoder.upscale_conv2(image) + at4)
        heads = enumerate(decoder.output_hypernetworks_mlps, 2)
        kernels = torch.cat([head(tokens[index : index + 1]) for index, head in heads])
        return (
            (kernels @ image.flatten(2)[0]).reshape(-1, self.crop // 4, self.crop // 4),
            decoder.iou_prediction_head(tokens[1:2])[0],
            decoder.pred_obj_score_head(tokens[:1])[0],
            self.sam.object_pointer_proj(tokens[2:6]),
        )
