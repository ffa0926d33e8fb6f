"""What somebody does in a room, as a function of time."""

from typing import Protocol

from adapose.arrays import Bools, Floats


class Motion(Protocol):
    def at(self, time_s: Floats) -> tuple[Floats, Floats]:
        """Joints [times, 17, 3], and how much of the body is in the room [times], from 0 to 1."""


def is_present(share_in_room: Floats) -> Bools:
    return share_in_room > 0
