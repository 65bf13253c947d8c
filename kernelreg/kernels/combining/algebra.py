"""Sums, products and functions of kernels: the operations that keep a kernel valid."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import combinations_with_replacement, product
from typing import Any, ClassVar

import numpy as np

from kernelreg.data import maps as tables
from kernelreg.data.samples import Array, Bundle, Prepared, Samples, count
from kernelreg.evaluation.plan import Planner
from kernelreg.formula.nodes import Node
from kernelreg.formula.standins import StandIn, lifted
from kernelreg.kernels.combining.combined import Combined, Wrapper
from kernelreg.kernels.embedding import Embedding
from kernelreg.kernels.kernel import Kernel, Named
from kernelreg.kernels.literals import literal
from kernelreg.kernels.parameters import integer, positive
from kernelreg.kernels.profile import whole_power

# The most numbers in a map of products that is built for its names: 512 MB.
MOST_NAMED = 2**26


class Pointwise(Combined):
    """A function of its parts' values."""

    def combine(self, *values: Any) -> Any:
        raise NotImplementedError

    def prepare(self, X: Samples) -> Prepared:
        if len(self.parts) == 1 or _takes_samples(self):
            return self.parts[0].prepare(X)
        return Bundle(*(part.prepare(X) for part in self.parts))

    def _is_shared(self, A: Prepared) -> bool:
        """Whether these prepared rows serve every part."""
        return len(self.parts) == 1 or not isinstance(A, Bundle)

    def _rows(self, A: Prepared) -> Sequence[Prepared]:
        return [A] * len(self.parts) if self._is_shared(A) else tuple(A.parts)

    def block(self, A: Prepared, B: Prepared) -> Array:
        rows = zip(self.parts, self._rows(A), self._rows(B), strict=True)
        return np.asarray(self.combine(*(part.block(a, b) for part, a, b in rows)))

    def diagonal(self, A: Prepared) -> Array:
        rows = zip(self.parts, self._rows(A), strict=True)
        return np.asarray(self.combine(*(part.diagonal(a) for part, a in rows)))

    def _trace(self, rows: Node, planner: Planner) -> StandIn:
        shared = self._is_shared(planner.examples(rows))
        parts = (
            part._trace(rows if shared else planner.part(rows, at), planner)
            for at, part in enumerate(self.parts)
        )
        return lifted(self.combine(*(part * 1.0 if part.node.dtype.kind != "f" else part for part in parts)))


def _takes_samples(kernel: Kernel) -> bool:
    """Whether `prepare` leaves the samples as they are."""
    if isinstance(kernel, Pointwise):
        return all(map(_takes_samples, kernel.parts))
    return not kernel.prepares


class Sum(Pointwise):
    """k₁ + k₂: alike by either kernel."""

    precedence: ClassVar[int] = 1

    def combine(self, *values: Any) -> Any:
        return sum(values[1:], values[0])

    def feature_block(self, X: Samples) -> Any:
        return tables.side_by_side([part.feature_block(X) for part in self.parts])

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        features, names = zip(*(part.named_features(X, columns) for part in self.parts), strict=True)
        return tables.side_by_side(features), [name for own in names for name in own]

    def feature_count(self, X: Samples) -> int:
        return sum(part.feature_count(X) for part in self.parts)

    def draw_frequencies(self, rng: np.random.Generator, width: int, number: int) -> Array:
        draws = np.array([part.draw_frequencies(rng, width, number) for part in self.parts])
        heights = np.concatenate([part.diag(np.zeros((1, width))) for part in self.parts])
        chosen = rng.choice(len(draws), number, p=heights / heights.sum())
        return np.asarray(draws[chosen, :, np.arange(number)].T)

    def __repr__(self) -> str:
        return " + ".join(map(self._operand, self.parts))


class Product(Pointwise):
    """k₁ × k₂: alike by both kernels."""

    precedence: ClassVar[int] = 2

    def combine(self, *values: Any) -> Any:
        return math.prod(values[1:], start=values[0])

    def feature_block(self, X: Samples) -> Any:
        return reduce(tables.column_products, (part.feature_block(X) for part in self.parts))

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        features, names = zip(*(part.named_features(X, columns) for part in self.parts), strict=True)
        tables.check_size(count(X), math.prod(map(len, names)), MOST_NAMED)
        return reduce(tables.column_products, features), list(map(" × ".join, product(*names)))

    def feature_count(self, X: Samples) -> int:
        return min(math.prod(part.feature_count(X) for part in self.parts), tables.COUNTLESS)

    def draw_frequencies(self, rng: np.random.Generator, width: int, number: int) -> Array:
        return np.asarray(sum(part.draw_frequencies(rng, width, number) for part in self.parts))

    def __repr__(self) -> str:
        return "*".join(map(self._operand, self.parts))


class Scaled(Pointwise, Wrapper):
    """weight × k."""

    precedence: ClassVar[int] = 2
    weight: float = positive(1.0)

    def combine(self, *values: Any) -> Any:
        return self.weight * values[0]

    def feature_block(self, X: Samples) -> Any:
        return math.sqrt(self.weight) * self.inner.feature_block(X)

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        table, names = self.inner.named_features(X, columns)
        return math.sqrt(self.weight) * table, names

    def draw_frequencies(self, rng: np.random.Generator, width: int, number: int) -> Array:
        return self.inner.draw_frequencies(rng, width, number)

    def __repr__(self) -> str:
        return f"{literal(self.weight)}*{self._operand(self.inner)}"


class Shifted(Pointwise, Wrapper):
    """k + offset."""

    precedence: ClassVar[int] = 1
    offset: float = positive(1.0)

    def combine(self, *values: Any) -> Any:
        return values[0] + self.offset

    def feature_block(self, X: Samples) -> Any:
        return self._extended(self.inner.feature_block(X))

    def _extended(self, table: Any) -> Any:
        return tables.side_by_side([table, np.full((table.shape[0], 1), math.sqrt(self.offset))])

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        table, names = self.inner.named_features(X, columns)
        return self._extended(table), [*names, "1"]

    def feature_count(self, X: Samples) -> int:
        return self.inner.feature_count(X) + 1

    def __repr__(self) -> str:
        return f"{self._operand(self.inner)} + {literal(self.offset)}"


class Power(Pointwise, Wrapper):
    """k to a whole power."""

    precedence: ClassVar[int] = 3
    exponent: int = integer(2, high=1000)

    def combine(self, *values: Any) -> Any:
        return whole_power(values[0], self.exponent)

    def feature_block(self, X: Samples) -> Any:
        return tables.monomials(self.inner.feature_block(X), self.exponent)

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        table, names = self.inner.named_features(X, columns)
        tables.check_size(count(X), tables.monomial_count(len(names), self.exponent), MOST_NAMED)
        factors = combinations_with_replacement(names, self.exponent)
        return tables.monomials(table, self.exponent), list(map(_monomial, factors))

    def feature_count(self, X: Samples) -> int:
        return tables.monomial_count(self.inner.feature_count(X), self.exponent)

    def draw_frequencies(self, rng: np.random.Generator, width: int, number: int) -> Array:
        return np.asarray(sum(self.inner.draw_frequencies(rng, width, number) for _ in range(self.exponent)))

    def __repr__(self) -> str:
        return f"{self._operand(self.inner)}**{self.exponent}"


def _monomial(factors: Iterable[str]) -> str:
    powers = Counter(name for name in factors if name != "1")
    return " ".join(name + (f"^{power}" if power > 1 else "") for name, power in powers.items()) or "1"


class Exp(Pointwise, Wrapper):
    """exp(k(x, y)). It is valid for a conditionally positive semi-definite k too."""

    has_features = False

    def combine(self, *values: Any) -> Any:
        return np.exp(values[0])

    def feature_block(self, X: Samples) -> Any:
        return self.feature_map(X)


class Normalized(Wrapper):
    """k(x, y) / √(k(x, x) k(y, y)), so that long samples do not outweigh short ones. 0 where k(x, x) = 0."""

    @property
    def _linear(self) -> bool:
        """The prepared rows are the features, so they can be normalised themselves."""
        return isinstance(self.inner, Embedding)

    def prepare(self, X: Samples) -> Prepared:
        rows = self.inner.prepare(X)
        if self._linear:
            return tables.unit_rows(rows)
        return Bundle(rows, tables.inverse_roots(self.inner.diagonal(rows)))

    def block(self, A: Prepared, B: Prepared) -> Array:
        if not isinstance(A, Bundle):
            return self.inner.block(A, B)
        (a, a_factors), (b, b_factors) = A.parts, B.parts
        return np.asarray(self.inner.block(a, b) * a_factors[:, None] * b_factors)

    def diagonal(self, A: Prepared) -> Array:
        if not isinstance(A, Bundle):
            return self.inner.diagonal(A)
        rows, factors = A.parts
        return np.asarray(self.inner.diagonal(rows) * factors * factors)

    def _trace(self, rows: Node, planner: Planner) -> StandIn:
        if self._linear:
            return self.inner._trace(rows, planner)
        x, y = planner.sides(planner.part(rows, 1))
        return lifted(self.inner._trace(planner.part(rows, 0), planner) * (x * y))

    def feature_block(self, X: Samples) -> Any:
        return tables.scale_rows(self.inner.feature_block(X), tables.inverse_roots(self.inner.diag(X)))

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        table, names = self.inner.named_features(X, columns)
        return tables.unit_rows(table), names


def _flat(kind: type[Combined], operands: Iterable[Kernel]) -> Kernel:
    return kind(*(part for k in operands for part in (k.parts if isinstance(k, kind) else [k])))


def add(kernel: Kernel, other: Kernel | float) -> Kernel:
    if isinstance(other, Kernel):
        return _flat(Sum, (kernel, other))
    if isinstance(other, int) and other == 0:  # sum() starts there
        return kernel
    return Shifted(kernel, offset=other)


def multiply(kernel: Kernel, other: Kernel | float) -> Kernel:
    return _flat(Product, (kernel, other)) if isinstance(other, Kernel) else Scaled(kernel, weight=other)


def normalized(kernel: Kernel) -> Kernel:
    """k(x, y) / √(k(x, x) k(y, y))."""
    return Normalized(kernel)


def exp(kernel: Kernel) -> Kernel:
    """exp(k(x, y))."""
    return Exp(kernel)
