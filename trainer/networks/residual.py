"""What WPNet and WiSPPN share: residual convolutions over one step's amplitudes, laid out as an image."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from adapose.frontend.amplitudes import Amplitudes
from adapose.packets import CsiShape
from adapose.trainer.networks.base import Estimate, Network
from adapose.trainer.networks.recipes import PaperRecipe


class ResidualNetwork(Network):
    feature_set = "amplitudes"
    context_steps = 1
    recipe = PaperRecipe()

    image_size: ClassVar[tuple[int, int]]
    extractor: nn.Module

    def __init__(self, shape: CsiShape) -> None:
        super().__init__(shape)
        self._window_shape = shape.rx * shape.streams, shape.tones, Amplitudes.bins_per_step

    @abstractmethod
    def as_image(self, windows: Tensor) -> Tensor:
        """[windows, chains, tones, instants] to [windows, channels, rows, columns]."""

    def extract(self, features: Tensor) -> Tensor:
        image = self.as_image(features.reshape(-1, *self._window_shape))
        image = nn.functional.interpolate(image, self.image_size, mode="bilinear")
        maps: Tensor = self.extractor(image.to(memory_format=torch.channels_last))
        return maps.reshape(*features.shape[:2], *maps.shape[1:])


class Bottleneck(nn.Module):
    """Down to one map for x and one for y, from which `read` takes the pose [..., 2, 17].

    The papers have no notion of an empty room. So presence is read from a detached embedding, and trains nothing else.
    """

    def __init__(self, channels: int, width: int, read: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.layers = nn.Sequential(convolution(channels, width), nn.ReLU(), nn.Conv2d(width, 2, 1, bias=False))
        self.presence, self._read = nn.Linear(channels, 1), read

    def forward(self, embedding: Tensor) -> Estimate:
        maps = self.layers(embedding.flatten(0, 1).contiguous(memory_format=torch.channels_last))
        maps = maps.reshape(*embedding.shape[:2], *maps.shape[1:])
        presence_logit = self.presence(embedding.detach().mean(dim=(3, 4))).squeeze(2)
        return Estimate(self._read(maps).transpose(2, 3), presence_logit, maps)


def convolution(inputs: int, outputs: int, stride: int = 1, side: int = 3) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False), nn.BatchNorm2d(outputs))


def stages(
    inputs: int, widths: Sequence[int], depths: Sequence[int], strides: Sequence[int], shortcut_side: int
) -> nn.Sequential:
    blocks = nn.Sequential()
    for width, depth, stride in zip(widths, depths, strides, strict=True):
        for block in range(depth):
            blocks.append(_BasicBlock(inputs, width, 1 if block else stride, shortcut_side))
            inputs = width
    return blocks


class _BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, shortcut_side: int) -> None:
        super().__init__()
        self.path = nn.Sequential(convolution(inputs, outputs, stride), nn.ReLU(), convolution(outputs, outputs))
        keeps_shape = stride == 1 and inputs == outputs
        self.shortcut = nn.Identity() if keeps_shape else convolution(inputs, outputs, stride, shortcut_side)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu(self.path(maps) + self.shortcut(maps))
