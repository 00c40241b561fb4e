"""SiamFC's balanced logistic loss, which CFNet shares."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker_ros.networks import cfnet, siamfc
from tracker_ros.networks.layers import gaussian
from tracker_ros.training.losses.common import misfit, placement, strangers, view_mixing

POSITIVE_RADIUS = 0.2
"""In target sizes."""
SIZE_TOLERANCE = 0.16
"""A match at the wrong size is less of a match, or the pyramid could not tell its levels apart."""


class Adjustment(nn.Module):
    """The gain and bias that turn a response into log odds. Tracking reads the raw response."""

    def __init__(self) -> None:
        super().__init__()
        self.log_gain = nn.Parameter(torch.tensor(math.log(16.0)))
        self.midpoint = nn.Parameter(torch.tensor(0.35))

    def forward(self, response: Tensor) -> Tensor:
        return self.log_gain.exp() * (response - self.midpoint)


def siamfc_losses(
    net: siamfc.Siamfc,
    adjustment: Adjustment,
    crops: Tensor,
    boxes: Tensor,
    present: Tensor,
    sources: Tensor,
) -> dict[str, Tensor]:
    """Each of the first two views is an exemplar for the other two, and for a stranger's view."""
    clips, views = present.shape
    maps = net.embed(crops.flatten(0, 1))
    with torch.autocast(crops.device.type, enabled=False):
        boxes, present = boxes.flatten(0, 1), present.flatten()
        first = torch.arange(clips, device=crops.device) * views
        references = torch.cat([first, first + 1])
        responses = net.correlate(maps, net.exemplar(maps[references], boxes[references, :2]))
        stranger, has_stranger = strangers(sources)
        searched = torch.cat([first + 1, first, first + 2, first + 2, first[stranger]])
        exemplar = torch.arange(5 * clips, device=crops.device) % (2 * clips)
        logits = adjustment(responses[searched, exemplar][:, None])
        is_own = torch.arange(5 * clips, device=crops.device) < 4 * clips
        # Without a stranger, that pair counts as answered rightly, and so teaches nothing.
        logits = logits.where((is_own | has_stranger.repeat(5)).view(-1, 1, 1, 1), -100.0)
        shown = present[searched] & is_own
        cells = torch.arange(logits.shape[-1], device=crops.device) - (logits.shape[-1] - 1) / 2
        centres = net.crop / 2 + siamfc.STRIDE * cells
        agreement = _agreement(_log_size(boxes[searched]) - _log_size(boxes[references[exemplar]]))
        label = gaussian(centres, boxes[searched], boxes.new_full((1, 2), 5.0))
        label = label * shown.view(-1, 1, 1, 1)
        is_near = _near(centres, boxes[searched], net.target) & shown.view(-1, 1, 1, 1)
        return {
            "logistic": 4 * balanced_logistic(logits, is_near, agreement),
            "placement": placement(logits, label),
        }


def cfnet_losses(
    net: cfnet.Cfnet,
    adjustment: Adjustment,
    crops: Tensor,
    boxes: Tensor,
    present: Tensor,
    _sources: Tensor,
) -> dict[str, Tensor]:
    """The first two views are searched with each other's template, the last with their average."""
    clips, views = present.shape
    maps = net.embed(crops.flatten(0, 1))
    with torch.autocast(crops.device.type, enabled=False):
        learned = maps.unflatten(0, (clips, views))[:, :2].flatten(0, 1)
        templates = net.template(learned, boxes[:, :2].flatten(0, 1))
        mixing = view_mixing(torch.rand(clips, device=crops.device))[:, :, :2]
        mixed = (mixing @ templates.reshape(clips, 2, -1)).reshape(-1, *templates.shape[1:])
        responses = net.correlate(maps, mixed)
        sizes = _log_size(boxes)[..., None]
        agreement = _agreement(sizes - mixing @ sizes[:, :2])
        boxes, shown = boxes.flatten(0, 1), present.view(-1, 1, 1, 1)
        centres = net.centres[cfnet.VALID]
        label = gaussian(centres, boxes, boxes.new_full((1, 2), cfnet.LABEL_SIGMA)) * shown
        logits, is_near = adjustment(responses), _near(centres, boxes, cfnet.TARGET / 2) & shown
        return {
            "logistic": 2 * balanced_logistic(logits, is_near, agreement),
            "placement": placement(logits, label),
            "response": misfit(responses, label * agreement),
        }


def balanced_logistic(logits: Tensor, is_near: Tensor, agreement: Tensor) -> Tensor:
    """The cells near the target weigh as much together as all the others."""
    wanted = is_near * agreement
    loss = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    near, far = ((loss * cells).sum() / cells.sum().clamp(min=1) for cells in (is_near, ~is_near))
    return (near + far) / 2


def _near(centres: Tensor, boxes: Tensor, target: float) -> Tensor:
    radius = boxes.new_full((1, 2), POSITIVE_RADIUS * target)
    return gaussian(centres, boxes, radius) > math.exp(-0.5)


def _log_size(boxes: Tensor) -> Tensor:
    return boxes[..., 2:].log().mean(-1)


def _agreement(log_ratio: Tensor) -> Tensor:
    return torch.exp(-0.5 * (log_ratio / SIZE_TOLERANCE) ** 2).view(-1, 1, 1, 1)
