"""Kernels on time series of any length."""

import operator
from typing import Any

import numpy as np

from kernelreg import Kernel, positive
from kernelreg.toolkit import Array, Bundle, ragged, spread

# A few milliseconds of work: even a small block is shared between threads, and Ctrl-C is heard.
CELLS_AT_ONCE = 2**21


def _typical_distance(X: Any, weights: Array | None) -> float:
    """A third of the values' spread times the root of the length. Cuturi's whole one underfits at C = 1."""
    values, starts = ragged(X)
    lengths = np.diff(starts)
    share = np.repeat(np.ones(len(X)) if weights is None else weights, lengths)
    variance = np.average((values - np.average(values, 0, share)) ** 2, 0, share).sum()
    sigma = np.sqrt(variance * np.average(lengths, weights=weights)) / 3
    return float(sigma) if 1e-13 * np.abs(values).max() < sigma < np.inf else 1.0


class GlobalAlignment(Kernel):
    """A sum over all time warpings of Π g/(2 − g), g = exp(−‖xᵢ − yⱼ‖²/2σ²), scaled so that k(x, x) = 1.

    The valid counterpart of dynamic time warping, for series of any channels that run at different speeds.
    It falls quickly once one series is more than twice as long as the other.
    """

    domain = "series"
    sigma: float = positive(1.0, from_data=_typical_distance)

    def _logs(self, series: list[Array], first: Array, second: Array) -> Array:
        """The logarithm of the sum for each pair of positions in `series`."""
        from kernelreg.builtin.loops.alignments import log_alignments

        (values, starts), pairs = ragged(series), np.column_stack([first, second])
        lengths, values = np.diff(starts), values.reshape(len(values), -1 if len(values) else 1)
        tasks = np.cumsum(lengths[first] * lengths[second]) * values.shape[1] // CELLS_AT_ONCE
        pieces = np.split(pairs, np.flatnonzero(np.diff(tasks)) + 1)
        return np.concatenate(spread(lambda piece: log_alignments(values, starts, piece, self.sigma), pieces))

    def prepare(self, X: Any) -> Bundle:
        return Bundle(X, self._logs(list(X), np.arange(len(X)), np.arange(len(X))) / 2)

    def block(self, A: Bundle, B: Bundle) -> Any:
        (a, a_logs), (b, b_logs) = A.parts, B.parts
        logs = np.empty((len(a), len(b)))
        if len(a) == len(b) and all(map(operator.is_, a, b)):
            rows, columns = np.triu_indices(len(a))
            logs[rows, columns] = logs[columns, rows] = self._logs(list(a), rows, columns)
        else:
            rows, columns = np.indices(logs.shape).reshape(2, -1)
            logs[rows, columns] = self._logs([*a, *b], rows, len(a) + columns)
        return np.exp(logs - np.add.outer(a_logs, b_logs))

    def diagonal(self, A: Bundle) -> Array:
        return np.ones(len(A))
