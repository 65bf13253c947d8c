"""The mismatch kernel of Leslie, Eskin and Noble."""

from collections.abc import Iterator
from itertools import chain, combinations, product
from math import comb, sqrt
from typing import Any, Self

import numpy as np

from kernelreg import InputError, integer
from kernelreg.builtin.letters import OnLetters, code_points, place_factors, ranks_in, windows
from kernelreg.toolkit import MAX_PATTERNS, Array, Counting, cached_property, scrambled


class Mismatch(OnLetters, Counting):
    """As spectrum, but a k-mer counts for all within m substitutions of it: for mutated DNA and proteins.

    `alphabet` is the training data's letters unless set (ACGT until fitted). k-mers with others are skipped.
    """

    k: int = integer(5, high=32)
    m: int = integer(1, low=0, high=2)
    alphabet: str = ""

    def fit(self, X: Any, weights: Array | None = None) -> Self:
        X = self.domain.check(X)
        seen = "".join(sorted(set("".join(X if weights is None else X[np.asarray(weights) > 0]))))
        return Counting.fit(self if self.alphabet else self.with_params(alphabet=seen or "ACGT"), X, weights)

    def known_letters(self) -> tuple[str, bool]:
        return self.alphabet or "ACGT", True

    @cached_property
    def _alphabet(self) -> Array:
        return np.unique(code_points([self.alphabet or "ACGT"])[0])

    def _common_neighbours(self, distance: int) -> int:
        """How many k-mers lie within m of both of two that differ in this many places."""
        size, total = len(self._alphabet), 0
        # A neighbour changes `both` places where they agree. Elsewhere it follows one, the other or neither.
        for both, one, neither in product(range(self.m + 1), repeat=3):
            other = distance - one - neither
            if other >= 0 and both + neither + max(one, other) <= self.m:
                ways = comb(self.k - distance, both) * comb(distance, neither) * comb(distance - neither, one)
                total += ways * (size - 1) ** both * max(size - 2, 0) ** neither
        return total

    @cached_property
    def _blank_weights(self) -> dict[int, int]:
        """The kernel as a weighted sum of spectra with so many places left blank."""
        weights: dict[int, int] = {}
        for d in range(min(2 * self.m, self.k), -1, -1):
            weights[d] = self._common_neighbours(d) - sum(
                w * comb(self.k - d, j - d) for j, w in weights.items()
            )
        return weights

    def patterns(self, X: Any) -> tuple[Any, ...]:
        letters, lengths = code_points(X)
        starts, sizes = windows(lengths, self.k)
        ranks = ranks_in(self._alphabet, letters)[starts[:, None] + np.arange(self.k)]
        whole = (ranks >= 0).all(axis=1)
        sizes = np.bincount(np.repeat(np.arange(len(X)), sizes)[whole], minlength=len(X))
        codes, weights = self._neighbourhoods(ranks[whole])
        return codes.ravel(), sizes * len(weights), np.tile(weights, len(codes))

    def pattern_names(self, x: str, columns: Any) -> Iterator[str]:
        alphabet = self.known_letters()[0]
        for at in range(len(x) - self.k + 1):
            near = {x[at : at + self.k]} if set(x[at : at + self.k]) <= set(alphabet) else set()
            for _ in range(self.m):
                near = {
                    u[:p] + letter + u[p + 1 :] for u in near for p in range(self.k) for letter in alphabet
                }
            yield from sorted(near)

    def _neighbourhoods(self, kmers: Array) -> tuple[Array, Array]:
        """The codes that each k-mer counts for, and their weights."""
        size = len(self._alphabet)
        # Blanks need far fewer patterns than substitutions do, but give a map only if no weight is negative.
        blanks = min(self._blank_weights.values()) >= 0
        weights = self._blank_weights if blanks else dict.fromkeys(range(self.m + 1), 1)
        choices = 1 if blanks else size - 1
        each = sum(comb(self.k, j) * choices**j for j, weight in weights.items() if weight)
        if each * len(kmers) > MAX_PATTERNS:
            raise InputError(f"{self!r} needs {each * len(kmers):,} patterns on this data. Lower k or m.")
        letters = scrambled(np.arange(size))[:, None] * place_factors(self.k)
        own = letters[kmers, np.arange(self.k)]
        substituted = () if blanks else range(self.k)
        others = [letters[(kmers[:, [p]] + np.arange(1, size)) % size, p] for p in substituted]
        codes, factors, unchanged = [], [], own.sum(axis=1, keepdims=True)
        for places in chain(*(combinations(range(self.k), j) for j, weight in weights.items() if weight)):
            changed = unchanged - own[:, places].sum(axis=1, keepdims=True)
            for p in () if blanks else places:
                changed = (changed[:, :, None] + others[p][:, None]).reshape(
                    len(kmers), changed.shape[1] * choices
                )
            codes.append(changed)
            factors += [sqrt(weights[len(places)])] * changed.shape[1]
        return np.hstack(codes), np.array(factors)
