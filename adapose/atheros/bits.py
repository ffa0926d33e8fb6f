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
_SAMPLES_PER_PASS = 1 << 16  # keeps the temporaries in the processor's cache


def block_bytes(samples: int | Array) -> int | Array:
    return (samples * 20 + 7) // 8


def unpack(data: Bytes, starts: Ints, shape: CsiShape) -> Complexes:
    """Decode the blocks that begin at `starts` into [blocks, rx, streams, tones]."""
    samples = math.prod(shape)
    csi = np.empty((len(starts), *shape), np.complex64)
    if not len(starts):
        return csi
    size, pairs = int(block_bytes(samples)), (samples + 1) // 2
    blocks = sliding_window_view(data, size)
    rows = min(len(starts), max(1, _SAMPLES_PER_PASS // samples))

    # Read as 32-bit words, a pair's first sample starts at bit 0 of byte 0 and its second at bit 4 of byte 2.
    padded = np.zeros((rows, pairs * 5 + 1), np.uint8)
    unaligned = np.ndarray((rows, 2, pairs), "<u4", padded, strides=(padded.shape[1], 2, 5))
    position = np.arange(samples).reshape(shape[::-1]).T.ravel()
    order, shift = position % 2 * pairs + position // 2, (position % 2 * 4).astype(np.uint32)

    parts = csi.view(np.float32).reshape(len(starts), -1)
    for first in range(0, len(starts), rows):
        count = min(rows, len(starts) - first)
        padded[:count, :size] = blocks[starts[first : first + count]]
        words = unaligned[:count].copy().reshape(count, -1).take(order, axis=1)
        words >>= shift
        # Each part goes to the top of a 16-bit half, so that one arithmetic shift extends both signs.
        halves = (words << 22 | words >> 4 & 0xFFC0).view(np.int16)
        halves >>= 6
        parts[first : first + count] = halves
    return csi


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
