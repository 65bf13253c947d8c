"""Kernels on time series of any length."""

from typing import Any

import numpy as np

from kernelreg import Kernel, positive
from kernelreg.toolkit import Array, Bundle, ragged


def _typical_distance(X: Any, weights: Array | None) -> float:
    """Cuturi's rule, the median gap between values times the root of the length, taken from the variance."""
    values, starts = ragged(X)
    lengths = np.diff(starts)
    share = np.repeat(np.ones(len(X)) if weights is None else weights, lengths)
    variance = np.average((values - np.average(values, weights=share)) ** 2, weights=share)
    sigma = 0.954 * np.sqrt(
        variance * np.average(lengths, weights=weights)
    )  # the median gap of normal values
    return float(sigma) if 1e-13 * np.abs(values).max() < sigma < np.inf else 1.0


class GlobalAlignment(Kernel):
    """A sum over all time warpings of Π g/(2 − g), g = exp(−(xᵢ − yⱼ)²/2σ²), scaled so that k(x, x) = 1.

    The valid counterpart of dynamic time warping, for series that run at different speeds.
    It falls quickly once one series is more than twice as long as the other.
    """

    domain = "series"
    sigma: float = positive(1.0, from_data=_typical_distance)

    def prepare(self, X: Any) -> Bundle:
        from kernelreg.builtin.loops.alignments import log_alignment

        return Bundle(X, np.array([log_alignment(x, x, self.sigma) / 2 for x in map(np.array, X)]))

    def block(self, A: Bundle, B: Bundle) -> Any:
        from kernelreg.builtin.loops.alignments import log_alignments

        (a, a_logs), (b, b_logs) = A.parts, B.parts
        return np.exp(log_alignments(*ragged(a), *ragged(b), self.sigma) - np.add.outer(a_logs, b_logs))

    def diagonal(self, A: Bundle) -> Array:
        return np.ones(len(A))
