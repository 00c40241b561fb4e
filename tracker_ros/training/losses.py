"""What each network is trained to do with a batch of clips."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from tracker_ros.networks import redetector
from tracker_ros.networks.layers import box_grid, cell_centres, gaussian, sample, unit
from tracker_ros.networks.recrn import Recrn, Regression
from tracker_ros.networks.ridge import RidgeLayer, respond

TEMPERATURE = 0.06


def recrn_losses(net: Recrn, crops: Tensor, boxes: Tensor, present: Tensor) -> dict[str, Tensor]:
    """Every view is searched, with a template and filters made from the clip's other views."""
    clips, views = present.shape
    features = net.features(crops.flatten(0, 1))
    boxes, present = boxes.flatten(0, 1), present.flatten()
    templates = net.head.template(features.matching, boxes).view(clips, views, -1)
    with torch.autocast(crops.device.type, enabled=False):
        mixed = _mixing(torch.rand(clips, device=crops.device) * 0.6) @ templates
    logit, quality, found = net.head(
        features.matching, mixed.view(len(boxes), net.head.condition.in_features, -1)
    )
    with torch.autocast(crops.device.type, enabled=False):
        mixing = _mixing(0.3 + 0.6 * torch.rand(clips, device=crops.device))
        fine = _filter_response(net.fine, features.fine, boxes, mixing)
        coarse = _filter_response(net.coarse, features.coarse, boxes, mixing)
        fine_label, coarse_label = (
            layer.label(boxes) * present.view(-1, 1, 1, 1) for layer in (net.fine, net.coarse)
        )
        near = gaussian(net.coarse.centres, boxes, boxes[:, 2:] * 0.16) * present.view(-1, 1, 1, 1)
        near = near / near.sum().clamp(min=1e-6)
        truth = boxes[:, :, None, None]
        overlap, generalised = _overlaps(found, truth)
        error = ((found - truth).abs() / truth[:, 2:].repeat(1, 2, 1, 1)).mean(1, keepdim=True)
        judged = functional.binary_cross_entropy_with_logits(
            quality, overlap.detach(), reduction="none"
        )
        return {
            "merged": 0.5 * _placement(net.merge(logit, coarse, fine), fine_label),
            "head": 0.7 * _placement(logit, coarse_label),
            "filters": 0.5 * (_misfit(fine, fine_label) + _misfit(coarse, coarse_label)),
            "box": (near * (3 * (1 - generalised) + 4 * error)).sum(),
            "quality": (near * judged).sum(),
        }


def redetector_losses(
    net: redetector.Redetector, crops: Tensor, boxes: Tensor, present: Tensor
) -> dict[str, Tensor]:
    """A view's descriptor must pick its target in the other views, among all cells of the batch."""
    clips, views = present.shape
    maps = net(crops.flatten(0, 1))
    with torch.autocast(crops.device.type, enabled=False):
        boxes = boxes.flatten(0, 1)
        parts = redetector.TARGET // redetector.STRIDE
        steps = (cell_centres(parts, 1.0) - 0.5).to(boxes.device)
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
        shows_target = same_clip & present.view(1, -1)
        elsewhere = per_view.masked_fill(shows_target, -100.0).logsumexp(1, keepdim=True)
        loss = torch.logaddexp(per_view, elsewhere) - (logits * label).sum(2)
        return {"contrast": (loss * is_pair).sum() / is_pair.sum()}


def _mixing(recent: Tensor) -> Tensor:
    """The first two views learn from each other, and the last from both."""
    mixing = recent.new_zeros(len(recent), 3, 3)
    mixing[:, 0, 1] = mixing[:, 1, 0] = 1
    mixing[:, 2, 0], mixing[:, 2, 1] = 1 - recent, recent
    return mixing


def _filter_response(layer: Regression, features: Tensor, boxes: Tensor, mixing: Tensor) -> Tensor:
    # The last view teaches no filter, so its spectra are not needed.
    taught = (x.unflatten(0, mixing.shape[:2])[:, :2].flatten(0, 1) for x in (features, boxes))
    spectra = (spectrum.unflatten(0, (-1, 2)) for spectrum in layer.spectra(*taught))
    weights = RidgeLayer.apply(*spectra, *layer.regularisers(), mixing[:, :, :2])
    return respond(layer.dft, weights.flatten(0, 1), features)


def _placement(logits: Tensor, label: Tensor) -> Tensor:
    """Divergence over all cells and one more class, "absent", whose logit is 0."""
    cells = functional.normalize(label.flatten(1), p=1)
    wanted = torch.cat([cells, (1 - cells.sum(1, keepdim=True)).clamp(min=0)], 1)
    predicted = functional.pad(logits.flatten(1), (0, 1)).log_softmax(1)
    return functional.kl_div(predicted, wanted, reduction="batchmean")


def _misfit(response: Tensor, label: Tensor) -> Tensor:
    """Squared error, in which any response below 0 is right for the background."""
    error = torch.where(label > 0.05, response - label, response.relu())
    return error.square().sum() / label.square().sum()


def _overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of boxes whose centres and sizes lie along dimension 1."""

    def area(size: Tensor) -> Tensor:
        return size[:, :1] * size[:, 1:]

    (a_low, a_high), (b_low, b_high) = (
        (box[:, :2] - box[:, 2:] / 2, box[:, :2] + box[:, 2:] / 2) for box in (a, b)
    )
    shared = area((torch.minimum(a_high, b_high) - torch.maximum(a_low, b_low)).relu())
    union = area(a[:, 2:]) + area(b[:, 2:]) - shared
    hull = area(torch.maximum(a_high, b_high) - torch.minimum(a_low, b_low))
    return shared / union, shared / union - (hull - union) / hull
