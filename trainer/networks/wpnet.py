"""WPNet (MetaFi, arXiv:2208.10414), the paper's network: a ResNet-34 that ends in a row for each joint."""

from torch import Tensor, nn

from adapose.packets import CsiShape
from adapose.trainer.data.clips import Clips
from adapose.trainer.networks.base import Estimate
from adapose.trainer.networks.losses import presence_loss, squared_error
from adapose.trainer.networks.residual import Bottleneck, ResidualNetwork, convolution, stages


class WPNet(ResidualNetwork):
    image_size = (136, 136)  # three halvings leave 17
    widths = (64, 128, 256, 512)
    embedding_channels = widths[-1]
    depths = (3, 4, 6, 3)
    trains_on_one_thread = False

    def __init__(self, shape: CsiShape) -> None:
        super().__init__(shape)
        first = self.widths[0]
        blocks = stages(first, self.widths, self.depths, strides=(1, 2, 2, 2), shortcut_side=1)
        self.extractor = nn.Sequential(convolution(1, first), nn.ReLU(), blocks)
        self.head = Bottleneck(self.embedding_channels, width=32, read=lambda maps: maps.mean(dim=4))

    def as_image(self, windows: Tensor) -> Tensor:
        """Tones as rows, and the chains' instants side by side."""
        return windows.transpose(1, 2).flatten(2).unsqueeze(1)

    def loss(self, estimate: Estimate, clips: Clips) -> Tensor:
        return squared_error(estimate.pose, clips.keypoints) + presence_loss(estimate.presence_logit, clips.presence)


class SmallWPNet(WPNet):
    image_size = (136, 12)
    widths = (16, 16, 32, 64)
    embedding_channels = widths[-1]
    depths = (1, 1, 1, 2)
    trains_on_one_thread = True
