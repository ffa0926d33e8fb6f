"""The distance between two distributions (equation 5)."""

import torch
from torch import Tensor

KERNEL_WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)


def squared_distances(points: Tensor) -> Tensor:
    points = points.flatten(1)
    norms = points.square().sum(dim=1)
    return (norms[:, None] + norms - 2 * points @ points.T).clamp(min=0)


def mmd(source: Tensor, target: Tensor, bandwidth: Tensor | float) -> Tensor:
    """Squared maximum mean discrepancy of two [samples, ...], under the mean of five Gaussian kernels.

    This is the distance between the two sample means, as equation 5 writes it, so it is never negative.
    """
    distances = squared_distances(torch.cat([source, target]))
    kernel = torch.exp(-distances[..., None] / (bandwidth * source.new_tensor(KERNEL_WIDTHS))).mean(dim=-1)
    signs = torch.cat(
        [source.new_full((len(source),), 1 / len(source)), source.new_full((len(target),), -1 / len(target))]
    )
    return signs @ kernel @ signs


def typical_squared_distance(source: Tensor, target: Tensor) -> Tensor:
    """The kernels' bandwidth. From one room alone it would be too narrow to reach the other."""
    return squared_distances(torch.cat([source, target]).detach()).mean().clamp(min=1e-6)
