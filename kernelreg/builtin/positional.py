"""The weighted degree kernel of Rätsch, Sonnenburg and Schölkopf."""

from typing import Any

import numpy as np

from kernelreg import InputError, integer
from kernelreg.builtin.letters import OnLetters, code_points
from kernelreg.toolkit import Array, Bundle, spans, tallied

# Strings that are compared with another at once, one in each lane of the vector unit.
LANES = 256


class WeightedDegree(OnLetters):
    """Σ β_d over all substrings, of d ≤ degree letters, that match in place: for aligned sequences.

    β_d = 2(degree − d + 1) / (degree (degree + 1)). With `shift`, a match that lies s ≤ shift places away
    counts too, times 1 / (2(s + 1)). Places count from the start, so lengths may differ.
    """

    degree: int = integer(3, high=100)
    shift: int = integer(0, low=0, high=1000)

    def prepare(self, X: Any) -> Bundle:
        """Code points, in rows that are filled up with −1, and their lengths."""
        letters, lengths = code_points(X)
        if len(X) * lengths.max(initial=0) > max(2**26, 16 * len(letters)):
            raise InputError(f"{self!r} is for aligned sequences, but one has {lengths.max():,} letters.")
        table = np.full((len(X), lengths.max(initial=0)), -1, np.int32)
        table[np.arange(table.shape[1]) < lengths[:, None]] = letters
        return Bundle(table, lengths)

    def block(self, A: Bundle, B: Bundle) -> Array:
        from kernelreg.builtin.loops.matches import match_sums

        (a, lengths), (b, _) = A.parts, B.parts
        values = np.empty((len(a), len(b)))
        for part in spans(len(b), LANES):
            match_sums(a, lengths, b[part].T.copy(), self.degree, self.shift, values, part.start)
        return values

    def named_features(self, X: Any, columns: Any) -> Any:
        if self.shift:
            return super().named_features(X, columns)
        sizes = range(1, self.degree + 1)
        table, names = tallied(
            (f"{x[i : i + d]}@{i + 1}" for d in sizes for i in range(len(x) - d + 1)) for x in X
        )
        shares = 2 * (self.degree + 1 - np.array([name.rindex("@") for name in names])) / self.degree
        return table.multiply(np.sqrt(shares / (self.degree + 1))).tocsr(), names
