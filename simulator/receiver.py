"""What an Atheros receiver does to the channel before reporting it. The sizes follow real 3 x 114 captures."""

import numpy as np

from adapose.arrays import Complexes, Ints
from adapose.atheros.bits import HIGHEST, LOWEST
from adapose.packets import Packets
from adapose.simulator.channel import TONE_INDEXES

MEAN_POWER_DB = 42.0
GAIN_JITTER_DB, GAIN_SHORTFALL_DB = 1.1, 1.8  # standard deviations; 2.1 together
SLOPE_JITTER_RAD = 0.012  # per tone: the packet's start is found to about 6 ns
NOISE_SHARE = 0.03  # of a chain's RMS; the transmitter's own distortion, so it does not fall with distance
RSSI_AT_1_M_DB = 55.0
RSSI_NOISE_DB = 0.5
_DIRECT_PATH_SLOPE_RAD = 0.03  # the receiver times itself by the first paths, which takes out most of their delay


class Receiver:
    def __init__(self, hardware: np.random.Generator, chains: int = 3) -> None:
        """`hardware` draws what is fixed for one router: each chain's gain, phase and cable delay."""
        gain_db, phase, slope = hardware.normal(0, [[1.5], [np.pi], [0.008]], (3, chains))[..., None]
        band_filter = 1 - 0.45 * (TONE_INDEXES / TONE_INDEXES[-1]) ** 8
        quarter_turn = np.where(TONE_INDEXES > 0, 1j, 1)
        chain = 10 ** (gain_db / 20) * np.exp(1j * (phase + (slope + _DIRECT_PATH_SLOPE_RAD) * TONE_INDEXES))
        self._fixed_response = (chain * band_filter * quarter_turn).astype(np.complex64)

    def measure(self, time_ns: Ints, response: Complexes, rng: np.random.Generator) -> Packets:
        """The packets reported for a true response [packets, rx, tones]."""
        count, chains, tones = response.shape
        csi = response * self._fixed_response
        rms = np.sqrt((csi.real**2 + csi.imag**2).mean(axis=-1, keepdims=True))
        rssi_db = np.rint(RSSI_AT_1_M_DB + 20 * np.log10(rms[..., 0]) + rng.normal(0, RSSI_NOISE_DB, (count, chains)))

        noise = rng.standard_normal((count, chains, tones * 2), np.float32).view(np.complex64)
        csi = csi / rms + noise * np.float32(NOISE_SHARE / np.sqrt(2))
        angle = rng.uniform(0, 2 * np.pi, (count, 1)) + rng.normal(0, SLOPE_JITTER_RAD, (count, 1)) * TONE_INDEXES
        csi *= np.exp(1j * angle.astype(np.float32))[:, None]
        # The automatic gain mostly lands near its target and sometimes well short of it.
        jitter_db = rng.normal(GAIN_SHORTFALL_DB, GAIN_JITTER_DB, rms.shape) - rng.exponential(
            GAIN_SHORTFALL_DB, rms.shape
        )
        csi *= (10 ** ((MEAN_POWER_DB + jitter_db) / 20)).astype(np.float32)
        ten_bits = np.rint(np.ascontiguousarray(csi).view(np.float32)).clip(LOWEST, HIGHEST).view(np.complex64)
        return Packets(time_ns, ten_bits[:, :, None], rssi_db.astype(np.float32))
