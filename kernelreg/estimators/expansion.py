"""A fitted model's decision values, Σ βᵢ k(xᵢ, x) + b, in blocks and on threads."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.maps import widened
from kernelreg.data.samples import Array, Prepared, Samples, count, dense, is_sparse, spans
from kernelreg.errors import InputError, RowError, among
from kernelreg.estimators import pairs
from kernelreg.evaluation.precision import Ladder
from kernelreg.evaluation.prediction import WeightedSums
from kernelreg.kernels.embedding import Embedding
from kernelreg.kernels.fingerprint import ROWS, marked_rows, same_values, values_at
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.forking import cached_property

# Numbers held for one chunk of rows, as input or as decision values.
CHUNK = 2**22
# Support vectors on which the user's code is checked each time that a prediction runs it.
RECHECKED = 3
# A change by less than this share may be float32's rounding, in another batch or on another processor.
CHANGED = 1e-3


class _Planned(NamedTuple):
    sums: WeightedSums
    pairs: float  # that it was planned for


@dataclass
class Expansion:
    """Whatever prediction needs beyond these fields is worked out on first use, and never pickled."""

    kernel: Kernel | None  # None when the rows to predict are kernel values already
    support: Array
    vectors: Samples
    dual_coef: Any
    n_support: Array
    intercepts: Array
    precision: str
    primal: Array | None  # features × outputs
    tol: float
    fingerprint: Array | None = None  # as it was in the fit, if the kernel runs the user's code
    prepared: Prepared | None = None  # the vectors, if the fit has prepared them already
    planned: _Planned | None = field(default=None, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in ("prepared", "planned")}

    def require_unchanged(self, most: int = ROWS) -> None:
        """Coefficients are right only for the kernel that they were solved for."""
        if self.kernel is None or self.fingerprint is None or not len(rows := marked_rows(self.vectors)):
            return
        earlier = self.fingerprint.reshape(len(rows), -1)[:most, :most].ravel()
        if not same_values(values_at(self.kernel, self.vectors[rows[:most]]), earlier, CHANGED):
            raise InputError(
                f"The kernel {self.kernel!r} gives other values than when this model was fitted: something "
                "that it reads, such as a global or a loop's variable, has changed. Put that back, or make "
                "it a keyword-only parameter of the kernel and fit again."
            )

    @cached_property
    def weights(self) -> Any:
        return pairs.unpack(self.dual_coef, self.n_support)

    @property
    def is_linear(self) -> bool:
        return isinstance(self.kernel, Embedding) and not self.kernel.prepares

    @property
    def is_ready(self) -> bool:
        """Whether no sums remain to be planned, which takes threads even for one row."""
        return self.planned is not None or self.kernel is None or self.primal is not None or self.is_linear

    @cached_property
    def in_features(self) -> Any:
        """w for each output, from the feature route or else for the linear kernel."""
        if self.primal is not None:
            return self.primal
        return self.vectors.T @ self.weights if is_sparse(self.vectors) else (self.weights.T @ self.vectors).T

    def at_one_width(self, X: Samples, least: int) -> tuple["Expansion", Samples]:
        """For a model of `least` columns or more, where those that either side lacks are zeros."""
        X = widened(X, least) if self.kernel or is_sparse(X) else X
        if X.shape[1] < least:
            raise InputError(f"X has {X.shape[1]} columns, but the model reads column {least}.")
        wider = self.kernel and X.shape[1] > least
        return replace(self, vectors=widened(self.vectors, X.shape[1])) if wider else self, X

    def apply(self, finish: Callable[[Array], Array], X: Samples) -> Array:
        """`finish` of the decision values, rows × outputs, which are never all held at once."""
        n, outputs = count(X), len(self.intercepts)
        if not n:
            return finish(np.empty((0, outputs)))
        width = X.shape[1] if X.ndim == 2 and not is_sparse(X) else 1
        numbers_a_row = max(width, outputs, 32 if self.primal is None else len(self.primal))
        chunks, results = spans(n, max(64, CHUNK // numbers_a_row)), []
        for rows in chunks:
            with np.errstate(over="ignore", invalid="ignore"), among(range(n)[rows]):
                values = self._sums(X[rows] if len(chunks) > 1 else X, n) + self.intercepts
            if not np.isfinite(values).all():
                row = rows.start + np.isfinite(values).all(axis=1).argmin()
                raise RowError(row, f"makes {self.kernel!r} overflow, or is undefined for it")
            results.append(finish(values))
        return np.concatenate(results) if len(chunks) > 1 else results[0]

    def _sums(self, X: Samples, batch: int) -> Array:
        if not len(self.support):
            return np.zeros((count(X), len(self.intercepts)))
        if self.kernel is None:
            return dense(X[:, self.support] @ self.weights)
        if self.primal is not None or (self.is_linear and X.shape[1] <= CHUNK):
            self.require_unchanged(RECHECKED)
            return dense(self.kernel.feature_block(X) @ self.in_features)
        earlier, sums, rows = self.planned, self._weighted_sums(batch), self.kernel.prepare(X)
        formula = sums.ladder.plan.formula
        if earlier is self.planned and (rows is not X or not formula or formula.blocks):
            self.require_unchanged(RECHECKED)  # a formula alone holds the numbers that it was traced with
        return sums(rows)

    def borrow(self, ladder: Ladder, support: Array) -> None:
        """Predict with the evaluators of the training set, in which the support vectors have these places."""
        if self.kernel is not None and not ladder.plan.stored:
            sums = WeightedSums.as_solved(ladder, self.precision, self.weights, support)
            self.planned = _Planned(sums, math.inf)

    def _weighted_sums(self, batch: int) -> WeightedSums:
        """Made once, or again for a larger batch if the kernel has so far run in Python."""
        assert self.kernel is not None
        planned, pairs = self.planned, batch * len(self.support)
        if not planned or (pairs > 4 * planned.pairs and not planned.sums.ladder.plan.threaded):
            self.require_unchanged()
            rows = self.kernel.prepare(self.vectors) if self.prepared is None else self.prepared
            plan, allowed = self.kernel.for_pairs(pairs, rows), min(self.tol, 1e-3) / 4
            sums = WeightedSums.within(allowed, plan, rows, self.weights, self.precision)
            planned = self.planned = _Planned(sums, pairs)
        return planned.sums
