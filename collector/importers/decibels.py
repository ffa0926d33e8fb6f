"""Telling amplitudes from decibels, where both are positive numbers of a similar size."""

import numpy as np

from adapose.arrays import Floats

_MAX_DECIBELS = 150
_MAX_EXACT_DECIBELS = 42  # above this, float32 cannot tell a whole power from the next
_MIN_VALUES = 500
_MIN_NOISE_RATIO = 1.3


def looks_like_decibels(values: Floats) -> bool:
    """Whether real CSI [packets, ..., subcarriers], from consecutive packets, is 20 log10 of the amplitude."""
    if values.size < _MIN_VALUES or values.max() > _MAX_DECIBELS:
        return False
    # A chip gives integers, so the power I² + Q² is a whole number. Under 10 that is too easily true by chance.
    exact = np.unique(values[(values > 10) & (values < _MAX_EXACT_DECIBELS)]).astype(np.float64)
    if len(exact) > 20 and _are_whole(10 ** (exact / 10)):
        return True
    if len(exact) > 20 and _are_whole(exact**2) and not _are_whole(exact):
        return False
    return _has_noise_of_decibels(values)


def _are_whole(numbers: Floats) -> bool:
    return bool((abs(numbers - numbers.round()) < 0.02).mean() > 0.9)


def _has_noise_of_decibels(values: Floats) -> bool:
    """Compare the noise on the weakest fifth of the subcarriers with that on the strongest.

    A receiver adds the same noise to every amplitude. In decibels, a subcarrier 20 dB weaker is ten times as noisy.
    """
    values = values[..., values.any(axis=tuple(range(values.ndim - 1)))]  # without guard subcarriers
    if len(values) < 4 or values.shape[-1] < 12:
        return False
    # Differences over time and frequency remove the channel and the gain, which change smoothly over subcarriers.
    slope_changes = np.diff(np.diff(values[1:], axis=-1), axis=0)
    noise = abs(np.diff(slope_changes, axis=-1))
    if np.median(noise) < np.median(abs(slope_changes)):  # differences make noise grow, so this is a noiseless model
        return False
    # The levels come from the packet before, so that the noise has no part in choosing them.
    levels = values[:-2, ..., 1:-1]
    order, fifth = levels.argsort(axis=-1), levels.shape[-1] // 5
    ends = order[..., :fifth], order[..., -fifth:]
    weak_noise, strong_noise = (np.median(np.take_along_axis(noise, end, axis=-1)) for end in ends)
    weak_level, strong_level = (np.median(np.take_along_axis(levels, end, axis=-1)) for end in ends)
    if not 0 < _MIN_NOISE_RATIO * strong_noise < weak_noise:
        return False
    noise_rise_db, level_fall = 20 * np.log10(weak_noise / strong_noise), strong_level - weak_level
    return bool(level_fall / 2 < noise_rise_db < level_fall * 2)
