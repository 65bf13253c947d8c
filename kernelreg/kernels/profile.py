"""Kernels that are given by a formula alone: of two samples, or of one distance or dot product.

A subclass may also give a `prepare` that turns its samples into a dense or CSR table. The formula then acts
on that table's rows.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from kernelreg.data import geometry
from kernelreg.data.domains import Vectors
from kernelreg.data.maps import scale_columns
from kernelreg.data.samples import Array, Prepared, count
from kernelreg.data.scales import inverse_variance
from kernelreg.errors import InputError
from kernelreg.evaluation.plan import Planner, planned
from kernelreg.formula.formula import Formula
from kernelreg.formula.nodes import Node
from kernelreg.formula.standins import StandIn, is_stand_in
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.parameters import positive
from kernelreg.parallel.forking import cached_property


class FormulaKernel(Kernel):
    """A subclass gives `formula`, which is only ever traced. So it takes sparse rows of any width."""

    def formula(self, x: Any, y: Any) -> Any:
        """k(x, y) for two prepared rows, written with numpy."""
        raise NotImplementedError(f"{type(self).__name__} must define formula().")

    def _trace(self, rows: Node, planner: Planner) -> StandIn:
        if type(self).block is not FormulaKernel.block:
            return super()._trace(rows, planner)
        return self._traced(rows, planner)

    def _traced(self, rows: Node, planner: Planner) -> StandIn:
        return planner.function(
            self.name, partial(self.formula), self._blocks, rows, self._domain_of_rows, True
        )

    @cached_property
    def _formulas(self) -> dict[Any, Formula]:
        return {}

    def _formula_for(self, rows: Prepared) -> Formula:
        if (form := (rows.shape[1:], rows.dtype)) not in self._formulas:
            plan = planned(self._blocks, self._traced, 0, rows)
            if not plan.formula:
                raise InputError(
                    f"The formula of {self.name} cannot be traced. It would run as {plan.runs_as}"
                )
            self._formulas[form] = plan.formula
        return self._formulas[form]

    def block(self, A: Prepared, B: Prepared) -> Array:
        if not count(A):
            return np.empty((0, count(B)))
        formula = self._formula_for(A)
        return formula.block(formula.terms(A), formula.terms(B))

    def diagonal(self, A: Prepared) -> Array:
        if not count(A) or type(self).block is not FormulaKernel.block:
            return super().diagonal(A)
        terms = self._formula_for(A).terms(A)
        return self._formula_for(A).paired(terms, terms)


class ProfileKernel(Kernel):
    # The number that the profile acts on: between the rows of two tables, and between two samples.
    _measures: ClassVar[tuple[Callable[[Prepared, Prepared], Array], Callable[[Any, Any], Any]]]

    # What each column is multiplied by before it is measured.
    _column_factors: Array | None = None

    def profile(self, values: Any, /) -> Any:
        """The kernel as an elementwise function, written with operators and numpy ufuncs."""
        raise NotImplementedError(f"{type(self).__name__} must define profile().")

    def block(self, A: Prepared, B: Prepared) -> Array:
        if self._column_factors is not None:
            A, B = (scale_columns(rows, self._column_factors) for rows in (A, B))
        return np.asarray(self.profile(self._measures[0](A, B)))

    def diagonal(self, A: Prepared) -> Array:
        return np.asarray(self.profile(np.zeros(count(A))))

    def _numbers_a_pair(self, sample: Prepared) -> int:
        by_blas = self._measures[0] is not geometry.manhattan_distances and isinstance(sample, np.ndarray)
        return 0 if by_blas and is_plain_profile(self) else super()._numbers_a_pair(sample)

    def _trace(self, rows: Node, planner: Planner) -> StandIn:
        if not is_plain_profile(self):
            return super()._trace(rows, planner)
        function = partial(_of_measure, self.profile, self._measures[1], self._column_factors)
        own = self.profile.__module__.startswith("kernelreg.")
        return planner.function(self.name, function, self._blocks, rows, self._domain_of_rows, own)


def _of_measure(
    profile: Callable[..., Any], measure: Callable[..., Any], factors: Any, x: Any, y: Any
) -> Any:
    return profile(measure(x, y) if factors is None else measure(factors * x, factors * y))


def is_plain_profile(kernel: Kernel) -> bool:
    """Whether the kernel's blocks are just its profile of its measure."""
    return type(kernel).block is ProfileKernel.block


class Radial(ProfileKernel):
    """k(x, y) = profile(‖x − y‖²)."""

    _measures = geometry.squared_distances, lambda x, y: np.square(x - y).sum()


class Manhattan(ProfileKernel):
    """k(x, y) = profile(‖x − y‖₁)."""

    _measures = geometry.manhattan_distances, lambda x, y: abs(x - y).sum()


class DotProduct(ProfileKernel):
    """k(x, y) = profile(x·y)."""

    _measures = geometry.dots, lambda x, y: (x * y).sum()

    def diagonal(self, A: Prepared) -> Array:
        return np.asarray(self.profile(geometry.squared_norms(A)))


class GammaByColumn(ProfileKernel):
    """One gamma for each column is a gamma of 1, on columns that are each scaled by a root of their own."""

    gamma: Any = positive(1.0, from_data=inverse_variance, per_column=True)
    _root: ClassVar[float] = 0.5

    @cached_property
    def _column_factors(self) -> Array | None:
        return np.array(self.gamma) ** self._root if isinstance(self.gamma, tuple) else None

    @cached_property
    def domain(self) -> Any:
        return Vectors(dim=len(self.gamma) if isinstance(self.gamma, tuple) else None)

    @property
    def _rate(self) -> float:
        return 1.0 if isinstance(self.gamma, tuple) else self.gamma

    def _by_column(self, frequencies: Array) -> Array:
        return frequencies if self._column_factors is None else self._column_factors[:, None] * frequencies


def whole_power(base: Any, exponent: int) -> Any:
    """By repeated squaring. numpy's own power is ten times slower, and slower still on negative numbers."""
    if is_stand_in(base):
        return base**exponent
    if exponent < 2:
        return base if exponent else base * 0.0 + 1.0
    square = np.square(whole_power(base, exponent // 2))
    return square * base if exponent % 2 else square


def is_all_formula(kernel: Kernel) -> bool:
    """Whether each of its parts is written as a formula, and so is sure to be compiled."""
    return all(isinstance(leaf, FormulaKernel | ProfileKernel) for leaf in kernel.leaves)
