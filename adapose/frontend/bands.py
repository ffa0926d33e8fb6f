"""Neighbouring tones, taken together: they fade alike, and their noise averages out."""

import numpy as np

from adapose.arrays import Floats
from adapose.packets import Packets


def band_amplitudes(packets: Packets, bands: int = 12) -> Floats:
    """[packets, chains x bands], with fewer bands if there are fewer tones. Dividing by the RMS removes the gain."""
    tones = packets.shape.tones
    starts = np.arange(min(bands, tones)) * tones // min(bands, tones)
    power = np.add.reduceat(packets.csi.real**2 + packets.csi.imag**2, starts, axis=-1)
    power = power / np.diff(starts, append=tones).astype(np.float32)
    chain_power = np.maximum(power.mean(axis=(2, 3), keepdims=True), np.finfo(np.float32).tiny)
    amplitudes: Floats = np.sqrt(power / chain_power).reshape(len(packets), -1)
    return amplitudes


def doppler_power(amplitudes: Floats) -> Floats:
    """[windows, channels, samples] to [windows, shifts], from 0 to half the sampling rate."""
    changes = (amplitudes - amplitudes.mean(axis=-1, keepdims=True)) * np.hanning(amplitudes.shape[-1])
    power: Floats = (abs(np.fft.rfft(changes)) ** 2).mean(axis=1)
    return power
