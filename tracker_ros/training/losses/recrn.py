"""ReCRN's losses: on each filter, on the head and on their merged response."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks.layers import gaussian
from tracker_ros.networks.recrn import Recrn, Regression
from tracker_ros.networks.ridge import RidgeLayer, respond
from tracker_ros.training.losses.common import misfit, overlaps, placement, view_mixing


def recrn_losses(
    net: Recrn, _: nn.Module, crops: Tensor, boxes: Tensor, present: Tensor, _sources: Tensor
) -> dict[str, Tensor]:
    """Every view is searched, with a template and filters made from the clip's other views."""
    clips, views = present.shape
    features = net.features(crops.flatten(0, 1))
    boxes, present = boxes.flatten(0, 1), present.flatten()
    templates = net.head.template(features.matching, boxes).view(clips, views, -1)
    with torch.autocast(crops.device.type, enabled=False):
        mixed = view_mixing(torch.rand(clips, device=crops.device) * 0.6) @ templates
    logit, quality, found = net.head(
        features.matching, mixed.view(len(boxes), net.head.condition.in_features, -1)
    )
    with torch.autocast(crops.device.type, enabled=False):
        mixing = view_mixing(0.3 + 0.6 * torch.rand(clips, device=crops.device))
        fine = _filter_response(net.fine, features.fine, boxes, mixing)
        coarse = _filter_response(net.coarse, features.coarse, boxes, mixing)
        fine_label, coarse_label = (
            layer.label(boxes) * present.view(-1, 1, 1, 1) for layer in (net.fine, net.coarse)
        )
        near = gaussian(net.coarse.centres, boxes, boxes[:, 2:] * 0.16) * present.view(-1, 1, 1, 1)
        near = near / near.sum().clamp(min=1e-6)
        truth = boxes[:, :, None, None]
        overlap, generalised = overlaps(found, truth)
        error = ((found - truth).abs() / truth[:, 2:].repeat(1, 2, 1, 1)).mean(1, keepdim=True)
        judged = functional.binary_cross_entropy_with_logits(
            quality, overlap.detach(), reduction="none"
        )
        return {
            "merged": 0.5 * placement(net.merge(logit, coarse, fine), fine_label),
            "head": 0.7 * placement(logit, coarse_label),
            "filters": 0.5 * (misfit(fine, fine_label) + misfit(coarse, coarse_label)),
            "box": (near * (3 * (1 - generalised) + 4 * error)).sum(),
            "quality": (near * judged).sum(),
        }


def _filter_response(layer: Regression, features: Tensor, boxes: Tensor, mixing: Tensor) -> Tensor:
    # No filter learns from the last view, so its spectra are not needed.
    learned = (x.unflatten(0, mixing.shape[:2])[:, :2].flatten(0, 1) for x in (features, boxes))
    spectra = (spectrum.unflatten(0, (-1, 2)) for spectrum in layer.spectra(*learned))
    weights = RidgeLayer.apply(*spectra, *layer.regularisers(), mixing[:, :, :2])
    return respond(layer.dft, weights.flatten(0, 1), features)
