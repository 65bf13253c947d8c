"""Kernels on histograms and other counts."""

from typing import Any

import numpy as np

from kernelreg import Embedding, Kernel, positive
from kernelreg.builtin.sets import overlap_ratio
from kernelreg.toolkit import Array, Bundle, inverse_mean_distance, map_entries, row_sums


def _summed(A: Any, B: Any, *, chi2: bool) -> Array:
    from kernelreg.builtin.loops.histograms import summed

    return summed(A, B, chi2)


class Chi2(Kernel):
    """exp(−γ Σⱼ (xⱼ − yⱼ)² / (xⱼ + yⱼ)): the first choice for histograms, as of colours or visual words."""

    domain = "nonnegative"
    gamma: float = positive(1.0, from_data=inverse_mean_distance(lambda A, B: _summed(A, B, chi2=True)))

    def block(self, A: Any, B: Any) -> Any:
        return np.exp(-self.gamma * _summed(A, B, chi2=True))

    def diagonal(self, A: Any) -> Array:
        return np.ones(A.shape[0])


class Intersection(Kernel):
    """Σⱼ min(xⱼ, yⱼ): the mass that two histograms share. It has nothing to tune."""

    domain = "nonnegative"

    def block(self, A: Any, B: Any) -> Array:
        return _summed(A, B, chi2=False)

    def diagonal(self, A: Any) -> Array:
        return row_sums(A)


class Hellinger(Embedding):
    """Σⱼ √(xⱼ yⱼ): a linear kernel that damps large counts, for big sets of histograms."""

    domain = "nonnegative"

    def prepare(self, X: Any) -> Any:
        return map_entries(np.sqrt, X)


class Minmax(Kernel):
    """Σⱼ min(xⱼ, yⱼ) / Σⱼ max(xⱼ, yⱼ), and 1 for two zero vectors: tanimoto for count fingerprints."""

    domain = "nonnegative"

    def prepare(self, X: Any) -> Bundle:
        return Bundle(X, row_sums(X))

    def block(self, A: Bundle, B: Bundle) -> Array:
        (a, a_sizes), (b, b_sizes) = A.parts, B.parts
        return overlap_ratio(_summed(a, b, chi2=False), a_sizes, b_sizes)

    def diagonal(self, A: Bundle) -> Array:
        return np.ones(len(A))
