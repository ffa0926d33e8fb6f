"""The default features: the room's fingerprint, and the speed and direction of the body's echo."""

from typing import ClassVar

import numpy as np

from adapose.arrays import Complexes, Floats
from adapose.frontend.windower import STEP_NS
from adapose.packets import CsiShape, Packets

DOPPLER_HZ = np.array([2.5, 5, 9, 16, 28])  # at 5 GHz, 17 Hz is a path that changes by a metre a second
LAGS = 5
_TONES_IN_40_MHZ = 114
_CYCLES_PER_FILTER, _SHORTEST_FILTER_S = 2, 0.09
_ENERGY_FLOOR = 1e-7


class MotionFeatures:
    """Built only from what the receiver's faults leave intact.

    Dividing each chain by its own RMS removes the automatic gain. Multiplying one chain by the conjugate of another, or
    of itself, removes the random phase, the timing slope and the quarter-turn step, which all chains share.

    A Fourier transform of that product over the tones sorts it by lag. A positive lag holds the first chain's early
    paths, the body's echo among them, times the second chain's late ones, which serve as a steady reference.
    """

    can_use_phase: ClassVar[bool] = True
    ample_rate_hz: ClassVar[float] = 100
    window_steps = 16
    bins_per_step = 4

    def __init__(self, shape: CsiShape) -> None:
        self._shape = shape
        self._to_lags = _lag_transform(shape.tones)
        # At 40 MHz the first lag is 25 ns, and the echo's own bounces still reach that far.
        self._reference_lags = slice(shape.tones >= _TONES_IN_40_MHZ, None)
        self._filters = _time_filters(self.window_steps * self.bins_per_step, self.bins_per_step)
        self.groups = {
            "fingerprint": 3 * shape.rx * shape.streams * (3 * LAGS + 1),
            "rssi": shape.rx,
            "motion": 2 * len(DOPPLER_HZ) * (2 + 2 * (1 + 2 * shape.rx)),
        }

    def per_packet(self, packets: Packets) -> Floats:
        """For each chain: its lags against itself, the next chain and the one before, and lag zero against the next."""
        csi = packets.csi.astype(np.complex64, order="C")
        csi /= np.sqrt(np.vecdot(csi, csi).real.mean(axis=2)[..., None, None] / csi.shape[-1] + 1e-20)
        conjugate = csi.conj()
        products = np.stack([csi * conjugate, csi * np.roll(conjugate, -1, axis=1) * packets.has_phase], axis=1)
        # One small matrix for each packet: a large one wakes BLAS's threads, which then spin between live steps.
        transformed = products.reshape(len(csi), -1, csi.shape[-1]) @ self._to_lags
        own, crossed = transformed.reshape(*products.shape[:-1], -1).swapaxes(0, 1)
        with_previous = np.roll(crossed[..., -LAGS:], 1, axis=1).conj()
        lags = np.concatenate([own[..., :LAGS], crossed[..., :LAGS], with_previous, crossed[..., [LAGS]]], axis=-1)
        parts = np.isfinite(packets.rssi_db), np.nan_to_num(packets.rssi_db), lags.real, lags.imag
        return np.hstack([part.reshape(len(csi), -1) for part in parts])

    def per_step(self, windows: Floats) -> Floats:
        steps, (rx, streams, _) = len(windows), self._shape
        filtered = (windows @ self._filters).view(np.complex128)
        known, rssi = np.split(filtered[:, : 2 * rx, 0].real, 2, axis=1)
        real, imaginary = np.split(filtered[:, 2 * rx :].astype(np.complex64), 2, axis=1)
        # The filters for negative shifts are the conjugates of those for positive ones.
        lags = np.concatenate([real + 1j * imaginary, real[..., 2:].conj() + 1j * imaginary[..., 2:].conj()], axis=-1)
        lags = lags.reshape(steps, rx, streams, 3 * LAGS + 1, -1)

        newest, doppler_energy = lags[..., 0], _energy(lags[..., 2:]).mean(axis=(1, 2))
        parts = (
            newest.real,
            newest.imag,
            np.log(_energy(newest) + 10 * _ENERGY_FLOOR),
            rssi / np.where(known > 0.01, known, np.nan),
            np.log(doppler_energy[:, :-1].sum(axis=1) + _ENERGY_FLOOR),
            np.log(doppler_energy[:, -1] + _ENERGY_FLOOR),
            *self._echoes(lags[:, :, :, :-1].reshape(steps, rx, streams, 3, LAGS, -1)[..., self._reference_lags, :]),
        )
        return np.hstack([part.reshape(steps, -1) for part in parts], dtype=np.float32)

    def _echoes(self, lags: Complexes) -> list[Floats]:
        """From [steps, rx, streams, partners, lags, filters].

        Matching the changes against the window's mean gives the echo relative to the early paths, whatever the room and
        the cables. The automatic gain mirrors some of it in Doppler, which cancels in the difference of two chains.
        """
        mean, changes = lags[..., 1], lags[..., 2:]
        matched, weight = (mean.conj()[..., None, :] @ changes)[..., 0, :], _energy(mean).sum(axis=-1)[..., None] + 1e-9
        by_partner = matched / weight
        each_chain = matched.sum(axis=3) / weight.sum(axis=3)
        differences = by_partner[:, :, :, 1] - np.roll(by_partner[:, :, :, 2], -1, axis=1)
        return [*_strength_and_direction(each_chain), *_strength_and_direction(differences)]


def _strength_and_direction(echo: Complexes) -> tuple[Floats, Floats, Floats]:
    """From [steps, rx, streams, shifts]. The phase from one antenna to the next says where the echo came from."""
    energy = _energy(echo).mean(axis=(1, 2)) + _ENERGY_FLOOR
    coherence = (echo * np.roll(echo, -1, axis=1).conj()).mean(axis=2) / energy[:, None]
    return np.log(energy), coherence.real, coherence.imag


def _lag_transform(tones: int) -> Complexes:
    """[tones, lags]: the positive lags, zero, and the negative ones. A flat spectrum shows only at zero."""
    tone = np.arange(tones)[:, None] + 0.5
    taper, lags = np.sin(np.pi * tone / tones), np.arange(1, LAGS + 1) / min(tones, _TONES_IN_40_MHZ)
    positive = _without_mean(taper, np.exp(-2j * np.pi * tone * lags))
    return np.hstack([positive, taper, positive.conj()], dtype=np.complex64) / np.float32(tones)


def _time_filters(bins: int, bins_per_step: int) -> Floats:
    """[bins, filters] as real pairs: the newest step's mean, the window's mean, and each Doppler shift."""
    bin_s = STEP_NS / 1e9 / bins_per_step
    age_s = (np.arange(bins)[::-1, None] + 0.5) * bin_s
    lengths_s = (_CYCLES_PER_FILTER / DOPPLER_HZ).clip(_SHORTEST_FILTER_S, bins * bin_s)
    # The taper leans towards the present, so that the spectrum lags less.
    taper = np.sin(np.pi * (1 - age_s / lengths_s).clip(0) ** 1.5) ** 2
    doppler = _without_mean(taper, np.exp(2j * np.pi * DOPPLER_HZ * age_s))
    means = (age_s < STEP_NS / 1e9) / bins_per_step, np.full_like(age_s, 1 / bins)
    return np.hstack([*means, doppler / np.linalg.norm(doppler, axis=0)]).view(np.float64)


def _without_mean(taper: Floats, waves: Complexes) -> Complexes:
    tapered: Complexes = taper * (waves - (taper * waves).sum(axis=0) / taper.sum(axis=0))
    return tapered


def _energy(values: Complexes) -> Floats:
    return values.real**2 + values.imag**2
