"""One person in one room, as the receiver and the camera would see it."""

import zlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from adapose.arrays import Ints
from adapose.atheros import Records
from adapose.errors import AdaposeError
from adapose.frontend import STEP_NS
from adapose.link.protocol import TruePoses
from adapose.session import Labels
from adapose.simulator.acting import FollowingPrompts, Improvisation
from adapose.simulator.camera import FRAME_INTERVAL_NS, IMAGE_SIZE
from adapose.simulator.captured import CapturedMotion
from adapose.simulator.channel import CHANNEL_MHZ, Channel
from adapose.simulator.motion import Motion, is_present
from adapose.simulator.receiver import Receiver
from adapose.simulator.room import Room
from adapose.skeleton import as_points

MIN_RATE_HZ, MAX_RATE_HZ = 10, 5000
LOSS_SHARE = 0.02
_TIMING_JITTER_NS = 150_000  # waiting for a clear channel
_PACKETS_PER_PIECE = 125


class Simulation:
    """Equal arguments give equal packets and labels."""

    def __init__(
        self, room: Room, person: int, rate_hz: int, motion_file: Path | None = None, *, guided: bool = False
    ) -> None:
        if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
            raise AdaposeError(f"A rate of {rate_hz} is out of range. Use {MIN_RATE_HZ} to {MAX_RATE_HZ} a second.")
        if guided and motion_file:
            raise AdaposeError("--guided and --motion each say what the person does. Give one of them.")
        self.room, self._interval_ns = room, 1e9 / rate_hz
        room_seed = zlib.crc32(room.name.encode())
        acting, self._radio_rng, self._label_rng = np.random.default_rng([room_seed, person]).spawn(3)
        actor = FollowingPrompts if guided else Improvisation
        self.motion: Motion = CapturedMotion(motion_file, room, acting) if motion_file else actor(room, acting)
        self._channel, self._receiver = Channel(room), Receiver(np.random.default_rng(room_seed))

    def records(self) -> Iterator[Records]:
        """From time zero, for ever."""
        rng = self._radio_rng
        for first in count(0, _PACKETS_PER_PIECE):
            sent_ns = np.arange(first, first + _PACKETS_PER_PIECE) * self._interval_ns
            time_ns = np.sort(sent_ns + rng.exponential(_TIMING_JITTER_NS, len(sent_ns)).clip(0, self._interval_ns))
            time_ns = time_ns[rng.random(len(time_ns)) >= LOSS_SHARE].astype(np.int64)
            packets = self._receiver.measure(time_ns, self._channel.response(self.motion, time_ns / 1e9), rng)
            yield Records.encode(packets, CHANNEL_MHZ)

    def sent_until(self, time_ns: int) -> int:
        """How many packets the transmitter has sent, lost ones included."""
        return int(time_ns // self._interval_ns) + 1

    def true_poses(self, from_ns: int, duration_ns: int) -> TruePoses:
        time_ns = np.arange(from_ns // STEP_NS, (from_ns + duration_ns) // STEP_NS) * STEP_NS
        joints, share_in_room = self.motion.at(time_ns / 1e9)
        pixels = self.room.camera.project(joints)
        pixels[~is_present(share_in_room)] = np.nan
        return TruePoses(image_size=IMAGE_SIZE, poses=dict(zip(time_ns.tolist(), map(as_points, pixels), strict=True)))

    def labels(self, duration_ns: int) -> Labels:
        time_ns: Ints = np.arange(0, duration_ns, FRAME_INTERVAL_NS)
        joints, share_in_room = self.motion.at(time_ns / 1e9)
        return self.room.camera.label(time_ns, joints, is_present(share_in_room), self._label_rng)
