"""The spectrum kernel."""

import re
from typing import Any

import numpy as np

from kernelreg import integer
from kernelreg.builtin.letters import OnLetters, code_points, place_factors, windows
from kernelreg.toolkit import Array, Counting, scrambled, spans

# So few that the temporaries of short texts stay in the processor's cache.
TEXTS_AT_ONCE = 512
ASCII_IN_WORD = np.array([chr(code).isalnum() or chr(code) == "_" for code in range(128)])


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


class Spectrum(OnLetters, Counting):
    """Σᵤ countₓ(u) count_y(u) over all runs u of k characters: the first choice for text and sequences.

    With `words`, runs of k lower-cased words. Where lengths differ, use normalized(spectrum).
    It ignores where a run stands: for aligned sequences, use weighted_degree.
    """

    k: int = integer(3, high=100)
    words: bool = False

    def known_letters(self) -> tuple[str, bool]:
        return ("", False) if self.words else super().known_letters()

    def patterns(self, X: Any) -> tuple[Any, ...]:
        pieces = [self._runs(X[rows]) for rows in spans(len(X), TEXTS_AT_ONCE)] or [self._runs(X)]
        return tuple(map(np.concatenate, zip(*pieces, strict=True)))

    def pattern_names(self, x: str, columns: Any) -> list[str]:
        tokens, gap = (re.findall(r"\w+", x.lower()), " ") if self.words else (x, "")
        return [gap.join(tokens[at : at + self.k]) for at in range(len(tokens) - self.k + 1)]

    def _runs(self, X: Any) -> tuple[Array, Array]:
        letters, lengths = code_points([f"{text.lower()} " for text in X] if self.words else X)
        tokens, lengths = _words(letters, lengths) if self.words else (scrambled(letters), lengths)
        starts, sizes = windows(lengths, self.k)
        runs = max(len(tokens) - self.k + 1, 0)
        codes: Any = sum(tokens[p : p + runs] * place for p, place in enumerate(place_factors(self.k)))
        return codes[starts], sizes
