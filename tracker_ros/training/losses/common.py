"""Terms that several methods' losses share."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional


def view_mixing(recent: Tensor) -> Tensor:
    """The first two views learn from each other, and the last from both."""
    mixing = recent.new_zeros(len(recent), 3, 3)
    mixing[:, 0, 1] = mixing[:, 1, 0] = 1
    mixing[:, 2, 0], mixing[:, 2, 1] = 1 - recent, recent
    return mixing


def strangers(sources: Tensor) -> tuple[Tensor, Tensor]:
    """For each clip, the nearest earlier one from another source, and whether there is one.

    Only such a clip is sure to show another target. The batch is taken as a ring.
    """
    index = torch.arange(len(sources), device=sources.device)
    distance = (index[:, None] - index) % len(sources)
    nearest = distance.masked_fill(sources[:, None] == sources, len(sources)).argmin(1)
    return nearest, sources[nearest] != sources


def placement(logits: Tensor, label: Tensor) -> Tensor:
    """Divergence over all cells and one more class, "absent", whose logit is 0."""
    cells = functional.normalize(label.flatten(1), p=1)
    wanted = torch.cat([cells, (1 - cells.sum(1, keepdim=True)).clamp(min=0)], 1)
    predicted = functional.pad(logits.flatten(1), (0, 1)).log_softmax(1)
    return functional.kl_div(predicted, wanted, reduction="batchmean")


def misfit(response: Tensor, label: Tensor) -> Tensor:
    """Squared error, in which any response below 0 is right for the background."""
    error = torch.where(label > 0.05, response - label, response.relu())
    return error.square().sum() / label.square().sum()


def overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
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
