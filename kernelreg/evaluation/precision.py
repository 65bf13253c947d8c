"""The one policy on precision, for fit and prediction: which evaluators can be trusted, and how far."""

import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.geometry import compacted, squared_norms
from kernelreg.data.samples import Array, Bundle, Prepared, count, is_sparse
from kernelreg.evaluation.evaluator import PRECISIONS, Evaluator
from kernelreg.evaluation.plan import Plan
from kernelreg.formula.nodes import OBJECT
from kernelreg.parallel.forking import cached_property

# An evaluator whose error is larger than this is never used.
TRUSTED_ERROR = 1e-4
# Diagonals and targets for which SMO's squares and quotients stay inside float32's range.
FLOAT32_RANGE = 1e-8, 1e9
# From a hair's breadth to the whole way to another row, in half-decades, and as far the other way.
STEPS = np.append(np.geomspace(1e-8, 1, 17), -0.5)


class Rung(NamedTuple):
    evaluator: Evaluator
    error: float  # of one value against √(k(x, x) k(y, y)); zero for the exact one


def largest(values: Array, how_many: int) -> Array:
    """Their positions, in no order."""
    return (
        np.argpartition(values, -how_many)[-how_many:] if len(values) > how_many else np.arange(len(values))
    )


class Ladder:
    """The evaluators of some rows from the fastest to the exact one, each built when it is first needed."""

    def __init__(self, plan: Plan, terms: Prepared, diagonal: Array, **options: Any) -> None:
        self.plan, self.terms, self.diagonal, self.options = plan, terms, diagonal, options
        self._rungs: dict[str, Rung | None] = {}
        self._lock = threading.RLock()

    @cached_property
    def exact(self) -> Evaluator:
        return self.plan.exact(self.terms)

    def rungs(self, least: str = PRECISIONS[0]) -> Iterator[Rung]:
        for precision in PRECISIONS[PRECISIONS.index(least) :]:
            if precision not in self._rungs:
                with self._lock:
                    if precision not in self._rungs:
                        self._rungs[precision] = self._build(precision)
            if rung := self._rungs[precision]:
                yield rung

    def _build(self, precision: str) -> Rung | None:
        if precision == "exact":
            return Rung(self.exact, 0.0)
        if precision == "float32" and not FLOAT32_RANGE[0] < self.diagonal.max() < FLOAT32_RANGE[1]:
            return None
        fast = self.plan.evaluator(self.terms, precision, **self.options)
        error = self._error(fast) if fast else np.inf
        return Rung(fast, error) if fast and error <= TRUSTED_ERROR else None

    # Rounding does most harm between close rows that lie far out.

    @cached_property
    def _centres(self) -> dict[int, Any]:
        """For each term that is made of numbers: a typical row of it, or zero if it is sparse."""
        numbers = ((at, self.terms.parts[at]) for at in self._terms_of("fiu"))
        return {at: 0.0 if is_sparse(p) else _median(p.reshape(len(p), -1)) for at, p in numbers}

    def _terms_of(self, kinds: str) -> list[int]:
        """The places among the terms of the quantities that have these kinds of dtype."""
        stored = self.plan.formula.stored if self.plan.formula else ()
        return [
            at
            for at, quantity in enumerate(stored, 1)
            if quantity.dtype.kind in kinds and getattr(self.terms.parts[at], "dtype", OBJECT).kind in kinds
        ]

    def extent(self, terms: Prepared) -> Array:
        """How far out each row lies, squared."""
        total = np.zeros(count(terms))
        for at, centre in self._centres.items():
            part = terms.parts[at]
            part = part if is_sparse(part) else part.reshape(len(part), -1)
            part = part if part.dtype.kind == "f" else part.astype(np.float64)
            if isinstance(part, np.ndarray) and part.size < 2**14:
                part = part - centre
            elif np.ndim(centre):  # without a copy
                total += centre @ centre - 2 * (part @ centre)
            total += squared_norms(part)
        return total

    @cached_property
    def own_extent(self) -> Array:
        with np.errstate(all="ignore"):
            return self.extent(self.terms) if self._centres else self.diagonal

    @cached_property
    def _probes(self) -> tuple[Array, Bundle, Array, Array]:
        """A sample seldom holds such a pair, so neighbours are made."""
        assert self.plan.formula
        formula, extent = self.plan.formula, self.own_extent
        extremes = np.append(largest(extent, 5), largest(-extent, 3))
        probes = np.append(extremes, np.arange(len(extremes)) * len(extent) // len(extremes))
        eye, steps = np.eye(len(probes)), STEPS[:: 6 if formula.blocks else 1, None, None]
        blend = ((1 - steps) * eye[: len(extremes)] + steps * eye[len(extremes) :]).reshape(-1, len(probes))
        blend = np.vstack([eye, blend])
        rows, nearest = self.terms[probes], blend.argmax(axis=1)
        floats = self._terms_of("f")
        others = Bundle(
            *(_blended(blend, p) if at in floats else p[nearest] for at, p in enumerate(rows.parts))
        )
        with np.errstate(all="ignore"):
            if formula.is_of_measures:
                exact = formula.block(rows, others)
            else:
                exact = self.exact.values(self.exact.encode(rows), self.exact.encode(others), settle=False)  # type: ignore[call-arg]
            lengths = np.sqrt(np.abs(self.diagonal[probes]))
            return (
                probes,
                others,
                exact,
                np.outer(lengths, np.sqrt(np.abs(formula.paired(others, others)))) + 1e-300,
            )

    def _error(self, fast: Evaluator) -> float:
        """The largest error of one value, against √(k(x, x) k(y, y)). NaN if a value overflows."""
        probes, others, exact, scales = self._probes
        with np.errstate(all="ignore"):
            errors = np.abs(fast.values(fast.rows[probes], fast.encode(others)) - exact) / scales
        # A made-up row may lie outside the kernel's domain.
        return float(errors[np.isfinite(exact + scales)].max(initial=0) + np.finfo(fast.dtype).eps)


def _median(X: Array) -> Array:
    sample = X[:: len(X) // 128 + 1]
    median = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    return np.where(np.isfinite(median), median, 0.0).astype(np.float64)


def _blended(blend: Array, rows: Prepared) -> Prepared:
    """blend @ rows, in the form of `rows`, however wide they are."""
    if not is_sparse(rows):
        return (blend @ rows.reshape(len(rows), -1)).reshape(-1, *rows.shape[1:])
    narrow, used = compacted(rows)
    mixed = type(rows)(blend) @ narrow
    mixed.sort_indices()
    return type(rows)((mixed.data, used[mixed.indices], mixed.indptr), shape=(len(blend), rows.shape[1]))
