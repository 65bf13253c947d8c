"""Kernels that are a function of one number: a distance or a dot product.

A subclass gives only `profile`, and gets the solver's fastest path. It may also give a `prepare` that
turns its samples into a dense or CSR table: the profile then acts on that table's rows.
"""

from typing import Any

import numpy as np

from kernelreg.data import geometry
from kernelreg.data.samples import Array, Prepared, count
from kernelreg.kernels.kernel import Kernel


class ProfileKernel(Kernel):
    def profile(self, values: Any, /) -> Any:
        """The kernel as an elementwise function, written with operators and numpy ufuncs."""
        raise NotImplementedError(f"{type(self).__name__} must define profile().")

    def measure(self, A: Prepared, B: Prepared) -> Array:
        """The numbers that the profile acts on."""
        raise NotImplementedError

    def self_measure(self, A: Prepared) -> Array:
        return np.zeros(count(A))

    def block(self, A: Prepared, B: Prepared) -> Array:
        return np.asarray(self.profile(self.measure(A, B)))

    def diagonal(self, A: Prepared) -> Array:
        return np.asarray(self.profile(self.self_measure(A)))


class Radial(ProfileKernel):
    """k(x, y) = profile(‖x − y‖²)."""

    def measure(self, A: Prepared, B: Prepared) -> Array:
        return geometry.squared_distances(A, B)


class Manhattan(ProfileKernel):
    """k(x, y) = profile(‖x − y‖₁)."""

    def measure(self, A: Prepared, B: Prepared) -> Array:
        return geometry.manhattan_distances(A, B)


class DotProduct(ProfileKernel):
    """k(x, y) = profile(x·y)."""

    def measure(self, A: Prepared, B: Prepared) -> Array:
        return geometry.dots(A, B)

    def self_measure(self, A: Prepared) -> Array:
        return geometry.squared_norms(A)


def whole_power(base: Any, exponent: int) -> Any:
    """By repeated squaring. numpy's own power is ten times slower, and slower still on negative numbers."""
    if exponent < 2:
        return base if exponent else base * 0.0 + 1.0
    square = np.square(whole_power(base, exponent // 2))
    return square * base if exponent % 2 else square
