"""Where the subcarriers lie in the list that a board prints.

The list has one bin (two numbers) for each FFT output of each training field. The layouts follow ESP-IDF's guide to
Wi-Fi CSI, and the table in Espressif's esp-radar component.
"""

from typing import NamedTuple

import numpy as np

from adapose.arrays import Array, Ints

_LEGACY_BINS = 64
# Subcarrier numbers, counted from the centre of the channel.
_LEGACY, _HT20, _HT40, _HE20 = np.r_[-26:0, 1:27], np.r_[-28:0, 1:29], np.r_[-58:-1, 2:59], np.r_[-122:-1, 2:123]


class Layout(NamedTuple):
    name: str
    """The training field that is read."""
    bins: Ints
    """Indexes into the list's bins, by rising frequency."""


def _centre_first(name: str, subcarriers: Ints, field_bins: int, first_bin: int = 0) -> Layout:
    """A field in the order 0 to N, then -N to -1."""
    return Layout(name, first_bin + subcarriers % field_bins)


def _rising(name: str, subcarriers: Ints, field_bins: int) -> Layout:
    """A field in the order -N to N."""
    return Layout(name, subcarriers + field_bins // 2)


# The first four bytes may be invalid, and subcarrier 1 can lie in them. It is always left out, to give one shape.
_CLASSIC_LEGACY = _centre_first("legacy", _LEGACY[_LEGACY != 1], _LEGACY_BINS)
_CLASSIC_LEGACY_BESIDE_SECONDARY = _rising("legacy", _LEGACY[_LEGACY != 1], _LEGACY_BINS)

# The tables below are by the number of bins in the list. With STBC a second field follows, which is not read.
_CLASSIC_HT40 = {
    first_bin + fields * field_bins: _centre_first("HT40", _HT40, field_bins, first_bin)
    for first_bin in (0, _LEGACY_BINS)  # the legacy field can be switched off
    for field_bins, fields in ((128, 1), (121, 1), (121, 2))
}
_C5 = {
    **dict.fromkeys((57, 114), _centre_first("HT20", _HT20, 57)),
    **dict.fromkeys((117, 234), _centre_first("HT40", _HT40, 117)),
    245: _centre_first("HE20", _HE20, 245),
}
_C6 = {64: _rising("20 MHz", _LEGACY, 64), 128: _rising("HT40", _HT40, 128), 256: _rising("HE20", _HE20, 256)}
# esp-radar has removed the empty bins already. After the 52 of the legacy field come those of the HT fields.
_RADAR = {
    **dict.fromkeys((52, 108, 164, 276), Layout("legacy", np.arange(52))),
    **{bins: Layout(name, np.arange(bins)) for name, bins in (("HT20", 56), ("HT40", 114), ("HE20", 242))},
}
_RADAR_HT40 = dict.fromkeys((164, 276), Layout("HT40", np.arange(52, 164)))


def classic_layout(bin_count: int, *, is_40_mhz: bool, has_secondary_channel: bool) -> Layout | None:
    """The layout on the ESP32, S2, S3 and C3: the HT field of a 40 MHz frame, or else the legacy field.

    Every frame has the legacy field, so 20 MHz frames of all standards can be used together.
    """
    if is_40_mhz and bin_count != _LEGACY_BINS:
        return _CLASSIC_HT40.get(bin_count)
    if bin_count not in (64, 128, 188, 190, 192):
        return None
    return _CLASSIC_LEGACY_BESIDE_SECONDARY if has_secondary_channel else _CLASSIC_LEGACY


def wifi6_layout(values: Array, *, is_first_word_invalid: bool) -> Layout | None:
    """The layout on the C5, C6 and C61, whose lines do not state the frame's width. `values` has one for each bin."""
    bin_count = len(values)
    # On the C6, two STBC fields are as long as one field of twice the width. Each of the two has an empty centre.
    if bin_count in (128, 256) and not values[[bin_count // 4, 3 * bin_count // 4]].any():
        bin_count //= 2
    layout = (_C5 | _C6).get(bin_count)
    if layout and is_first_word_invalid:
        return layout._replace(bins=layout.bins[layout.bins > 1])
    return layout


def radar_layout(bin_count: int, *, is_40_mhz: bool) -> Layout | None:
    """The layout that the esp-radar console prints."""
    return (_RADAR | _RADAR_HT40 if is_40_mhz else _RADAR).get(bin_count)
