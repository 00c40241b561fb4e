"""The re-detector's contrastive loss."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks import redetector
from tracker_ros.networks.layers import box_grid, cell_centres, gaussian, sample, unit

TEMPERATURE = 0.06


def redetector_losses(
    net: redetector.Redetector,
    _: nn.Module,
    crops: Tensor,
    boxes: Tensor,
    present: Tensor,
    sources: Tensor,
) -> dict[str, Tensor]:
    """A view's descriptor must pick its target in the other views, among all cells of the batch.

    Other clips from its own source may show it too, and are left out.
    """
    clips, views = present.shape
    maps = net.embed(crops.flatten(0, 1))
    with torch.autocast(crops.device.type, enabled=False):
        boxes = boxes.flatten(0, 1)
        parts = redetector.TARGET // redetector.STRIDE
        steps = (cell_centres(parts, 1.0) - 0.5).to(boxes.device, non_blocking=True)
        squares = torch.cat([boxes[:, :2], torch.full_like(boxes[:, 2:], redetector.TARGET)], 1)
        descriptors = unit(sample(maps, box_grid(squares, steps, redetector.CROP)))
        anchors = descriptors.unflatten(0, (clips, views))[:, :2].flatten(0, 1)
        cosines = functional.conv2d(maps, anchors).transpose(0, 1) / parts**2
        logits = cosines.flatten(2) / TEMPERATURE
        centres = torch.arange(cosines.shape[-1], device=boxes.device) * redetector.STRIDE
        centres = centres + redetector.TARGET / 2
        label = gaussian(centres, boxes, boxes.new_full((1, 2), 3.0)).flatten(1)
        label = functional.normalize(label, p=1) * present.view(-1, 1)
        index = torch.arange(clips * views, device=boxes.device)
        anchor_index = index.view(clips, views)[:, :2].reshape(-1, 1)
        same_clip = anchor_index // views == index // views
        is_pair = same_clip & (anchor_index != index) & present.view(1, -1)
        per_view = logits.logsumexp(2)
        same_source = sources[anchor_index // views] == sources[index // views]
        may_show_target = torch.where(same_clip, present.view(1, -1), same_source)
        elsewhere = per_view.masked_fill(may_show_target, -100.0).logsumexp(1, keepdim=True)
        loss = torch.logaddexp(per_view, elsewhere) - (logits * label).sum(2)
        return {"contrast": (loss * is_pair).sum() / is_pair.sum()}
