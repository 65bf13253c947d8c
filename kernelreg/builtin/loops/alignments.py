"""The logarithm of the sum over all alignments of two series.

The sums outgrow float64 by a length of 400. So each is held as a mantissa and its own binary exponent, which
has the range of logarithms without their cost: a whole anti-diagonal is then done by the vector unit.
"""

import math

import numpy as np

from kernelreg import jit
from kernelreg.builtin.loops import step
from kernelreg.toolkit import Array

# The exponent that stands for zero, and the least that one step adds to an exponent.
ZERO, FLOOR = -(2**60), -(2.0**30)
# 2**f for |f| ≤ ½ to float64's precision, highest power first.
TAYLOR = tuple(math.log(2) ** n / math.factorial(n) for n in range(12, -1, -1))
# Anti-diagonals are rounded up to whole vectors.
VECTOR = 8


@step
def _two_to(exponent: int) -> float:
    """For exponents up to 0. Below −500, where the result no longer counts, it stays clear of underflow."""
    return np.int64((max(exponent, -500) + 1023) << 52).view(np.float64)


@step
def _add_squares(x: Array, y: Array, rate: float, squares: Array, first: bool) -> None:
    for i in range(len(squares)):
        squares[i] = (0.0 if first else squares[i]) + (rate * (x[i] - y[i])) ** 2


@step
def _similarities(mantissas: Array, exponents: Array) -> None:
    """g / (2 − g) for g = 2**−s, in the place of each s."""
    for i in range(len(mantissas)):
        power = max(-mantissas[i], FLOOR)
        whole = np.rint(power)
        g = 0.0
        for coefficient in TAYLOR:
            g = g * (power - whole) + coefficient
        exponents[i] = np.int32(whole)
        mantissas[i] = g / (2 - g * _two_to(exponents[i]))


@step
def _sweep(forward: Array, backward: Array, rate: float, values: Array, scales: Array) -> float:
    """`values` and `scales` hold the last three anti-diagonals: cell (i, j) is at [(i + j) % 3, i]."""
    n, m = forward.shape[1] - VECTOR, backward.shape[1] - VECTOR
    for d in range(2, n + m + 1):
        first, last = max(1, d - m), min(n, d - 1)
        now, before, corner = d % 3, (d - 1) % 3, (d - 2) % 3
        end = first + (last - first) // VECTOR * VECTOR + VECTOR
        new, new_scale = values[now, first:end], scales[now, first:end]
        for channel in range(len(forward)):
            _add_squares(
                forward[channel, first - 1 :], backward[channel, m - d + first :], rate, new, not channel
            )
        _similarities(new, new_scale)
        a, a_scale = values[before, first - 1 :], scales[before, first - 1 :]
        c, c_scale = values[corner, first - 1 :], scales[corner, first - 1 :]
        for i in range(len(new)):
            top = max(a_scale[i], a_scale[i + 1], c_scale[i])
            total = a[i] * _two_to(a_scale[i] - top) + a[i + 1] * _two_to(a_scale[i + 1] - top)
            bits = np.float64(new[i] * (total + c[i] * _two_to(c_scale[i] - top))).view(np.int64)
            shift = (bits >> 52) - 1023
            new[i] = np.int64(bits - (shift << 52)).view(np.float64)
            new_scale[i] += top + shift
        scales[now, first - 1] = scales[now, last + 1] = ZERO
    return float(math.log(values[(n + m) % 3, n]) + scales[(n + m) % 3, n] * math.log(2))


@jit
def log_alignments(values: Array, starts: Array, pairs: Array, sigma: float) -> Array:
    """For each pair of row numbers, into series of steps × channels that lie end to end."""
    logs = np.empty(len(pairs))
    for p, (a, b) in enumerate(pairs):
        x, y = values[starts[a] : starts[a + 1]], values[starts[b] : starts[b + 1]]
        if len(x) > len(y):
            x, y = y, x
        channels = values.shape[1]
        forward, backward = np.zeros((channels, len(x) + VECTOR)), np.zeros((channels, len(y) + VECTOR))
        for channel in range(channels):
            for i in range(len(x)):
                forward[channel, i] = x[i, channel]
            for j in range(len(y)):
                backward[channel, j] = y[len(y) - 1 - j, channel]
        shape = 3, len(x) + VECTOR + 2
        scales = np.full(shape, ZERO)
        scales[0, 0] = 0
        logs[p] = _sweep(forward, backward, math.sqrt(0.5 / math.log(2)) / sigma, np.ones(shape), scales)
    return logs
