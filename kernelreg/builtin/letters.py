"""What the string kernels share: text as arrays, and noticing text in letters that `fit` never saw."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from kernelreg import Kernel, RowError
from kernelreg.toolkit import Array, scrambled

# How sequences mark an unknown letter, a gap and a stop.
WILDCARDS = "NXnx-.*?"
# Training text without spaces, in at most this many letters that each come this often, has shown them all.
SEQUENCE_ALPHABET, TIMES_SEEN = 26, 20
# Up to this many other letters, or this share of a sequence, are strays.
STRAYS, STRAY_SHARE = 2, 0.1


def code_points(texts: Iterable[str]) -> tuple[Array, Array]:
    """The code points of all the strings, end to end, and each string's length."""
    joined = "".join(texts).encode("utf-32-le", "surrogatepass")
    return np.frombuffer(joined, "<u4"), np.fromiter(map(len, texts), np.int64)


def ranks_in(alphabet: Array, letters: Array) -> Array:
    """Each code point's position in a sorted alphabet, or −1."""
    ranks = np.full(int(alphabet.max(initial=0)) + 2, -1)
    ranks[alphabet] = np.arange(len(alphabet))
    return ranks.take(letters, mode="clip")


def windows(lengths: Array, k: int) -> tuple[Array, Array]:
    """Where each run of k tokens inside one string starts, and how many each string has."""
    sizes = np.maximum(lengths - k + 1, 0)
    skipped = np.cumsum(lengths - sizes) - (lengths - sizes)
    return np.arange(sizes.sum()) + np.repeat(skipped, sizes), sizes


def place_factors(k: int) -> Array:
    """A k-mer's code is the sum of its tokens' codes, each times the odd number of its place."""
    return scrambled(np.arange(-k, 0)) | 1


class OnLetters(Kernel):
    """A kernel that compares letters, and so sees nothing in those that training did not have."""

    domain: Any = "string"

    def fit(self, X: Array, weights: Array | None = None) -> Self:
        X = self.domain.check(X)
        counts = np.bincount(code_points(X if weights is None else X[np.asarray(weights) > 0])[0])
        letters = np.flatnonzero(counts)
        few = len(letters) <= min(SEQUENCE_ALPHABET, counts.sum() / TIMES_SEEN) and ord(" ") not in letters
        return super(OnLetters, self.with_state(letters=letters, all_letters=few)).fit(X, weights)

    def known_letters(self) -> tuple[str, bool]:
        """The letters that it can compare, and whether they are all that its samples should have."""
        return "".join(map(chr, self.state.get("letters", ()))), bool(self.state.get("all_letters", False))

    def require_familiar(self, X: Array) -> None:
        known, complete = self.known_letters()
        if complete:
            letters, lengths = code_points(X)
            foreign = ranks_in(np.unique(code_points([known + WILDCARDS])[0]), letters) < 0
            totals = np.bincount(np.cumsum(lengths).searchsorted(foreign.nonzero()[0], "right"), None, len(X))
            blind = (totals > np.maximum(STRAYS, STRAY_SHARE * lengths)) | (totals > lengths / 2)
        elif known.isupper() or known.islower():
            blind = np.fromiter(map(str.islower if known.isupper() else str.isupper, X), bool)
        else:
            return
        for row in np.flatnonzero(blind)[:1]:
            letters_of_row = "".join(sorted(set(X[row]) - set(known)))[:30]
            raise RowError(
                row, f"has the letters {letters_of_row!r}", reason=f"{self!r} knows only {known!r}"
            )
