"""The one contract that every kernel meets."""

import inspect
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from kernelreg.data.domains import Domain, Vectors, as_domain
from kernelreg.data.samples import (
    Array,
    Prepared,
    Samples,
    count,
    each,
    is_sparse,
    objects,
    spans,
)
from kernelreg.errors import InputError, KernelregError
from kernelreg.evaluation.evaluator import Blocks
from kernelreg.evaluation.plan import Plan, Planner, planned
from kernelreg.formula.nodes import Node
from kernelreg.formula.standins import StandIn
from kernelreg.kernels.parametrised import Parametrised

# Below this many values of Python's, or this many numbers in a vectorised block, nothing is compiled.
FEW_PAIRS, FEW_NUMBERS = 2_000, 2**20
# A scalar function gets dense rows, which for wider sparse ones would take seconds a pair.
WIDEST_FOR_PYTHON = 2**20
# A feature table, dense or CSR, and the names of its columns.
Named = tuple[Any, list[str]]


class Kernel(Parametrised):
    """An immutable k(x, y). A subclass defines `__call__`, `block` or both.

    Annotated class attributes are its parameters. Its life is `fit`, validation, `prepare`, `block`.
    Without a `block`, `__call__` is given the rows that `prepare` returns.
    """

    _settings = ("name", "aliases", "domain", "dim", "approximate_map")
    aliases: tuple[str, ...] = ()
    domain: Any = Vectors()  # a subclass may give a domain's name; it is read back as a Domain
    approximate_map: bool = False
    parts: tuple["Kernel", ...] = ()  # of a combined kernel
    __array_ufunc__ = None  # so that a numpy number times a kernel comes to __rmul__

    def __init_subclass__(cls) -> None:
        own = vars(cls)
        if "name" not in own:
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()
        if isinstance(own.get("domain"), str) or "dim" in own:
            cls.domain = as_domain(cls.domain, own.get("dim"))
        cls.aliases = own.get("aliases", ())
        if "draw_frequencies" not in own and own.keys() & {"profile", "prepare", "block", "__call__"}:
            # An inherited draw belongs to another formula, and nothing would check it.
            cls.draw_frequencies = Kernel.draw_frequencies  # type: ignore[method-assign]
        super().__init_subclass__()

    @classmethod
    def _reserves(cls, name: str) -> bool:
        return name == "dim" or name in vars(Kernel) or super()._reserves(name)

    # Evaluation

    def __call__(self, x: Any, y: Any) -> float:
        if type(self).block is Kernel.block:
            raise KernelregError(f"{type(self).__name__} must define __call__(x, y) or block(A, B).")
        x, y = self._pair(x, y)
        X, Y = (x[None], y[None]) if isinstance(self.domain, Vectors) else (objects([x]), objects([y]))
        return float(self.block(self.prepare(X), self.prepare(Y))[0, 0])

    def _pair(self, x: Any, y: Any) -> tuple[Any, Any]:
        try:
            x, y = self.domain.sample(x), self.domain.sample(y)
        except InputError as error:
            if isinstance(self.domain, Vectors):
                raise
            raise InputError(f"An argument of {self.name} {error}.") from None
        if isinstance(self.domain, Vectors) and len(x) != len(y):
            raise InputError(f"x has {len(x)} columns, but y has {len(y)}.")
        return x, y

    def fit(self, X: Samples, weights: Array | None = None) -> Self:
        """This kernel with its data-dependent values fixed. Those already fixed stay as they are."""
        rules = {n: p.from_data for n, p in self.declarations.items() if p.from_data and n not in self._given}
        if not rules:
            return self
        X = self.domain.check(X)
        if not count(X):
            raise InputError(f"{self!r} needs at least one sample to fit {', '.join(rules)} to.")
        weights = None if weights is None else np.asarray(weights, dtype=np.float64)
        return self.with_params(**{name: rule(X, weights) for name, rule in rules.items()})

    def require_familiar(self, X: Samples) -> None:
        """Raise a RowError for a sample that is in the domain, but that this fitted kernel is blind to."""
        if not self.vectorised:
            _require_narrow(X)

    def prepare(self, X: Samples) -> Prepared:
        """Per-sample work on checked samples. Rows prepared by separate calls must fit together."""
        return X

    @property
    def prepares(self) -> bool:
        """False when its prepared rows are the samples themselves."""
        return type(self).prepare is not Kernel.prepare

    def block(self, A: Prepared, B: Prepared) -> Array:
        """The float64 kernel values between prepared rows."""
        _require_narrow(A)
        scalar, columns = self._scalar, list(each(B))
        values = [[scalar(a, b) for b in columns] for a in each(A)]
        return np.array(values, dtype=np.float64).reshape(count(A), len(columns))

    def diagonal(self, A: Prepared) -> Array:
        """k(x, x) for each prepared row."""
        size = 32 if self.vectorised else 1
        pieces = [np.diagonal(self.block(A[rows], A[rows])) for rows in spans(count(A), size)]
        return np.concatenate(pieces) if pieces else np.empty(0)

    @property
    def vectorised(self) -> bool:
        """False when each value costs a Python call: then threads cannot help and every value counts."""
        return type(self).block is not Kernel.block

    def for_pairs(self, pairs: int, sample: Prepared) -> Plan:
        """How to compute about this many values soonest, on prepared rows like these."""
        return planned(self._blocks, self._trace, pairs, sample)

    def _trace(self, rows: Node, planner: Planner) -> StandIn:
        """This kernel in a formula."""
        if self.vectorised:
            return planner.blocks(self.name, self._blocks, rows)
        return planner.function(self.name, self._scalar, self._blocks, rows, self._domain_of_rows)

    @property
    def _blocks(self) -> Blocks:
        return Blocks(self.block, self.diagonal, self.vectorised)

    @property
    def _scalar(self) -> partial[Any]:
        """For a kernel without blocks of its own, the function of two prepared rows that it runs."""
        return partial(type(self).__call__, self)

    @property
    def _domain_of_rows(self) -> Domain | None:
        """The domain, if the prepared rows are the samples themselves."""
        return None if self.prepares else self.domain

    def _plan(self, pairs: int, sample: Prepared) -> Plan:
        """`for_pairs`, unless the job would be done before its formula was."""
        if pairs * (8 + self._numbers_a_pair(sample)) < FEW_NUMBERS if self.vectorised else pairs < FEW_PAIRS:
            return Plan(self._blocks, None, "as it is written: there are too few pairs to repay compiling")
        return self.for_pairs(pairs, sample)

    def _numbers_a_pair(self, sample: Prepared) -> int:
        """That `block` works on, less quickly than compiled code would."""
        return int(sample.size // max(1, count(sample))) if hasattr(sample, "size") else 16

    def _between(self, A: Prepared, B: Prepared) -> Array:
        """`block` of any size, in the quickest way."""
        return self._plan(count(A) * count(B), A).block(A, B)

    def gram(self, X: Any, Y: Any = None) -> Array:
        """The matrix of k(x, y) over the samples of X and Y (by default, X)."""
        X = self.domain.check(X)
        A = B = self.prepare(X)
        if Y is not None:
            Y = self.domain.like(X).check(Y)
            if X.shape[1:] != Y.shape[1:]:
                raise InputError(f"X has {X.shape[-1]} columns, but Y has {Y.shape[-1]}.")
            B = self.prepare(Y)
        return self._between(A, B)

    def diag(self, X: Any) -> Array:
        return self.diagonal(self.prepare(self.domain.check(X)))

    # Feature maps: a subclass defines `feature_map` or `feature_block`

    def feature_map(self, x: Any) -> Any:
        """φ(x) for one sample, with φ(x)·φ(y) = k(x, y)."""
        raise InputError(f"{self!r} has no feature map.")

    def feature_block(self, X: Samples) -> Any:
        """φ for checked samples, one row each, dense or CSR."""
        return np.array([np.ravel(self.feature_map(x)) for x in each(X)], dtype=np.float64)

    @property
    def has_features(self) -> bool:
        cls = type(self)
        return cls.feature_map is not Kernel.feature_map or cls.feature_block is not Kernel.feature_block

    def feature_count(self, X: Samples) -> int:
        """The length of φ on data like X. A map that can be huge should say so without building it."""
        return int(self.feature_block(X[:1]).shape[1])

    def features(self, X: Any) -> Any:
        return self.feature_block(self.domain.check(X))

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        """An exact map of these samples, and each feature's name. `columns` are the names of a table's."""
        if not self.has_features or self.approximate_map:
            raise InputError(f"{self!r} has no exact feature map.")
        table = self.feature_block(X)
        return table, [f"{self.name}[{position}]" for position in range(table.shape[1])]

    def covering(self, X: Samples) -> Self:
        """The same kernel, with a column in its map for all that X holds: for maps over a vocabulary."""
        return self

    def draw_frequencies(self, rng: np.random.Generator, width: int, number: int) -> Array:
        """For `fourier`: a width × number draw of ω, with k(x, y) = k(0, 0) × mean of cos(ω·(x − y))."""
        raise InputError(f"{self!r} is not known to be shift-invariant. nystroem(...) takes any kernel.")

    # Algebra

    def __add__(self, other: "Kernel | float") -> "Kernel":
        from kernelreg.kernels.combining.algebra import add

        return add(self, other)

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from kernelreg.kernels.combining.algebra import multiply

        return multiply(self, other)

    def __pow__(self, exponent: int) -> "Kernel":
        from kernelreg.kernels.combining.algebra import Power

        return Power(self, exponent=exponent)

    __radd__, __rmul__ = __add__, __mul__

    @property
    def nodes(self) -> list["Kernel"]:
        """This kernel and every kernel inside it."""
        return [self, *(node for part in self.parts for node in part.nodes)]

    @property
    def leaves(self) -> list["Kernel"]:
        """The named kernels that this one is made of."""
        return [leaf for part in self.parts for leaf in part.leaves] or [self]

    @property
    def unapproximated(self) -> "Kernel":
        """This kernel with each approximate map replaced by the kernel that it stands for."""
        return self

    def with_column_names(self, names: Sequence[str]) -> Self:
        """This kernel with any columns that it names turned into positions."""
        return self

    @property
    def description(self) -> str:
        """The formula and when to use it. The first line is the summary."""
        return inspect.cleandoc(type(self).__doc__ or "")


def _require_narrow(X: Samples) -> None:
    if is_sparse(X) and X.shape[1] > WIDEST_FOR_PYTHON:
        raise InputError(
            f"A function of two samples takes at most {WIDEST_FOR_PYTHON:,} columns. Drop the unused ones."
        )
