"""The default features: the channel's slow state, and the Doppler spectrum of the last quarter second."""

from typing import ClassVar

import numpy as np

from adapose.arrays import Floats
from adapose.frontend.bands import band_means, band_power
from adapose.packets import CsiShape, Packets

TONE_BANDS = 6
DOPPLER_EDGES = np.array([1, 2, 3, 4, 6, 9, 13, 19, 32])  # in FFT bins of 3.9 Hz, which is 0.22 m/s of path length
_ENERGY_FLOOR = 1e-9


class MotionFeatures:
    """Built only from what the receiver's faults leave intact.

    Dividing each chain by its own RMS removes the automatic gain. Multiplying a chain by the conjugate of the next
    removes the random phase, the timing slope and the quarter-turn step, which all chains share.
    """

    can_use_phase: ClassVar[bool] = True
    window_steps = 8
    bins_per_step = 8

    def __init__(self, shape: CsiShape) -> None:
        self._rx = shape.rx
        self._pairs = shape.rx if shape.rx > 2 else shape.rx - 1
        self._per_chain = shape.streams * min(TONE_BANDS, shape.tones)

        # The taper leans towards the present, so that the spectrum lags less.
        age = (np.arange(self.window_steps * self.bins_per_step) + 0.5) / (self.window_steps * self.bins_per_step)
        taper = np.sin(np.pi * age**1.5) ** 2
        self._taper = taper / taper.sum()
        self.groups = {
            "rssi": shape.rx,
            "slow": (shape.rx + 2 * self._pairs) * self._per_chain,
            "motion": (shape.rx + 2 * self._pairs) * (len(DOPPLER_EDGES) - 1),
        }

    def per_packet(self, packets: Packets) -> Floats:
        csi = np.ascontiguousarray(packets.csi)
        power, chain_power = band_power(csi, TONE_BANDS)
        here, following = slice(self._pairs), (np.arange(self._pairs) + 1) % self._rx
        products = band_means(csi[:, here] * csi[:, following].conj(), TONE_BANDS)
        products /= np.sqrt(chain_power[:, here]) * np.sqrt(chain_power[:, following])
        parts = np.isfinite(packets.rssi_db), np.nan_to_num(packets.rssi_db), power
        return np.hstack([part.reshape(len(csi), -1) for part in (*parts, products.real, products.imag)])

    def per_step(self, windows: Floats) -> Floats:
        steps, _, bins = windows.shape
        sizes = np.cumsum([self._rx, self._rx, self._rx * self._per_chain, self._pairs * self._per_chain])
        known, rssi, power, real, imaginary = np.split(windows[..., -self.bins_per_step :].mean(axis=-1), sizes, axis=1)
        rssi = rssi / np.where(known > 0.01, known, np.nan)

        _, _, power_series, real_series, imaginary_series = np.split(windows, sizes, axis=1)
        power_energy = self._energy(power_series.reshape(steps, self._rx, self._per_chain, bins))
        product_series = real_series + 1j * imaginary_series
        product_energy = self._energy(product_series.reshape(steps, self._pairs, self._per_chain, bins))
        receding, approaching = product_energy[..., :0:-1], product_energy[..., 1:]
        spectra = np.concatenate([power_energy[..., 1:], receding, approaching], axis=1)[..., : DOPPLER_EDGES[-1] - 1]
        doppler = np.log(np.add.reduceat(spectra, DOPPLER_EDGES[:-1] - 1, axis=-1) + _ENERGY_FLOOR)
        return np.hstack([rssi, np.log(power + 1e-3), real, imaginary, doppler.reshape(steps, -1)], dtype=np.float32)

    def _energy(self, series: Floats) -> Floats:
        """The spectrum of what changes in [steps, chains, bands, bins], averaged over bands."""
        changing = series - (series * self._taper).sum(axis=-1, keepdims=True)
        spectrum = np.fft.fft(changing * self._taper)
        energy: Floats = (spectrum.real**2 + spectrum.imag**2).mean(axis=2)
        return energy
