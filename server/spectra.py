"""The waterfall and the Doppler view. Both use amplitudes alone, so they work with any radio and without a model."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from adapose.arrays import Floats
from adapose.frontend.bands import band_amplitudes, doppler_power
from adapose.frontend.windower import STEP_NS, Windower
from adapose.packets import CsiShape, Packets
from adapose.server.messages import SignalMessage

BANDS = 19
_WINDOW_STEPS, _BINS_PER_STEP = 12, 4
_MAX_GAP_NS = 400_000_000  # bridges a stream of ten packets a second
_FLOOR = 1e-9


class Spectra:
    def __init__(self) -> None:
        self._stream: tuple[int, CsiShape] | None = None

    def push(self, pieces: list[Packets], shown_offset_ns: int) -> Iterator[SignalMessage]:
        for stream, run in groupby(pieces, lambda packets: (packets.boot_id, packets.shape)):
            if stream != self._stream:
                self._stream, self._windower = stream, Windower(_WINDOW_STEPS, _BINS_PER_STEP, _MAX_GAP_NS)
            packets = Packets.join(run)
            amplitudes = band_amplitudes(Packets(packets.time_ns, packets.csi[:, :, :1], packets.rssi_db), BANDS)
            for first_step, windows in self._windower.push(packets.time_ns, amplitudes):
                yield SignalMessage(
                    time=(first_step * STEP_NS + shown_offset_ns) / 1e9,
                    amplitudes_db=_in_db(windows[..., -_BINS_PER_STEP:].mean(axis=-1) ** 2),
                    doppler_db=_in_db(doppler_power(windows)),
                )


def _in_db(power: Floats) -> list[list[float]]:
    rows: list[list[float]] = (10 * np.log10(power + _FLOOR)).round(1).tolist()
    return rows
