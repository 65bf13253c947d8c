"""Weighted sums of kernel values for new rows, each row in the quickest precision that is right for it."""

import math
from typing import Any, Self

import numpy as np

from kernelreg.data.samples import Array, Prepared, is_sparse
from kernelreg.evaluation.compiled import Compiled
from kernelreg.evaluation.evaluator import Evaluator
from kernelreg.evaluation.few_rows import FewRows
from kernelreg.evaluation.plan import Plan
from kernelreg.evaluation.precision import Ladder, largest
from kernelreg.parallel.forking import cached_property

# A row may lie this much further out than the support vectors that a precision was tried on, squared.
BEYOND = 2.0
# Support vectors on which the sums are tried: the farthest, and as many from near to far.
TRIED = 8
# A job of fewer nanoseconds is mostly Python's overhead.
SLIGHT = 2e5


def _few(evaluator: Evaluator) -> float:
    """Up to how many new rows `FewRows` is the quicker way. Zero if it cannot take this evaluator."""
    if not isinstance(evaluator, Compiled) or evaluator.listing.givens:
        return 0.0
    parts = evaluator.terms.parts[1:]
    if any(map(is_sparse, parts)):
        return 0.0
    return float(SLIGHT / max(evaluator.cost * len(evaluator.rows), sum(map(np.size, parts)) / 50))


class Sums:
    """By one evaluator, over its own rows or some of them."""

    def __init__(self, evaluator: Evaluator, weights: Any, own: Array | None = None) -> None:
        self.evaluator, self.weights, self.encoded = evaluator, weights, evaluator.encode_weights(weights)
        self.rows = evaluator.rows if own is None else evaluator.rows[own]
        self.few = _few(evaluator) if own is None else 0.0

    @cached_property
    def few_rows(self) -> FewRows:
        return FewRows(self.evaluator, self.weights)  # type: ignore[arg-type]

    def __call__(self, terms: Prepared) -> Array:
        if self.few and len(terms) <= self.few and not any(map(is_sparse, terms.parts)):
            sums = self.few_rows(terms)
            if math.isfinite(sums.sum()):
                return sums
        return self.evaluator.sums(self.rows, self.encoded, self.evaluator.encode(terms))


class WeightedSums:
    """Σᵢ weights[i] k(rowsᵢ, x): by `fast` for rows whose extent is within `reach`, and else exactly.

    `weights` is CSR, rows × outputs. The rows are the ladder's own, or those at the positions `own`.
    """

    def __init__(self, ladder: Ladder, weights: Any, own: Array | None = None) -> None:
        self.ladder, self.weights, self.own = ladder, weights, own
        self.fast: Sums | None = None
        self.reach = -np.inf

    @classmethod
    def within(cls, allowed: float, plan: Plan, rows: Prepared, weights: Any, least: str) -> Self:
        """Right to `allowed` or to float64's rounding, and in at least this precision."""
        plan, terms = plan.terms(rows)
        made = cls(Ladder(plan, terms, plan.diagonal(terms) if plan.formula else np.empty(0)), weights)
        for evaluator, error in made.ladder.rungs(least if plan.formula else "exact"):
            if error:
                reach = made._reach(fast := Sums(evaluator, weights), error, allowed)
                if reach > np.median(made.ladder.own_extent):
                    made.fast, made.reach = fast, reach
                    break
        return made

    @classmethod
    def as_solved(cls, ladder: Ladder, precision: str, weights: Any, own: Array) -> Self:
        """On a training set's ladder, in the precision that the solver confirmed for these weights."""
        made = cls(ladder, weights, own)
        if precision != "exact":
            made.fast = Sums(next(ladder.rungs(precision)).evaluator.computing, weights, own)
            made.reach = BEYOND * ladder.own_extent.max()
        return made

    @cached_property
    def exact(self) -> Sums:
        return Sums(self.ladder.exact, self.weights, self.own)

    def _reach(self, fast: Sums, error: float, allowed: float) -> float:
        """The extent up to which these sums are right."""
        extent, lengths = self.ladder.own_extent, np.sqrt(np.abs(self.ladder.diagonal))
        sizes = np.abs(self.weights.data) * lengths.repeat(np.diff(self.weights.indptr))
        total = np.bincount(self.weights.indices, sizes).max(initial=0) * lengths.max()
        allowed *= min(1, total)
        wrong = error * sizes.max(initial=0) * lengths > allowed  # by one close pair alone
        if error * total > allowed:
            tried = np.append(largest(extent, TRIED), np.argsort(extent)[:: len(extent) // TRIED + 1])
            rough, right = (s.evaluator.sums(s.rows, s.encoded, s.rows[tried]) for s in (fast, self.exact))
            wrong[tried] |= ~(np.abs(rough - right).max(axis=1) < allowed)
        return float(extent[wrong].min() / BEYOND if wrong.any() else BEYOND * extent.max())

    def __call__(self, rows: Prepared) -> Array:
        plan, terms = self.ladder.plan.terms(rows)
        if plan is not self.ladder.plan:
            return Sums(Evaluator(plan.own, self.ladder.terms.parts[0]), self.weights, self.own)(rows)
        if not self.fast:
            return self.exact(terms)
        extent = self.ladder.extent(terms)
        if len(extent) == 1 and not extent[0] <= self.reach:
            return self.exact(terms)
        sums = self.fast(terms)
        if not (math.isfinite(sums.sum()) and (len(extent) == 1 or extent.max() <= self.reach)):
            doubted = np.flatnonzero(~((extent <= self.reach) & np.isfinite(sums.sum(axis=1))))
            sums[doubted] = self.exact(terms[doubted])
        return sums
