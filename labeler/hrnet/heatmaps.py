"""From heatmaps [pictures, 17, rows, columns] to positions, by MMPose's rules, border cases included."""

import cv2
import numpy as np

from adapose.arrays import Floats, Ints
from adapose.skeleton import MIRRORED

_DARK_BLUR = (11, 11)


def unmirrored(maps: Floats) -> Floats:
    """What a mirrored crop's maps say of the crop. Mirroring a strided map leaves it one column to the left."""
    turned = maps[:, MIRRORED, :, ::-1]
    return np.concatenate([turned[..., :1], turned[..., :-1]], axis=-1)


def peaks(maps: Floats) -> tuple[Ints, Floats]:
    """The column and row of each highest cell, (-1, -1) where none is above zero; and its height."""
    scores = maps.max(axis=(2, 3))
    rows, columns = np.divmod(maps.reshape(*scores.shape, -1).argmax(axis=-1), maps.shape[-1])
    return np.where(scores[..., None] > 0, np.dstack([columns, rows]), -1), scores


def quarter_step(maps: Floats, cells: Ints) -> Floats:
    """A quarter of a cell towards the higher neighbour."""
    is_inner = (cells > 1) & (cells < np.array(maps.shape[:1:-1]) - 1) & (cells[..., ::-1] > 0)
    return np.where(is_inner, np.sign(_slopes(maps, cells)) / 4, 0)


def dark_step(maps: Floats, cells: Ints) -> Floats:
    """One Newton step on the logarithm, which lands on the centre of a Gaussian (Zhang et al., arXiv:1910.06278)."""
    planes = maps.reshape(-1, *maps.shape[2:])
    blurred = np.array([cv2.GaussianBlur(plane, _DARK_BLUR, 0, borderType=cv2.BORDER_CONSTANT) for plane in planes])
    logs = np.log(blurred.reshape(maps.shape).clip(1e-10))
    curvature = np.stack(
        [_slopes(logs, cells + step) - _slopes(logs, cells - step) for step in np.eye(2, dtype=int)], 2
    )
    steps = -np.linalg.pinv(curvature / 2) @ _slopes(logs, cells)[..., None]
    is_inner = ((cells > 1) & (cells < np.array(maps.shape[:1:-1]) - 2)).all(axis=-1, keepdims=True)
    return np.where(is_inner, steps[..., 0], 0)


def _slopes(maps: Floats, cells: Ints) -> Floats:
    """[pictures, 17, 2]: along x and along y, by central differences."""
    picture, joint = np.indices(cells.shape[:2])

    def at(where: Ints) -> Floats:
        column, row = np.moveaxis(where.clip(0, np.array(maps.shape[:1:-1]) - 1), -1, 0)
        return np.asarray(maps[picture, joint, row, column])

    return np.dstack([at(cells + step) - at(cells - step) for step in np.eye(2, dtype=int)]) / 2
