"""How good a link is: what it loses, and how well each antenna hears."""

from collections.abc import Sequence

import numpy as np

from adapose.link.client import Event, Lost
from adapose.link.protocol import Batch, Status

MIN_RSSI_DB, MAX_RSSI_SPREAD_DB = 15, 20  # a healthy capture had 17 dB between its antennas


class Tally:
    """Records received, and those lost in the air or after the router, since the first event."""

    def __init__(self) -> None:
        self.received = self.lost = 0
        self._missed_before: int | None = None

    def note(self, event: Event) -> None:
        match event:
            case Batch():
                self.received += len(event.records)
            case Lost():
                self.lost += event.records
            case Status():
                missed = event.counters.get("probes_missed", 0)
                self.lost += 0 if self._missed_before is None else max(0, missed - self._missed_before)
                self._missed_before = missed


def levels_in_words(rssi_db: Sequence[float]) -> str:
    return " / ".join(f"{level:.0f}" for level in rssi_db) + " dB above the noise"


def antenna_problem(rssi_db: Sequence[float]) -> str | None:
    listed = levels_in_words(rssi_db)
    if max(rssi_db) < MIN_RSSI_DB:
        return f"The signal is weak: {listed}. Move the routers closer, and check the transmitter's antennas."
    if min(rssi_db) < max(MIN_RSSI_DB, max(rssi_db) - MAX_RSSI_SPREAD_DB):
        return (
            f"Antenna {np.argmin(rssi_db) + 1} is weak: {listed}. Screw the receiver's antennas on tightly and stand "
            "them upright. If they are, move the receiver by a hand's width."
        )
    return None
