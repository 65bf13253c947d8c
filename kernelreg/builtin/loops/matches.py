"""Substrings that match at the same place, or nearly, between one string and many."""

import numpy as np

from kernelreg import jit
from kernelreg.builtin.loops import step
from kernelreg.toolkit import Array


@step
def _extend(letter: int, others: Array, degree: int, runs: Array, totals: Array) -> None:
    """A run of r equal letters ends one match of each length up to r."""
    top, twice = np.int32(degree), np.int32(2 * degree + 1)
    for j in range(len(runs)):
        run = np.int32(min(np.int32(runs[j] + 1), top) if others[j] == letter else 0)
        runs[j] = run
        totals[j] += np.int32(run * np.int32(twice - run))


@jit
def match_sums(a: Array, lengths: Array, b: Array, degree: int, shift: int, out: Array, first: int) -> None:
    """`b` has a column for each string. Fills `out` from the column `first` on."""
    runs, totals = np.empty(b.shape[1], np.int32), np.empty(b.shape[1], np.int32)
    stretch = (2**31 - 1) // (degree * (degree + 1))  # the places whose total an int32 holds
    for i in range(len(a)):
        row = out[i, first : first + len(runs)]
        row[:] = 0
        for offset in range(-shift, shift + 1):
            weight = (0.5 / (abs(offset) + 1) if offset else 1.0) / (degree * (degree + 1))
            end = min(lengths[i], len(b) - offset)
            runs[:] = 0
            for start in range(max(0, -offset), end, stretch):
                totals[:] = 0
                for place in range(start, min(start + stretch, end)):
                    _extend(a[i, place], b[place + offset], degree, runs, totals)
                for j in range(len(row)):
                    row[j] += weight * totals[j]
