"""Whether the moment that is shown is from another room than the model's."""

from functools import lru_cache

import numpy as np

from adapose.arrays import Bools, Ints
from adapose.frontend import STEP_NS
from adapose.model import Model, Poses, Predictor
from adapose.model.predictor import ROOM_CHECK_STEPS, has_room_changed
from adapose.server.sources.replay import LEAD_IN_NS
from adapose.session import Session

_CHECK_NS = ROOM_CHECK_STEPS * STEP_NS
_MOMENT_STEPS = 16  # half a second


class RoomCheck:
    """Judges a live stream by its last ten seconds."""

    steps_after_skip = 1
    """How many of the newest steps it needs when the others are skipped."""

    def __init__(self) -> None:
        self._is_strange: Bools = np.empty(0, bool)

    def restart(self) -> None:
        """Forget the poses so far, since the next do not follow them."""
        self._is_strange = self._is_strange[:0]

    def push(self, poses: Poses, shown_ns: int) -> bool:
        """Whether the room has changed, as of the last of these poses. That is shown at `shown_ns`."""
        self._is_strange = np.concatenate([self._is_strange, poses.is_strange])[-ROOM_CHECK_STEPS:]
        return bool(self._is_strange.any()) and self._has_changed(shown_ns)

    def _has_changed(self, shown_ns: int) -> bool:
        return has_room_changed(self._is_strange)


class ReplayRoomCheck(RoomCheck):
    """Judges a moment by the ten seconds on either side of it, so the verdict is the same however it was reached.

    It reads the session only around moments that look strange, so a model that suits the room costs nothing more.
    """

    def __init__(self, model: Model, session: Session) -> None:
        super().__init__()
        self._model, self._session = model, session
        self._block = lru_cache(maxsize=512)(self._read_block)
        if "fingerprint" in model.card.front_end.feature_set().groups:  # without one, no step is ever strange
            self.steps_after_skip = _MOMENT_STEPS

    def _has_changed(self, shown_ns: int) -> bool:
        if self._is_strange[-_MOMENT_STEPS:].mean() <= 0.5:
            return False
        blocks = [self._block(shown_ns // _CHECK_NS + offset) for offset in (-1, 0, 1)]
        time_ns, is_strange = map(np.concatenate, zip(*blocks, strict=True))
        around = is_strange[abs(time_ns - shown_ns) <= _CHECK_NS]
        return has_room_changed(around, steps=min(ROOM_CHECK_STEPS, max(1, len(around))))

    def _read_block(self, number: int) -> tuple[Ints, Bools]:
        """The session time of each pose in one block of ten seconds, and whether it is strange."""
        start_ns, end_ns = number * _CHECK_NS, (number + 1) * _CHECK_NS
        predictor = Predictor(self._model)
        times_ns: list[Ints] = [np.empty(0, np.int64)]
        flags: list[Bools] = [np.empty(0, bool)]
        for packets in self._session.packets(start_ns - LEAD_IN_NS):
            if self._session.session_time_ns(packets.boot_id, packets.time_ns[:1])[0] > end_ns:
                break
            poses = predictor.push(packets)
            times_ns.append(self._session.session_time_ns(packets.boot_id, poses.time_ns))
            flags.append(poses.is_strange)
        time_ns = np.concatenate(times_ns)
        is_inside = (start_ns <= time_ns) & (time_ns < end_ns)
        return time_ns[is_inside], np.concatenate(flags)[is_inside]
