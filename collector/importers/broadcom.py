"""CSI as Broadcom's chips give it: one 32-bit word for each FFT bin, in the order 0 to N, then -N to -1."""

from functools import cache
from typing import NamedTuple

import numpy as np

from adapose.arrays import Array, Complexes, Ints


class _FloatFormat(NamedTuple):
    """From the top bit: a sign and a mantissa for the real part, the same for the imaginary, and a signed exponent."""

    mantissa_bits: int
    exponent_bits: int


# By the chip's number in a packet. The 4339 and 43455c0 give two 16-bit integers instead.
CHIPS: dict[int, _FloatFormat | None] = {
    **dict.fromkeys((0x0001, 0x0065, 0xA6DC)),
    **dict.fromkeys((0x0003, 0xDEAD), _FloatFormat(8, 5)),  # 4358
    **dict.fromkeys((0x006A, 0xE834), _FloatFormat(11, 6)),  # 4366c0
}
# By the size of the FFT. The chip fills the guard and centre bins with numbers that would swamp the rest.
SUBCARRIERS = {64: np.r_[-28:0, 1:29], 128: np.r_[-58:-1, 2:59], 256: np.r_[-122:-1, 2:123]}

_BINS_IN_20_MHZ = 64
_INNER_BINS = slice(8, 56)  # of a 20 MHz band: frames of every width fill them, apart from the centre
_MAX_NOISE_POWER_SHARE = 0.1
_MAX_NOISE_CORRELATION = 0.6


def unpack(words: Array, chip: int) -> Complexes:
    """Turn [packets, bins] little-endian words into complex values.

    csiread is not used, because it shifts the floating-point formats into 32-bit integers, which overflow.
    """
    if not (form := CHIPS[chip]):
        return words.view("<i2").astype(np.float32).view(np.complex64)
    fields = words.astype(np.int64)
    half_range = 1 << form.exponent_bits - 1
    exponent = (fields + half_range) % (2 * half_range) - half_range
    imaginary_field = fields >> form.exponent_bits
    real_field = imaginary_field >> form.mantissa_bits + 1
    real, imaginary = (_signed_mantissa(field, form.mantissa_bits) for field in (real_field, imaginary_field))
    values: Complexes = ((real + 1j * imaginary) * np.exp2(exponent)).astype(np.complex64)
    return values


def subcarriers(bins: int, *, has_status_word: bool) -> Ints:
    """The bins that hold CSI, by rising frequency. The status word covers 28 to 30 at 20 MHz, and else 0 to 2."""
    numbers: Ints = SUBCARRIERS[bins]
    overwritten = 28 if bins == _BINS_IN_20_MHZ else 2
    return numbers[numbers != overwritten] if has_status_word else numbers


def occupied_bands(spectra: Complexes) -> list[str]:
    """Say for each of [packets, bins] which part of the channel its frame filled, in words.

    The chip reports its whole channel even for a narrower frame, and no header tells them apart. The rest is then
    noise: it is weak and, unlike a fade, its neighbouring bins are not correlated.
    """
    bands = np.fft.fftshift(spectra, axes=1).reshape(len(spectra), -1, _BINS_IN_20_MHZ)[..., _INNER_BINS]
    power = np.vecdot(bands, bands).real
    correlation = abs(np.vecdot(bands[..., 1:], bands[..., :-1]))
    is_weak = power < _MAX_NOISE_POWER_SHARE * power.max(axis=1, keepdims=True)
    is_filled = ~(is_weak & (correlation < _MAX_NOISE_CORRELATION * power))
    band_count = bands.shape[1]
    lowest, highest = is_filled.argmax(axis=1), band_count - 1 - is_filled[:, ::-1].argmax(axis=1)
    return [_band_name(*ends, band_count) for ends in zip(lowest.tolist(), highest.tolist(), strict=True)]


@cache
def _band_name(lowest: int, highest: int, band_count: int) -> str:
    """A frame is 20, 40 or 80 MHz wide, and starts at a multiple of its width."""
    width = 1
    while lowest // width != highest // width:
        width *= 2
    if width == band_count:
        return f"{20 * width} MHz"
    places = ("lower", "upper") if band_count == 2 * width else ("lowest", "second", "third", "highest")
    return f"the {places[lowest // width]} {20 * width} MHz of {20 * band_count} MHz"


def _signed_mantissa(field: Ints, bits: int) -> Ints:
    magnitude = field % (1 << bits)
    return np.where(field >> bits & 1, -magnitude, magnitude)
