"""A fitted model's decision values, Σ βᵢ k(xᵢ, x) + b, in blocks and on threads."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from kernelreg.builtin.dot_product import Linear
from kernelreg.core.data.samples import Array, Prepared, Samples, count, dense, is_sparse, spans
from kernelreg.core.errors import InputError
from kernelreg.core.evaluators import Evaluator
from kernelreg.core.fast.evaluators import evaluator
from kernelreg.core.kernel import Kernel

# Numbers held for one chunk of rows, as input or as decision values.
CHUNK = 2**22


@dataclass(frozen=True)
class Expansion:
    kernel: Kernel | None  # None when the rows to predict are kernel values already
    support: Array
    vectors: Samples
    coefficients: Callable[[], Any]  # makes the CSR matrix of support vectors × outputs
    intercepts: Array
    precision: str
    primal: Array | None  # features × outputs

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def weights(self) -> Any:
        return self.coefficients()

    @cached_property
    def in_features(self) -> Any:
        """w for each output, where that is the better way to predict. Rebuilt from β it has fewer digits."""
        if self.primal is None and type(self.kernel) is Linear:
            return (
                self.vectors.T @ self.weights
                if is_sparse(self.vectors)
                else (self.weights.T @ self.vectors).T
            )
        return self.primal

    @cached_property
    def _rows(self) -> Prepared:
        assert self.kernel is not None
        return self.kernel.prepare(self.vectors)

    @cached_property
    def _evaluators(self) -> dict[tuple[str, bool], tuple[Evaluator, Any]]:
        return {}

    def _evaluator(self, precision: str, pairs: int) -> tuple[Evaluator, Any]:
        assert self.kernel is not None
        kernel = self.kernel.for_pairs(pairs, self._rows)
        key = precision, kernel.vectorised
        if key not in self._evaluators:
            found = evaluator(kernel, self._rows, precision) or Evaluator(kernel, self._rows)
            self._evaluators[key] = found, found.encode_weights(self.weights)
        return self._evaluators[key]

    def apply(self, finish: Callable[[Array], Array], X: Samples) -> Array:
        """`finish` of the decision values, rows × outputs, which are never all held at once."""
        width = X.shape[1] if X.ndim == 2 and not is_sparse(X) else 1
        features = 1 if self.primal is None else len(self.primal)
        results = []
        for rows in spans(count(X), max(64, CHUNK // max(width, features, len(self.intercepts), 32))) or [
            slice(0, 0)
        ]:
            with np.errstate(over="ignore", invalid="ignore"):
                values = (
                    self._sums(X if rows.stop - rows.start == count(X) else X[rows], count(X))
                    + self.intercepts
                )
            if not np.isfinite(values).all():
                row = rows.start + np.flatnonzero(~np.isfinite(values).all(axis=1))[0]
                raise InputError(f"{self.kernel!r} overflows or is undefined on row {row}.")
            results.append(finish(values))
        return results[0] if len(results) == 1 else np.concatenate(results)

    def _sums(self, X: Samples, batch: int) -> Array:
        if not len(self.support) or not count(X):
            return np.zeros((count(X), len(self.intercepts)))
        if self.kernel is None:
            return np.asarray(X[:, self.support] @ self.weights)
        if self.primal is not None or (type(self.kernel) is Linear and X.shape[1] <= CHUNK):
            return dense(self.kernel.feature_block(X) @ self.in_features)
        rows, pairs = self.kernel.prepare(X), batch * len(self.support)
        fast, weights = self._evaluator(self.precision, pairs)
        with suppress(OverflowError):
            sums = fast.sums(fast.rows, weights, fast.encode(rows))
            if fast.precision == "exact" or np.isfinite(sums).all():
                return sums
        exact, weights = self._evaluator("exact", pairs)
        return exact.sums(exact.rows, weights, rows)
