"""WiSPPN (arXiv:1904.00277), which learns a pose adjacency matrix: the joints, and the offset between each two."""

import torch
from torch import Tensor

from adapose.packets import CsiShape
from adapose.skeleton import JOINT_COUNT
from adapose.trainer.data.clips import Clips
from adapose.trainer.networks.base import Estimate
from adapose.trainer.networks.losses import presence_loss
from adapose.trainer.networks.residual import Bottleneck, ResidualNetwork, stages


class WiSPPN(ResidualNetwork):
    image_size = (136, 136)
    widths = (150, 150, 300, 300)
    embedding_channels = widths[-1]
    depths = (2, 2, 2, 2)
    strides = (1, 2, 2, 2)
    bottleneck_width = 64
    trains_on_one_thread = False

    def __init__(self, shape: CsiShape) -> None:
        super().__init__(shape)
        self.extractor = stages(shape.tones, self.widths, self.depths, self.strides, shortcut_side=3)
        self.head = Bottleneck(self.embedding_channels, self.bottleneck_width, read=_diagonal)

    def as_image(self, windows: Tensor) -> Tensor:
        """Tones as channels, as in the original. Its image is antenna by antenna; this is chain by instant."""
        return windows.transpose(1, 2)

    def loss(self, estimate: Estimate, clips: Clips) -> Tensor:
        confidence = clips.scores.nan_to_num().clamp(0, 1) * clips.keypoints[..., 0].isfinite()
        matrix, weight = adjacency(clips.keypoints.nan_to_num(), confidence)
        total = (weight.unsqueeze(-3) * (estimate.output - matrix)).square().sum()
        return total / (weight > 0).sum().clamp(min=1) + presence_loss(estimate.presence_logit, clips.presence)


class SmallWiSPPN(WiSPPN):
    image_size = (17, 17)
    widths = (16, 16, 16, 16)
    embedding_channels = widths[-1]
    depths = (1, 1, 1, 1)
    strides = (1, 1, 1, 1)
    bottleneck_width = 16
    trains_on_one_thread = True


def adjacency(poses: Tensor, confidence: Tensor) -> tuple[Tensor, Tensor]:
    """[..., 2, 17, 17], with joint i at (i, i) and i minus j at (i, j); and the cells' weights [..., 17, 17]."""
    axes, is_diagonal = poses.transpose(-1, -2), torch.eye(JOINT_COUNT, dtype=torch.bool, device=poses.device)
    matrix = axes.unsqueeze(-1) - axes.unsqueeze(-2) * ~is_diagonal
    return matrix, confidence.unsqueeze(-1) * torch.where(is_diagonal, 1, confidence.unsqueeze(-2))


def _diagonal(matrix: Tensor) -> Tensor:
    return matrix.flatten(3)[..., :: JOINT_COUNT + 1]
