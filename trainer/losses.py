"""The supervised loss (the paper's equation 3) and the distance between two distributions (equation 5)."""

import torch
from torch import Tensor

from adapose.skeleton import hip_centre
from adapose.trainer.clips import Clips
from adapose.trainer.networks import Estimate

POSTURE_WEIGHT, PRESENCE_WEIGHT = 4.0, 0.3
KERNEL_WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)


def regression_loss(estimate: Estimate, clips: Clips) -> Tensor:
    """Squared error, split into the hips' position and the posture about them; and whether anybody is there."""
    hips, true_hips = hip_centre(estimate.pose), hip_centre(clips.keypoints)
    position = _squared_error(hips, true_hips, torch.ones(()))
    posture = _squared_error(estimate.pose - hips, clips.keypoints - true_hips, clips.scores.nan_to_num().clamp(0, 1))
    is_known = clips.presence.isfinite()
    presence = torch.nn.functional.binary_cross_entropy_with_logits(
        estimate.presence_logit[is_known], clips.presence[is_known], reduction="sum"
    )
    return position + POSTURE_WEIGHT * posture + PRESENCE_WEIGHT * presence / is_known.sum().clamp(min=1)


def _squared_error(points: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    weight = weight * truth[..., 0].isfinite()
    return (weight * (points - truth.nan_to_num()).square().sum(dim=-1)).sum() / weight.sum().clamp(min=1e-6)


def squared_distances(points: Tensor) -> Tensor:
    norms = points.square().sum(dim=1)
    return (norms[:, None] + norms - 2 * points @ points.T).clamp(min=0)


def mmd(source: Tensor, target: Tensor, bandwidth: Tensor | float) -> Tensor:
    """Squared maximum mean discrepancy of two [samples, values], under the mean of five Gaussian kernels.

    This is the distance between the two sample means, as equation 5 writes it, so it is never negative.
    """
    distances = squared_distances(torch.cat([source, target]))
    kernel = torch.exp(-distances[..., None] / (bandwidth * torch.tensor(KERNEL_WIDTHS))).mean(dim=-1)
    signs = torch.cat([torch.full((len(source),), 1 / len(source)), torch.full((len(target),), -1 / len(target))])
    return signs @ kernel @ signs
