"""The CSI block: 10-bit values in one stream of bits.

Bits run least significant first, whatever the byte order of the record's header. A sample is its imaginary part, then
its real part. The receive chain changes fastest, then the stream, then the tone. Two samples fill five bytes.
"""

import math

import numpy as np

from adapose.arrays import Array, Bytes, Complexes, Floats, Ints
from adapose.packets import CsiShape

LOWEST, HIGHEST = -512, 511
_SAMPLES_PER_PASS = 1 << 17  # keeps the temporaries in the processor's cache


def block_bytes(samples: int | Array) -> int | Array:
    return (samples * 20 + 7) // 8


def unpack(data: Bytes, starts: Ints, shape: CsiShape) -> Complexes:
    """Decode the blocks that begin at `starts` into [blocks, rx, streams, tones].

    The result keeps the chip's order in memory, because putting the tones last would double the time.
    """
    parts = np.empty((len(starts), math.prod(shape) * 2), np.float32)
    rows = max(1, _SAMPLES_PER_PASS // math.prod(shape))
    for first in range(0, len(starts), rows):
        _unpack_into(parts[first : first + rows], data, starts[first : first + rows])
    return parts.view(np.complex64).reshape(len(starts), *shape[::-1]).transpose(0, 3, 2, 1)


def _unpack_into(parts: Floats, data: Bytes, starts: Ints) -> None:
    samples = parts.shape[1] // 2
    pairs = (samples + 1) // 2
    reach = pairs * 5 + 3  # a pair is read as eight bytes
    if starts.max() + reach > len(data):
        data, starts = np.pad(data[starts.min() :], (0, 8)), starts - starts.min()
    wide = np.ndarray((len(data) - reach + 1, pairs), "<u8", data, strides=(1, 5))[starts]

    # Each sample of a pair goes to a 32-bit word of its own.
    second = wide << 12
    second &= 0xFFFFF << 32
    wide &= 0xFFFFF
    wide |= second
    # Each part goes to the top of a 16-bit half, so that one arithmetic shift extends both signs.
    words, halves = wide.view(np.uint32), wide.view(np.int16)
    real = words >> 4
    real &= 0xFFC0
    words <<= 22
    words |= real
    halves >>= 6
    parts[:] = halves[:, : samples * 2]


def pack(csi: Complexes) -> Bytes:
    """Encode [blocks, rx, streams, tones] of whole numbers from -512 to 511 into [blocks, bytes]."""
    count, samples = len(csi), math.prod(csi.shape[1:])
    ordered = csi.transpose(0, 3, 2, 1).reshape(count, samples)
    words = np.zeros((count, samples + samples % 2), np.int64)
    words[:, :samples] = ordered.imag.astype(np.int32) & 0x3FF | (ordered.real.astype(np.int32) & 0x3FF) << 10
    pairs = (words[:, 0::2] | words[:, 1::2] << 20).astype("<u8")
    packed: Bytes = pairs[..., None].view(np.uint8)[..., :5].reshape(count, pairs.shape[1] * 5)
    return packed[:, : block_bytes(samples)]


def is_packable(csi: Array) -> bool:
    parts = np.stack([csi.real, csi.imag])
    return np.iscomplexobj(csi) and bool((parts == np.clip(np.rint(parts), LOWEST, HIGHEST)).all())
