"""Real people's motion, placed in a simulated room."""

from pathlib import Path

import numpy as np

from adapose.arrays import Floats
from adapose.errors import AdaposeError
from adapose.npz import open_npz
from adapose.simulator.body import placed
from adapose.simulator.room import Room
from adapose.skeleton import JOINT_COUNT, Joint, hip_centre


class CapturedMotion:
    """Motion from an .npz of `joints` [frames, 17, 3] (COCO order, metres, z up) and `fps`, played back and forth."""

    def __init__(self, path: Path, room: Room, rng: np.random.Generator) -> None:
        joints, self._fps = _read_capture(path)
        joints[..., :2] -= hip_centre(joints)[..., :2].mean(axis=(0, 1))
        east, north = (joints[:, Joint.LEFT_HIP, :2] - joints[:, Joint.RIGHT_HIP, :2]).mean(axis=0)
        turn = room.camera.heading + np.pi - np.arctan2(-east, north)
        self._joints = placed(joints, rng.choice(room.spots)[None], np.array([turn]))
        self._start_frame = rng.uniform(0, len(joints))

    def at(self, time_s: Floats) -> tuple[Floats, Floats]:
        last = len(self._joints) - 1
        frame = self._start_frame + time_s * self._fps
        neighbours = np.floor(frame).astype(int)[:, None] + np.arange(-1, 3)
        mirrored = last - abs(neighbours % (2 * last) - last)
        # Catmull-Rom: straight lines between frames would put steps into the velocity, and so lines into the Doppler.
        basis = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
        weights = np.vander(frame % 1, 4, increasing=True) @ basis
        return np.einsum("tn,tnjx->tjx", weights, self._joints[mirrored]), np.ones(len(time_s))


def _read_capture(path: Path) -> tuple[Floats, float]:
    with open_npz(path) as file:
        joints, fps = file.get("joints", np.empty(0)).astype(float), file.get("fps", np.zeros(1)).astype(float)
    if joints.shape[1:] != (JOINT_COUNT, 3) or len(joints) < 2 or fps.size != 1 or not fps.item() > 0:
        raise AdaposeError(f"{path} is not a motion file. It needs `joints` [frames, 17, 3] and a positive `fps`.")
    height_m = np.ptp(joints[..., 2])
    if not np.isfinite(joints).all() or not 0.5 < height_m < 3:
        raise AdaposeError(f"The joints in {path} span a height of {height_m:.3g}. Give finite metres, with z up.")
    return joints, fps.item()
