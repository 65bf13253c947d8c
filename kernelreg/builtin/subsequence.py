"""The string subsequence kernel of Lodhi and others."""

from typing import Any, Self

import numpy as np

from kernelreg import InputError, integer, positive
from kernelreg.builtin.letters import OnLetters, code_points, ranks_in
from kernelreg.toolkit import Array, spans, spread, squared_norms

# Up to this many possible subsequences, as on DNA, a product of maps beats comparing each pair of strings.
FEW_FEATURES = 4096
# The most numbers in a map that is built: 8 GB.
MAX_ENTRIES = 2**30
# Strings of like length that are compared with another at once, one in each lane of the vector unit.
LANES = 64
# Milliseconds of work: even a small block is shared between threads, and Ctrl-C is heard.
CELLS_AT_ONCE = 2**24


class Subsequence(OnLetters):
    """Σᵤ φᵤ(x) φᵤ(y), where φᵤ sums decay^span over the ways to spell u, of k letters, with gaps allowed.

    For short text and sequences with insertions. Where lengths differ, use normalized(subsequence).
    """

    k: int = integer(3, high=20)
    decay: float = positive(0.5, high=1)

    def block(self, A: Any, B: Any) -> Array:
        alphabet = _alphabet_of([*A, *B])
        if len(alphabet) ** self.k <= FEW_FEATURES:
            return np.asarray(self._mapped(A, alphabet) @ self._mapped(B, alphabet).T)
        if len(A) > len(B):
            return self.block(B, A).T
        values = np.empty((len(A), len(B)))
        order = np.argsort([len(text) for text in B])
        for group in (order[lanes] for lanes in spans(len(B), LANES)):
            values[:, group] = self._compared(A, B[group])
        return values

    def _compared(self, A: Any, group: Any) -> Array:
        from kernelreg.builtin.loops.subsequences import pair_sums

        letters, lengths = code_points(group)
        padded = np.full((lengths.max(), len(lengths)), -1.0)
        padded.T[np.arange(len(padded)) < lengths[:, None]] = letters
        cells = self.k * padded.size * max(map(len, A), default=0)
        pieces = [A[rows] for rows in spans(len(A), CELLS_AT_ONCE // (cells + 1) + 1)] or [A]
        return np.vstack(spread(lambda a: pair_sums(*code_points(a), padded, self.k, self.decay), pieces))

    def diagonal(self, A: Any) -> Array:
        alphabet, values = _alphabet_of(A), np.empty(len(A))
        few = len(alphabet) ** self.k <= FEW_FEATURES
        for rows in spans(len(A), 256 if few else 1):
            values[rows] = (
                squared_norms(self._mapped(A[rows], alphabet)) if few else self._compared(A[rows], A[rows])[0]
            )
        return values

    def _mapped(self, X: Any, alphabet: Array) -> Array:
        from kernelreg.builtin.loops.subsequences import features

        letters, lengths = code_points(X)
        return np.asarray(features(ranks_in(alphabet, letters), lengths, len(alphabet), self.k, self.decay))

    def fit(self, X: Any, weights: Array | None = None) -> Self:
        return super().fit(X, weights).covering(self.domain.check(X))

    def covering(self, X: Any) -> Self:
        return self.with_state(
            alphabet=np.union1d(_alphabet_of(X), self.state.get("alphabet", _alphabet_of("")))
        )

    def feature_count(self, X: Any) -> int:
        return int(len(self.state.get("alphabet", _alphabet_of(X))) ** self.k)

    def feature_block(self, X: Any) -> Array:
        if len(X) * self.feature_count(X) > MAX_ENTRIES:
            raise InputError(f"The map of {self!r} has {self.feature_count(X):,} columns: too many to build.")
        return self._mapped(X, self.state.get("alphabet", _alphabet_of(X)))


def _alphabet_of(texts: Any) -> Array:
    return np.sort(code_points(set("".join(texts)))[0])
