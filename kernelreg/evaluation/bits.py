"""Dot products of wide rows of truth values, 64 at a time."""

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.evaluation.jit import jit

ONES, PAIRS, NIBBLES, BYTES = (np.uint64(0x0101010101010101 * byte) for byte in (0x55, 0x33, 0x0F, 0x01))


def blank(height: int, width: int) -> Array:
    return np.empty((height, -(-width // 64)), np.uint64)


def packed(truths: Array) -> Array:
    octets = np.packbits(truths, axis=1)
    return np.pad(octets, ((0, 0), (0, -octets.shape[1] % 8))).view(np.uint64)


@jit
def shared_bits(rows: Array, columns: Array) -> Array:
    """A matrix product in which two words multiply to the number of bits set in both."""
    shared = np.empty((len(rows), columns.shape[1]))
    counts = np.empty(columns.shape[1], np.uint64)
    for i in range(len(rows)):
        counts[:] = 0
        for place, word in enumerate(rows[i]):
            if word:
                for j in range(len(counts)):
                    # The compiler knows this sequence, and uses the processor's own bit count for it.
                    v = word & columns[place, j]
                    v -= (v >> np.uint64(1)) & ONES
                    v = (v & PAIRS) + ((v >> np.uint64(2)) & PAIRS)
                    counts[j] += (((v + (v >> np.uint64(4))) & NIBBLES) * BYTES) >> np.uint64(56)
        for j in range(len(counts)):
            shared[i, j] = counts[j]
    return shared
