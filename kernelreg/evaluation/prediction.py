"""Weighted sums of kernel values for new rows, each row in the quickest precision that is right for it."""

from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Prepared
from kernelreg.evaluation.evaluator import Evaluator
from kernelreg.evaluation.plan import Plan
from kernelreg.evaluation.precision import Ladder, Rung, largest
from kernelreg.parallel.forking import cached_property

# A row may lie this much further out than the support vectors that a precision was tried on, squared.
BEYOND = 2.0
# Support vectors on which the sums are tried: the farthest, and as many from near to far.
TRIED = 8


class WeightedSums:
    """Σᵢ weights[i] k(rowsᵢ, x), to `allowed` or to float64's rounding. `weights` is CSR, rows × outputs."""

    def __init__(self, plan: Plan, rows: Prepared, weights: Any, least: str, allowed: float) -> None:
        self.plan, terms = plan.terms(rows)
        self.rows, self.weights, self.allowed = rows, weights, allowed
        self.ladder = Ladder(
            self.plan, terms, self.plan.diagonal(terms) if self.plan.formula else np.empty(0)
        )
        self.threaded = self.plan.threaded
        self.fast, self.reach = None, -np.inf
        for rung in self.ladder.rungs(least if self.plan.formula else "exact"):
            if rung.error and (reach := self._reach(rung)) > np.median(self.ladder.own_extent):
                self.fast, self.reach = (rung.evaluator, rung.evaluator.encode_weights(weights)), reach
                break

    @cached_property
    def exact(self) -> tuple[Evaluator, Any]:
        return self.ladder.exact, self.ladder.exact.encode_weights(self.weights)

    def _reach(self, rung: Rung) -> float:
        """The extent up to which this rung's sums are right."""
        extent, lengths = self.ladder.own_extent, np.sqrt(np.abs(self.ladder.diagonal))
        sizes = abs(self.weights).multiply(lengths[:, None])
        allowed = self.allowed * min(1, sizes.sum(axis=0).max() * lengths.max())
        wrong = rung.error * sizes.max() * lengths > allowed  # by one close pair alone
        if rung.error * sizes.sum(axis=0).max() * lengths.max() > allowed:
            tried = np.append(largest(extent, TRIED), np.argsort(extent)[:: len(extent) // TRIED + 1])
            fast, (exact, weights) = rung.evaluator, self.exact
            sums = fast.sums(fast.rows, fast.encode_weights(self.weights), fast.rows[tried])
            wrong[tried] |= ~(
                np.abs(sums - exact.sums(exact.rows, weights, exact.rows[tried])).max(axis=1) < allowed
            )
        return float(extent[wrong].min() / BEYOND if wrong.any() else BEYOND * extent.max())

    def __call__(self, rows: Prepared) -> Array:
        plan, terms = self.plan.terms(rows)
        if plan is not self.plan:
            own = Evaluator(plan.own, self.rows)
            return own.sums(self.rows, own.encode_weights(self.weights), rows)
        if not self.fast:
            return _sums(*self.exact, terms)
        sums = _sums(*self.fast, terms)
        trusted = (self.ladder.extent(terms) <= self.reach) & np.isfinite(sums.sum(axis=1))
        if not trusted.all():
            sums[~trusted] = _sums(*self.exact, terms[np.flatnonzero(~trusted)])
        return sums


def _sums(evaluator: Evaluator, weights: Any, terms: Prepared) -> Array:
    return evaluator.sums(evaluator.rows, weights, evaluator.encode(terms))
