"""The CSI block: 10-bit values in one stream of bits.

Bits run least significant first, whatever the byte order of the record's header. A sample is its imaginary part, then
its real part. The receive chain changes fastest, then the stream, then the tone. Two samples fill five bytes.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adapose.arrays import Array, Bytes, Complexes, Ints
from adapose.packets import CsiShape

LOWEST, HIGHEST = -512, 511
_SAMPLES_PER_PASS = 1 << 17  # keeps the temporaries in the processor's cache


def block_bytes(samples: int | Array) -> int | Array:
    return (samples * 20 + 7) // 8


def unpack(data: Bytes, starts: Ints, shape: CsiShape) -> Complexes:
    """Decode the blocks that begin at `starts` into [blocks, rx, streams, tones].

    The result keeps the chip's order in memory, because putting the tones last would double the time.
    """
    samples = math.prod(shape)
    size, pairs = int(block_bytes(samples)), (samples + 1) // 2
    parts = np.empty((len(starts), samples * 2), np.float32)
    rows = max(1, min(len(starts), _SAMPLES_PER_PASS // samples))
    padded = np.zeros((rows, pairs * 5 + 3), np.uint8)
    five_bytes_apart = np.ndarray((rows, pairs), "<u8", padded, strides=(padded.shape[1], 5))
    blocks = sliding_window_view(data, size) if len(starts) else data
    for first in range(0, len(starts), rows):
        count = min(rows, len(starts) - first)
        padded[:count, :size] = blocks[starts[first : first + count]]
        wide = five_bytes_apart[:count].copy()
        # Each sample goes to a 32-bit word, and each part to the top of a half, so one shift extends both signs.
        words = wide.view(np.uint32)
        second = wide << 12
        wide &= 0xFFFFF
        second &= 0xFFFFF << 32
        wide |= second
        real = words >> 4
        real &= 0xFFC0
        words <<= 22
        words |= real
        halves = wide.view(np.int16)
        halves >>= 6
        parts[first : first + count] = halves[:, : samples * 2]
    return parts.view(np.complex64).reshape(len(starts), *shape[::-1]).transpose(0, 3, 2, 1)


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
