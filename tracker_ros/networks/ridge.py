"""Context-aware ridge regression over all circular shifts, solved for each frequency.

With X the target's spectra, U the context's and Y the wanted response's, the filter is

    W_c = conj(X_c) Y / K        K = sum_c |X_c|^2 + ridge + context_weight * sum_c |U_c|^2

It is the exact least-squares answer for one channel, and for many channels without context.
Otherwise the context's cross-channel terms are dropped, as in Staple_CA. Several views share a
filter by averaging the numerator and K apart, which is also how a tracker learns online.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tracker_ros.networks.fourier import (
    RealDft,
    conjugate_multiply,
    energy,
    multiply,
    summed_products,
)


def ridge_terms(
    target: Tensor, context: Tensor, label: Tensor, ridge: Tensor, context_weight: Tensor
) -> tuple[Tensor, Tensor]:
    """The numerator and the denominator K of one view's filter."""
    denominator = energy(target) + context_weight * energy(context) + ridge
    return conjugate_multiply(target, label), denominator


def respond(
    dft: RealDft, weights: Tensor, features: Tensor, denominator: Tensor | None = None
) -> Tensor:
    """The response of filter spectra `(N, C, 2, H', W)` to features `(N, C, H, W)`.

    With a `denominator`, `weights` is only the numerator: dividing after the sum is less work.
    """
    spectrum = summed_products(weights, dft(features))
    return dft.inverse(spectrum if denominator is None else spectrum / denominator)


class RidgeLayer(torch.autograd.Function):
    """Solves for filters in the forward pass, with a derived backward pass.

    Spectra are `(N, V, C, 2, H', W)` for V views of N targets. `mixing` is `(N, F, V)`: each of a
    target's F filters averages the views by one row, which sums to 1.

    With G the gradient of a filter W = P / K, the averaged terms get dP = G / K and
    dK = -sum_c Re(conj(G_c) W_c) / K. Each view takes its share of those, and then

        dX = conj(dP) Y + 2 dK X        dY = sum_c dP_c X_c        dU = 2 context_weight dK U
        d ridge = sum dK                d context_weight = sum dK |U|^2
    """

    @staticmethod
    def forward(
        ctx: Any,
        target: Tensor,
        context: Tensor,
        label: Tensor,
        ridge: Tensor,
        context_weight: Tensor,
        mixing: Tensor,
    ) -> Tensor:
        numerator, denominator = ridge_terms(target, context, label, ridge, context_weight)
        denominator = _mix(mixing, denominator)
        weights = _mix(mixing, numerator) / denominator
        ctx.save_for_backward(target, context, label, context_weight, mixing, weights, denominator)
        return weights

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        target, context, label, context_weight, mixing, weights, denominator = ctx.saved_tensors
        scaled = gradients[0] / denominator
        d_numerator = _mix(mixing.mT, scaled)
        d_denominator = _mix(mixing.mT, -(scaled * weights).sum((-4, -3), keepdim=True))
        return (
            conjugate_multiply(d_numerator, label) + 2 * d_denominator * target,
            2 * context_weight * d_denominator * context,
            multiply(d_numerator, target).sum(-4, keepdim=True),
            d_denominator.sum(),
            (d_denominator * energy(context)).sum(),
            None,
        )


def _mix(mixing: Tensor, views: Tensor) -> Tensor:
    return (mixing @ views.flatten(2)).unflatten(2, views.shape[2:])
