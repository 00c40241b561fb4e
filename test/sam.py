"""SAM 2 for tests: a tiny random model, and closed loops through ours and the stock code."""

import cv2
import numpy as np
import torch

from tracker_ros import Box
from tracker_ros.networks.vit import MEAN, SPREAD
from tracker_ros.trackers.segmenter import Segmenter


def save_tiny_checkpoint(folder):
    from transformers import Sam2VideoConfig, Sam2VideoModel

    torch.manual_seed(0)
    trunk = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": 8,
        "embed_dim_per_stage": [8, 16, 32, 64],
        "blocks_per_stage": [1, 1, 3, 1],
        "global_attention_blocks": [4],
    }
    config = Sam2VideoConfig(
        vision_config={"backbone_config": trunk, "backbone_channel_list": [64, 32, 16, 8]},
        mask_decoder_config={"mlp_dim": 32},
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=32,
        memory_fuser_num_layers=1,
        memory_fuser_intermediate_dim=32,
    )
    sam = Sam2VideoModel(config)
    with torch.no_grad():
        # The stock start is so near zero that a wrong position code would change nothing.
        for name, weight in sam.named_parameters():
            if "norm" not in name:
                weight.normal_(0, weight[0].numel() ** -0.5 if name.endswith(".weight") else 0.3)
        sam.mask_decoder.pred_obj_score_head.proj_out.bias.fill_(10)
    sam.save_pretrained(folder)


def stock_logits(sam, crops, pixels, labels=(2, 3)):
    from transformers import Sam2VideoInferenceSession

    session = Sam2VideoInferenceSession(dtype=torch.float32)
    prompt = {
        "point_coords": torch.tensor([[pixels]], dtype=torch.float32),
        "point_labels": torch.tensor([[labels]]),
    }
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    for crop in crops:
        rgb = (cv2.cvtColor(crop, cv2.COLOR_BGR2RGB) / 255 - MEAN) / SPREAD
        image = torch.tensor(rgb, dtype=torch.float32).permute(2, 0, 1)
        yield sam(inference_session=session, frame=image).pred_masks[0, 0].numpy()


def our_logits(runtime, crops, box):
    """Chooses among the masks as the stock model does."""
    segmenter, bank = Segmenter(runtime), runtime.new_state()
    for index, crop in enumerate(crops):
        runtime.run("describe", crop=crop[None])
        masks = segmenter.segment(bank, index) if index else segmenter.prompt(Box(*box))
        choice = 1 + int(np.argmax(masks.qualities[1:]))
        is_stable = (masks.logits[0] > 0.05).sum() >= 0.98 * (masks.logits[0] > -0.05).sum()
        logits = masks.logits[0 if is_stable and not index else choice]
        segmenter.remember(bank, index, logits, choice if index else 0)
        yield logits


def mask_overlaps(ours, theirs):
    pairs = zip(ours, theirs, strict=True)
    return np.array([((a > 0) & (b > 0)).sum() / ((a > 0) | (b > 0)).sum() for a, b in pairs])
