"""A fitted model's decision values, Σ βᵢ k(xᵢ, x) + b, in blocks and on threads."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Prepared, Samples, count, dense, is_sparse, spans
from kernelreg.errors import RowError, among
from kernelreg.estimators import pairs
from kernelreg.evaluation.precision import Ladder
from kernelreg.evaluation.prediction import WeightedSums
from kernelreg.kernels.embedding import Embedding
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.forking import cached_property

# Numbers held for one chunk of rows, as input or as decision values.
CHUNK = 2**22


@dataclass(frozen=True)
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
    prepared: Prepared | None = None  # the vectors, if the fit has prepared them already

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "prepared"}

    @cached_property
    def weights(self) -> Any:
        return pairs.unpack(self.dual_coef, self.n_support)

    @property
    def is_linear(self) -> bool:
        return isinstance(self.kernel, Embedding) and type(self.kernel).prepare is Kernel.prepare

    @cached_property
    def in_features(self) -> Any:
        """w for each output, from the feature route or else for the linear kernel."""
        if self.primal is not None:
            return self.primal
        return self.vectors.T @ self.weights if is_sparse(self.vectors) else (self.weights.T @ self.vectors).T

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
            return dense(self.kernel.feature_block(X) @ self.in_features)
        return self._weighted_sums(batch)(self.kernel.prepare(X))

    def borrow(self, ladder: Ladder, support: Array) -> None:
        """Predict with the evaluators of the training set, in which the support vectors have these places."""
        if self.kernel is not None and not ladder.plan.stored:
            self._made[sys.maxsize] = WeightedSums.as_solved(ladder, self.precision, self.weights, support)

    @cached_property
    def _made(self) -> dict[int, WeightedSums]:
        return {}

    def _weighted_sums(self, batch: int) -> WeightedSums:
        """Made once, or again for a larger batch if the kernel has so far run in Python."""
        assert self.kernel is not None
        made, pairs = self._made, batch * len(self.support)
        if not made or (pairs > 4 * max(made) and not made[max(made)].ladder.plan.threaded):
            rows = self.kernel.prepare(self.vectors) if self.prepared is None else self.prepared
            plan = self.kernel.for_pairs(pairs, rows)
            made[pairs] = WeightedSums.within(
                min(self.tol, 1e-3) / 4, plan, rows, self.weights, self.precision
            )
        return made[max(made)]
