"""The spectrum kernel, and the handling of text that the string kernels share."""

from typing import Any

import numpy as np

from kernelreg import integer
from kernelreg.toolkit import Array, Counting, scrambled, spans

# So few that the temporaries of short texts stay in the processor's cache.
TEXTS_AT_ONCE = 512
ASCII_IN_WORD = np.array([chr(code).isalnum() or chr(code) == "_" for code in range(128)])


def code_points(texts: Any) -> tuple[Array, Array]:
    """The code points of all the strings, end to end, and each string's length."""
    joined = "".join(texts).encode("utf-32-le", "surrogatepass")
    return np.frombuffer(joined, "<u4"), np.fromiter(map(len, texts), np.int64)


def ranks_in(alphabet: Array, letters: Array) -> Array:
    """Each code point's position in a sorted alphabet, or −1."""
    ranks = np.searchsorted(alphabet, letters)
    return np.where(np.append(alphabet, -1)[ranks] == letters, ranks, -1)


def windows(lengths: Array, k: int) -> tuple[Array, Array]:
    """Where each run of k tokens inside one string starts, and how many each string has."""
    sizes = np.maximum(lengths - k + 1, 0)
    skipped = np.cumsum(lengths - sizes) - (lengths - sizes)
    return np.arange(sizes.sum()) + np.repeat(skipped, sizes), sizes


def place_factors(k: int) -> Array:
    """A k-mer's code is the sum of its tokens' codes, each times the odd number of its place."""
    return scrambled(np.arange(-k, 0)) | 1


def _words(letters: Array, lengths: Array) -> tuple[Array, Array]:
    """A code for each run of letters, digits and _, and how many each string has. Strings end in a space."""
    inside = ASCII_IN_WORD.take(letters, mode="clip")
    beyond = np.flatnonzero(letters >= len(ASCII_IN_WORD))
    inside[beyond] = np.strings.isalnum(letters[beyond].view("<U1"))
    starts, ends = np.flatnonzero(np.diff(inside, prepend=False)).reshape(-1, 2).T
    sizes = ends - starts
    firsts = np.cumsum(sizes) - sizes  # where each word starts once all else is dropped
    # A word's code is the sum of a code for each of its letters at its place.
    placed = np.arange(sizes.sum())
    placed -= np.repeat(firsts, sizes)
    placed <<= 32
    placed |= letters.compress(inside)
    words_before = np.searchsorted(starts, np.cumsum(lengths))
    return scrambled(np.add.reduceat(scrambled(placed), firsts)), np.diff(words_before, prepend=0)


class Spectrum(Counting):
    """Σᵤ countₓ(u) count_y(u) over all runs u of k characters: the first choice for text and sequences.

    With `words`, runs of k lower-cased words. Where lengths differ, use normalized(spectrum).
    It ignores where a run stands: for aligned sequences, use a vector kernel on one-hot positions.
    """

    domain = "string"
    k: int = integer(3, high=100)
    words: bool = False

    def patterns(self, X: Any) -> tuple[Any, ...]:
        pieces = [self._runs(X[rows]) for rows in spans(len(X), TEXTS_AT_ONCE)] or [self._runs(X)]
        return tuple(map(np.concatenate, zip(*pieces, strict=True)))

    def _runs(self, X: Any) -> tuple[Array, Array]:
        letters, lengths = code_points([f"{text.lower()} " for text in X] if self.words else X)
        tokens, lengths = _words(letters, lengths) if self.words else (scrambled(letters), lengths)
        starts, sizes = windows(lengths, self.k)
        runs = max(len(tokens) - self.k + 1, 0)
        codes: Any = sum(tokens[p : p + runs] * place for p, place in enumerate(place_factors(self.k)))
        return codes[starts], sizes
