"""A fitted model's decision values, Σ βᵢ k(xᵢ, x) + b, in blocks and on threads."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Prepared, Samples, count, dense, is_sparse, spans
from kernelreg.errors import RowError, among
from kernelreg.estimators import pairs
from kernelreg.evaluation.evaluator import Evaluator
from kernelreg.evaluation.evaluators import PRECISIONS, evaluator
from kernelreg.evaluation.trust import TRUSTED_ERROR, Gauge
from kernelreg.kernels.embedding import Embedding
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.forking import cached_property

# Numbers held for one chunk of rows, as input or as decision values.
CHUNK = 2**22
# In one support vector's term of a decision value.
LARGEST_ERROR = {"float32": 2e-4, "float64": 1e-7}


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
            return np.asarray(X[:, self.support] @ self.weights)
        if self.primal is not None or (self.is_linear and X.shape[1] <= CHUNK):
            return dense(self.kernel.feature_block(X) @ self.in_features)
        rows = self.kernel.prepare(X)
        fast, weights = self._evaluator(self.precision, batch)
        with suppress(OverflowError):
            sums = fast.sums(fast.rows, weights, fast.encode(rows))
            if fast.precision == "exact" or np.isfinite(sums).all():
                return sums
        exact, weights = self._evaluator("exact", batch)
        return exact.sums(exact.rows, weights, rows)

    @cached_property
    def _rows(self) -> Prepared:
        assert self.kernel is not None
        return self.kernel.prepare(self.vectors) if self.prepared is None else self.prepared

    @cached_property
    def _made(self) -> dict[Any, Any]:
        return {}

    def _evaluator(self, precision: str, batch: int) -> tuple[Evaluator, Any]:
        """The evaluator of the kernel's best form for a batch of about this size, and its weights."""
        assert self.kernel is not None
        made, size = self._made, 1 << batch.bit_length()
        if size not in made:
            made[size] = self.kernel.for_pairs(size * len(self.support), self._rows)
        form = made[size]
        key = precision, form.runs_as
        if key not in made:
            found = self._trusted(form, precision)
            made[key] = found, found.encode_weights(self.weights)
        found, weights = made[key]
        return found, weights

    def _trusted(self, kernel: Kernel, least: str) -> Evaluator:
        """The support vectors have their own centre and layout, so the fit's precision is checked again."""
        gauge = Gauge(kernel, self._rows)
        for precision in PRECISIONS[PRECISIONS.index(least) : -1]:
            if fast := evaluator(kernel, self._rows, precision):
                lengths = np.sqrt(np.abs(kernel.diagonal(self._rows)))
                sizes = np.abs(dense(self.dual_coef)).max(axis=0) * lengths
                error = gauge.error(fast)
                if (
                    error <= TRUSTED_ERROR
                    and error * sizes.max() * np.median(lengths) < LARGEST_ERROR[precision]
                ):
                    return fast
        return Evaluator(kernel, self._rows)
