"""The two ways to the subsequence kernel: pair by pair, and through its map."""

import numpy as np

from kernelreg import jit
from kernelreg.builtin.loops import step
from kernelreg.toolkit import Array


@step
def _read(letter: int, others: Array, decay: float, open_: Array, running: Array, total: Array) -> None:
    """Take in one more letter of the string.

    open_[n, j] sums the shared subsequences of n letters, decayed up to this letter and the other's j-th.
    """
    k, (longest, lanes) = len(open_), others.shape
    for j in range(longest):
        for lane in range(lanes):
            total[lane] += open_[k - 1, j, lane] * (others[j, lane] == letter)
    for n in range(k - 1, 0, -1):
        running[:] = 0
        for j in range(longest):
            shorter, longer, other = open_[n - 1, j], open_[n, j + 1], others[j]
            for lane in range(lanes):
                running[lane] = decay * (running[lane] + decay * shorter[lane] * (other[lane] == letter))
                longer[lane] = decay * longer[lane] + running[lane]


@jit
def pair_sums(letters: Array, lengths: Array, others: Array, k: int, decay: float) -> Array:
    """The kernel between each string and each column of `others`, which are padded with −1."""
    longest, lanes = others.shape
    values, open_, running = (
        np.zeros((len(lengths), lanes)),
        np.empty((k, longest + 1, lanes)),
        np.empty(lanes),
    )
    start = 0
    for i, length in enumerate(lengths):
        open_[0], open_[1:] = decay * decay, 0
        for letter in letters[start : start + length]:
            _read(letter, others, decay, open_, running, values[i])
        start += length
    return values


@jit
def features(ranks: Array, lengths: Array, size: int, k: int, decay: float) -> Array:
    """φ of each string, whose letters are ranks in an alphabet of this size, or −1 for one outside it."""
    table = np.zeros((len(lengths), size**k))
    # The open subsequences of 0 to k − 1 letters, one level after another.
    levels = np.zeros(k + 1, np.int64)
    for n in range(k):
        levels[n + 1] = levels[n] + size**n
    open_ = np.empty(levels[k])
    start = 0
    for i, length in enumerate(lengths):
        open_[:] = 0
        for rank in ranks[start : start + length]:
            open_[0] = 1
            for u in range(len(open_)):
                open_[u] *= decay
            for n in range(k - 1 if rank >= 0 else -1, -1, -1):
                shorter = open_[levels[n] : levels[n + 1]]
                longer = (table[i] if n == k - 1 else open_[levels[n + 1] :])[rank * len(shorter) :]
                for u in range(len(shorter)):
                    longer[u] += shorter[u]
        start += length
    return table
