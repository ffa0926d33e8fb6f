"""Video of a simulated room: a plain figure before a wall of pictures. Enough to see motion, not to label."""

import zlib
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from adapose.arrays import Ints
from adapose.session.video import VideoWriter
from adapose.simulator.camera import IMAGE_SIZE
from adapose.simulator.motion import is_present
from adapose.simulator.simulation import Simulation
from adapose.skeleton import Joint

_LIMBS = [
    [Joint(first + side) for first in chain]
    for side in (0, 1)
    for chain in (
        (Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW, Joint.LEFT_WRIST),
        (Joint.LEFT_HIP, Joint.LEFT_KNEE, Joint.LEFT_ANKLE),
    )
]
_TRUNK = [Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER, Joint.RIGHT_HIP, Joint.LEFT_HIP]
_SENSOR_NOISE_LEVELS = 3


def film(simulation: Simulation, path: Path, taken_ns: Ints, stamps_ns: Ints) -> None:
    rng = np.random.default_rng(zlib.crc32(simulation.room.name.encode()))
    patches = Image.fromarray(rng.integers(110, 220, (7, 11), np.uint8))
    background = patches.resize(IMAGE_SIZE, Image.Resampling.NEAREST)
    noise = rng.integers(0, 2 * _SENSOR_NOISE_LEVELS, (IMAGE_SIZE.height + 100, IMAGE_SIZE.width), np.uint8)
    joints, share_in_room = simulation.motion.at(taken_ns / 1e9)
    poses = simulation.room.camera.project(joints)
    with VideoWriter(path, IMAGE_SIZE) as video:
        for stamp_ns, pose, is_there in zip(stamps_ns.tolist(), poses, is_present(share_in_room), strict=True):
            picture = background.copy()
            if is_there and np.isfinite(pose).all():
                pen = ImageDraw.Draw(picture)
                pen.polygon(pose[_TRUNK].ravel().tolist(), fill=60, outline=60, width=12)
                pen.circle(pose[Joint.NOSE].tolist(), 17, fill=80)
                for limb in _LIMBS:
                    pen.line(pose[limb].ravel().tolist(), fill=40, width=14, joint="curve")
            pixels = np.asarray(picture) + noise[rng.integers(100) :][: IMAGE_SIZE.height]
            video.add(stamp_ns, av.VideoFrame.from_ndarray(pixels, format="gray"))
