"""A pinhole camera, and the labels that a pose model would make of its pictures."""

from dataclasses import dataclass

import numpy as np

from adapose.arrays import Bools, Floats, Ints
from adapose.session import Labels, LabelsInfo
from adapose.skeleton import JOINT_COUNT, ImageSize

IMAGE_SIZE = ImageSize(640, 480)
FRAME_INTERVAL_NS = 32_258_065  # 31 Hz, which drifts against the front end's 32 ms grid as a real camera does
LABEL_NOISE_PX = 2.0
_OUTLIER_SHARE, _OUTLIER_NOISE_PX = 0.005, 15.0
_NEAREST_M = 0.2


@dataclass(frozen=True)
class Camera:
    position: Floats
    heading: float
    focal_px: float = 400.0

    def project(self, points: Floats) -> Floats:
        """[..., 3] in the room to [..., 2] in pixels, y down. NaN behind the lens."""
        cos, sin = np.cos(self.heading), np.sin(self.heading)
        right, down, depth = np.moveaxis((points - self.position) @ [[sin, 0, cos], [-cos, 0, sin], [0, -1, 0]], -1, 0)
        depth = np.where(depth > _NEAREST_M, depth, np.nan)
        pixels: Floats = np.stack([right, down], axis=-1) * (self.focal_px / depth)[..., None] + np.divide(
            IMAGE_SIZE, 2
        )
        return pixels

    def label(self, time_ns: Ints, joints: Floats, is_present: Bools, rng: np.random.Generator) -> Labels:
        """Noisy labels. A person who is in the room but not wholly in the picture is unknown."""
        pixels = self.project(joints)
        in_view = is_present & ((pixels >= 0) & (pixels < IMAGE_SIZE)).all(axis=(1, 2))
        is_outlier = rng.random((len(joints), JOINT_COUNT)) < _OUTLIER_SHARE
        pixels += rng.normal(size=pixels.shape) * np.where(is_outlier, _OUTLIER_NOISE_PX, LABEL_NOISE_PX)[..., None]
        scores = rng.uniform(0.75, 0.98, is_outlier.shape) - 0.4 * is_outlier
        labels = Labels.unknown(LabelsInfo(made_by="simulated camera"), time_ns)
        labels.set_person(in_view, pixels[in_view], scores[in_view])
        labels.set_empty(~is_present)
        return labels
