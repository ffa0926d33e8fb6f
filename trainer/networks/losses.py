"""Supervised losses that ignore what is not labelled."""

import torch
from torch import Tensor

PRESENCE_WEIGHT, SPREAD_WEIGHT = 0.3, 0.02


def squared_error(points: Tensor, truth: Tensor, weight: Tensor | float = 1.0) -> Tensor:
    """The weighted mean, over the known points of [..., 2], of the squared distance."""
    weight = weight * truth[..., 0].isfinite()
    return (weight * (points - truth.nan_to_num()).square().sum(dim=-1)).sum() / weight.sum().clamp(min=1e-6)


def presence_loss(logit: Tensor, presence: Tensor) -> Tensor:
    is_known = presence.isfinite().float()
    total = torch.nn.functional.binary_cross_entropy_with_logits(
        logit, presence.nan_to_num(), is_known, reduction="sum"
    )
    return PRESENCE_WEIGHT * total / is_known.sum().clamp(min=1)


def spread_loss(log_spread: Tensor, pose: Tensor, truth: Tensor) -> Tensor:
    """Least where the spread is the mean distance between pose and truth."""
    is_known = truth[..., 0].isfinite()
    distance: Tensor = (pose.detach() - truth.nan_to_num()).norm(dim=-1)
    return SPREAD_WEIGHT * ((distance / log_spread.exp() + log_spread) * is_known).sum() / is_known.sum().clamp(min=1)
