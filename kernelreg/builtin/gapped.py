"""The gapped k-mer kernel of Ghandi and others."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from kernelreg import InputError, integer
from kernelreg.builtin.letters import OnLetters, code_points, place_factors, windows
from kernelreg.toolkit import MAX_PATTERNS, Counting, scrambled


class Gapped(OnLetters, Counting):
    """As spectrum, over runs of `length` letters with any `gaps` of them left open: for motifs in DNA.

    Where lengths differ, use normalized(gapped).
    """

    length: int = integer(6, high=32)
    gaps: int = integer(2, low=0, high=31)

    def _kept_places(self, windows: int = 1) -> Iterator[tuple[int, ...]]:
        if self.gaps >= self.length:
            raise InputError(f"{self!r} leaves no letter to compare: gaps must be below length.")
        if (needed := comb(self.length, self.gaps) * max(windows, 1)) > MAX_PATTERNS:
            raise InputError(f"{self!r} needs {needed:,} patterns on this data. Lower length or gaps.")
        return combinations(range(self.length), self.length - self.gaps)

    def patterns(self, X: Any) -> tuple[Any, ...]:
        letters, lengths = code_points(X)
        starts, sizes = windows(lengths, self.length)
        choices, tokens = list(self._kept_places(len(starts))), scrambled(letters)
        placed = [tokens[starts + at] * factor for at, factor in enumerate(place_factors(self.length))]
        codes = np.column_stack([sum(placed[at] for at in kept) for kept in choices])
        return codes.ravel(), sizes * len(choices)

    def pattern_names(self, x: str, columns: Any) -> Iterator[str]:
        for kept in self._kept_places():
            rows = (x[at:] if at in kept else "_" * len(x[at:]) for at in range(self.length))
            yield from map("".join, zip(*rows, strict=False))
