"""Neighbouring tones, taken together: they fade alike, and their noise averages out."""

import numpy as np

from adapose.arrays import Array, Floats
from adapose.packets import Packets


def band_means(per_tone: Array, bands: int) -> Array:
    """[..., tones] to [..., bands], or to fewer if there are fewer tones."""
    tones = per_tone.shape[-1]
    starts = np.arange(min(bands, tones)) * tones // min(bands, tones)
    means: Array = np.add.reduceat(per_tone, starts, axis=-1) / np.diff(starts, append=tones).astype(np.float32)
    return means


def band_power(csi: Array, bands: int) -> tuple[Floats, Floats]:
    """Each band's power over its chain's, which removes the automatic gain; and the chain's, [packets, rx, 1, 1]."""
    power = band_means(csi.real**2 + csi.imag**2, bands)
    chain_power = np.maximum(power.mean(axis=(2, 3), keepdims=True), np.finfo(np.float32).tiny)
    return power / chain_power, chain_power


def band_amplitudes(packets: Packets, bands: int = 12) -> Floats:
    """[packets, chains x bands], free of the receiver's gain."""
    return np.sqrt(band_power(packets.csi, bands)[0]).reshape(len(packets), -1)
