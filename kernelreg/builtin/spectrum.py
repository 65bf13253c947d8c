"""The spectrum kernel, and the handling of text that the string kernels share."""

import re
from itertools import chain
from typing import Any

import numpy as np

from kernelreg import integer
from kernelreg.toolkit import Array, Counting, codes_of, count_table, scrambled


def code_points(texts: Any) -> tuple[Array, Array]:
    """The code points of all the strings, end to end, and each string's length."""
    joined = "".join(texts).encode("utf-32-le", "surrogatepass")
    return np.frombuffer(joined, np.uint32), np.fromiter(map(len, texts), np.int64)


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


class Spectrum(Counting):
    """Σᵤ countₓ(u) count_y(u) over all runs u of k characters: the first choice for text and sequences.

    With `words`, runs of k lower-cased words. Where lengths differ, use normalized(spectrum).
    """

    domain = "string"
    k: int = integer(3, high=100)
    words: bool = False

    def prepare(self, X: Any) -> Any:
        if self.words:
            split = [re.findall(r"\w+", text.lower()) for text in X]
            tokens, lengths = codes_of(chain.from_iterable(split)), np.fromiter(map(len, split), np.int64)
        else:
            letters, lengths = code_points(X)
            tokens = scrambled(letters)
        starts, sizes = windows(lengths, self.k)
        runs = max(len(tokens) - self.k + 1, 0)
        codes: Any = sum(tokens[p : p + runs] * place for p, place in enumerate(place_factors(self.k)))
        return count_table(codes[starts], sizes)
