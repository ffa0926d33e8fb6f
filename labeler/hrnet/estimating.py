"""MMPose's top-down procedure, on batches: crop, run, average with the mirror image, decode."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
import torch

from adapose.arrays import Bytes, Floats
from adapose.cache import sha256
from adapose.errors import AdaposeError
from adapose.labeler.boxes import Box
from adapose.labeler.hrnet import heatmaps
from adapose.labeler.hrnet.checkpoints import Variant, load_model, official_checkpoint
from adapose.labeler.runtime import Runtime

CROP_SIZE = (192, 256)
_BOX_PADDING = 1.25


class W32:
    variant = Variant("HRNet-W32", "td-hm_hrnet-w32_8xb64-210e_coco-256x192", "81c58e40", "20220909")
    refine = staticmethod(heatmaps.quarter_step)

    def __init__(self, runtime: Runtime, checkpoint: Path | None) -> None:
        library = f"MMPose {version('mmpose')}"
        if checkpoint and not checkpoint.is_file():
            raise AdaposeError(f"There is no file {checkpoint}. Check the path, or leave out --checkpoint.")
        path = checkpoint or official_checkpoint(self.variant)
        digest = sha256(path)[:16]
        self._mirrors = not runtime.is_fast
        name = f"{self.variant.network}-{digest}"
        self._network = runtime.load(name, lambda: self.build(path), side_by_side=self._mirrors)
        self.made_by = (
            f"{self.variant.title} through {library}, {path.name} (SHA-256 {digest}), {runtime.precision}, "
            f"{'with' if self._mirrors else 'no'} flip test"
        )

    @classmethod
    def build(cls, checkpoint: Path) -> torch.nn.Module:
        return _ToHeatmaps(load_model(cls.variant, checkpoint))

    def estimate(self, pictures: Sequence[Bytes], box: Box) -> Floats:
        crop_size = np.array(CROP_SIZE)
        zoom = 1 / (_BOX_PADDING * max(box.width / CROP_SIZE[0], box.height / CROP_SIZE[1]))
        corner = np.array(box.centre) - crop_size / zoom / 2
        warp = zoom * np.column_stack([np.eye(2), -corner])
        crops = np.array([cv2.warpAffine(picture, warp, CROP_SIZE) for picture in pictures], np.uint8)
        if self._mirrors:
            straight, mirrored = np.split(self._network(np.concatenate([crops, crops[:, :, ::-1]])), 2)
            maps: Floats = (straight + heatmaps.unmirrored(mirrored)) / 2
        else:
            maps = self._network(crops)
        cells, scores = heatmaps.peaks(maps)
        points = (cells + self.refine(maps, cells)) * (CROP_SIZE[0] / maps.shape[-1]) / zoom + corner
        return np.dstack([points, scores]).astype(np.float32)


class W32Dark(W32):
    variant = Variant("HRNet-W32-DARK", "td-hm_hrnet-w32_dark-8xb64-210e_coco-256x192", "0e00bf12", "20220914")
    refine = staticmethod(heatmaps.dark_step)


class W48(W32):
    variant = Variant("HRNet-W48", "td-hm_hrnet-w48_8xb32-210e_coco-256x192", "0e67c616", "20220913")


class _ToHeatmaps(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        maps: torch.Tensor = self.model(crops, None, mode="tensor")
        return maps
