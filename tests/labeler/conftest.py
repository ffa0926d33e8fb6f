import json
from typing import NamedTuple

import numpy as np
import pytest

from adapose.labeler.boxes import Box
from support.filming import pictures_of

# COCO's tolerance for each joint.
SIGMAS = np.array([26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89]) / 1000


class Photograph(NamedTuple):
    picture: np.ndarray
    pose: np.ndarray
    box: Box
    area: float

    def oks(self, pose):
        """COCO's object keypoint similarity. A missing joint scores 0."""
        return np.nan_to_num(np.exp(-np.square(pose - self.pose).sum(axis=-1) / (8 * self.area * SIGMAS**2))).mean()


@pytest.fixture(scope="session")
def photograph(data):
    """A skier, labelled by the COCO team."""
    (picture,) = pictures_of(data / "coco/000000000785.jpg")
    truth = json.loads((data / "coco/000000000785.json").read_text())
    left, top, width, height = truth["bbox"]
    pose = np.reshape(truth["keypoints"], (17, 3))[:, :2].astype(float)
    return Photograph(
        np.ascontiguousarray(picture[:424]), pose, Box(left, top, left + width, top + height), truth["area"]
    )
