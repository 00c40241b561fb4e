"""CTTrack's two stages: boxes with masked reconstruction, then the score head alone."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks.cttrack import TINY, Cttrack
from tracker_ros.networks.layers import box_grid, cell_centres, sample
from tracker_ros.networks.masked_decoder import MaskedDecoder
from tracker_ros.networks.vit import PATCH
from tracker_ros.training.losses.common import overlaps, strangers

TEMPLATE_JITTER = 0.02, 0.08
"""The online template is cut at a box that the tracker found, and so is less exact."""
NOT_YET_UPDATED, WRONGLY_UPDATED = 0.2, 0.07
STRANGERS = 0.25
"""The share of the second stage's search crops that are taken from another source."""


class AuxiliaryHeads(nn.Module):
    """What trains beside the network and is then dropped."""

    def __init__(self, net: Cttrack) -> None:
        super().__init__()
        width, depth = (96, 2) if net.size == TINY else (512, 8)
        self.self_decoder, self.cross_decoder = (
            MaskedDecoder(net.size.width, net.backbone.template_cells, width, depth)
            for _ in range(2)
        )
        # Without a task in the first stage, the class token would tell the score head nothing.
        self.probe = nn.Linear(net.size.width, 1)


def box_losses(
    net: Cttrack,
    heads: AuxiliaryHeads,
    crops: Tensor,
    boxes: Tensor,
    present: Tensor,
    sources: Tensor,
    decode: bool = True,
) -> dict[str, Tensor]:
    templates = _templates(net, crops, boxes, sources)
    crops, truth, present = crops[:, 2], boxes[:, 2], present[:, 2]
    tokens, contexts = net.backbone.encode_templates(templates.flatten(0, 1))
    summary, maps = net.backbone.encode_search(crops, contexts)
    logits, weights = net.box_head(maps), present / present.sum().clamp(min=1)
    with torch.autocast(crops.device.type, enabled=False):
        found, corners = _expected_corners(net, logits), _corners(truth)
        overlap, generalised = (x[:, 0] for x in overlaps(_box(found), truth))
        losses = {
            "l1": 5 * weights @ (found - corners).abs().mean((1, 2)) / net.size.search,
            "giou": 2 * weights @ (1 - generalised),
            "cells": 0.25 * weights @ _cell_divergence(net, logits, corners),
            "probe": 0.4 * _judged(heads.probe(summary.float())[:, 0], overlap, present),
        }
    if decode:
        error = _reconstruction(net, heads, templates, tokens, crops, maps, truth)
        losses["decoder"] = 0.3 * (error[:2].mean(1).sum() + (error[2:] * weights).sum())
    return losses


def score_losses(
    net: Cttrack,
    _heads: AuxiliaryHeads,
    crops: Tensor,
    boxes: Tensor,
    present: Tensor,
    sources: Tensor,
) -> dict[str, Tensor]:
    assert net.score_head is not None
    templates = _templates(net, crops, boxes, sources)
    stranger, has_stranger = strangers(sources)
    is_stranger = has_stranger & (torch.rand(len(crops), device=crops.device) < STRANGERS)
    crops = torch.where(is_stranger.view(-1, 1, 1, 1), crops[stranger, 2], crops[:, 2])
    net.box_head.eval()
    with torch.no_grad():
        _, contexts = net.backbone.encode_templates(templates.flatten(0, 1))
        summary, maps = net.backbone.encode_search(crops, contexts)
        logits = net.box_head(maps)
    with torch.autocast(crops.device.type, enabled=False):
        overlap, _ = overlaps(_box(_expected_corners(net, logits)), boxes[:, 2])
        shown = present[:, 2] & ~is_stranger
        return {"score": _judged(net.score_head(summary.float()), overlap[:, 0], shown)}


def _templates(net: Cttrack, crops: Tensor, boxes: Tensor, sources: Tensor) -> Tensor:
    """`(N, 2, T, T, 3)`: the first template and the online one."""
    jitter = torch.tensor(TEMPLATE_JITTER).to(boxes.device, non_blocking=True)
    noise = torch.randn_like(boxes[:, :2, :3]) * jitter[:, None]
    centres = boxes[:, :2, :2] + noise[..., :2] * boxes[:, :2, 2:]
    sizes = boxes[:, :2, 2:].prod(2, keepdim=True).sqrt() * noise[..., 2:].exp()
    cut = _cut(net, crops[:, :2].flatten(0, 1), centres.flatten(0, 1), sizes.flatten(0, 1))
    first, online = cut.unflatten(0, (-1, 2)).unbind(1)
    luck = torch.rand(len(first), 1, 1, 1, device=crops.device)
    online = torch.where(luck < NOT_YET_UPDATED, first, online)
    stranger, has_stranger = strangers(sources)
    is_wrong = has_stranger.view_as(luck) & (luck > 1 - WRONGLY_UPDATED)
    return torch.stack([first, torch.where(is_wrong, first[stranger], online)], 1)


def _grid(net: Cttrack, centres: Tensor, sizes: Tensor, points: int) -> Tensor:
    """Points that span what a template shows of each target."""
    sides = (sizes * net.size.template / net.size.target).expand(-1, 2)
    steps = (cell_centres(points, 1.0) - 0.5).to(centres.device, non_blocking=True)
    return box_grid(torch.cat([centres, sides], 1), steps, net.size.search)


def _cut(net: Cttrack, crops: Tensor, centres: Tensor, sizes: Tensor) -> Tensor:
    grid = _grid(net, centres, sizes, net.size.template)
    return sample(crops.float().permute(0, 3, 1, 2), grid).permute(0, 2, 3, 1)


def _reconstruction(
    net: Cttrack,
    heads: AuxiliaryHeads,
    templates: Tensor,
    tokens: Tensor,
    crops: Tensor,
    maps: Tensor,
    truth: Tensor,
) -> Tensor:
    """`(4, N)`: each template from itself; from the search tokens, the target and the template."""
    centres, sizes = truth[:, :2], truth[:, 2:].prod(1, keepdim=True).sqrt()
    grid = _grid(net, centres, sizes, net.backbone.template_cells)
    pooled = sample(maps.float(), grid).flatten(2).transpose(1, 2)
    images = net.backbone.normalised(
        torch.cat([*templates.unbind(1), _cut(net, crops, centres, sizes)])
    )
    order = torch.rand(4 * len(crops), pooled.shape[1], device=crops.device).argsort(1)
    own = heads.self_decoder(torch.cat([*tokens.chunk(2, 1), pooled]), images, order[len(crops) :])
    crossed = heads.cross_decoder(pooled, images[: len(crops)], order[: len(crops)])
    return torch.cat([own, crossed]).view(4, -1)


def _places(net: Cttrack, logits: Tensor) -> Tensor:
    return net.size.origin + PATCH * torch.arange(logits.shape[-1], device=logits.device).float()


def _expected_corners(net: Cttrack, logits: Tensor) -> Tensor:
    """`(N, 2, 2)`: x and y of the top left, then of the bottom right."""
    chances = logits.flatten(2).softmax(2).view_as(logits)
    return torch.stack([chances.sum(2), chances.sum(3)], 2) @ _places(net, logits)


def _cell_divergence(net: Cttrack, logits: Tensor, corners: Tensor) -> Tensor:
    """From the four cells round each true corner. Expectations alone learn far more slowly."""
    places = _places(net, logits)
    inside = corners.clamp(places[0], places[-1])[..., None]
    along = (1 - (inside - places).abs() / PATCH).relu()
    wanted = (along[:, :, 1, :, None] * along[:, :, 0, None, :]).flatten(2)
    predicted = logits.flatten(2).log_softmax(2)
    return functional.kl_div(predicted, wanted, reduction="none").sum((1, 2))


def _corners(boxes: Tensor) -> Tensor:
    return torch.stack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], 1)


def _box(corners: Tensor) -> Tensor:
    return torch.cat([corners.mean(1), (corners[:, 1] - corners[:, 0]).clamp(min=1)], 1)


def _judged(logits: Tensor, overlap: Tensor, shown: Tensor) -> Tensor:
    """A score should be high only if the target is there and the box is on it."""
    wanted = ((overlap.detach() - 0.25) / 0.45).clamp(0, 1) * shown
    return functional.binary_cross_entropy_with_logits(logits, wanted)
