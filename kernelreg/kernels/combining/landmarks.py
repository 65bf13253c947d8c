"""Kernels learnt from some of the training rows: two repairs, and the Nyström approximation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from kernelreg.data.domains import Domain, GramRows, Vectors
from kernelreg.data.packing import pack, unpack
from kernelreg.data.samples import (
    Array,
    Bundle,
    Prepared,
    Samples,
    count,
    dense,
    own_copy,
    prefixed,
    spans,
    under,
)
from kernelreg.data.scales import drawn
from kernelreg.errors import InputError
from kernelreg.evaluation.plan import Planner
from kernelreg.formula.nodes import Node
from kernelreg.formula.standins import StandIn, lifted
from kernelreg.kernels.combining.combined import Wrapper
from kernelreg.kernels.embedding import Embedding
from kernelreg.kernels.function import Function, bare
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.parameters import integer
from kernelreg.kernels.precomputed import Precomputed
from kernelreg.parallel.forking import cached_property
from kernelreg.parallel.threads import limited, spread

# An eigendecomposition of this size takes minutes and gigabytes.
MAX_RANK = 10_000
# Eigenvalues below this share of the largest are rounding noise, which dividing by their roots would magnify.
EIGENVALUE_FLOOR = 1e-10
# Values against the landmarks that are held at a time.
COMPARED_AT_ONCE = 2**21
# Any point is a valid centre. The mean of this many keeps the centred values small.
CENTRE_SIZE, SCALAR_CENTRE_SIZE = 256, 8


class Learnt(Wrapper):
    """A kernel that has no values until it is fitted, and from then on takes one width of data."""

    def _learnt(self, name: str) -> Array:
        if name not in self.state:
            raise InputError(f"{self!r} is learnt from data: call its fit(X) first.")
        return self.state[name]

    @cached_property
    def domain(self) -> Domain:
        domain: Domain = self.inner.domain
        if isinstance(domain, Vectors) and "width" in self.state:
            return replace(domain, dim=int(self.state["width"]))
        return domain


class LearntMap(Learnt, Embedding):
    """A learnt kernel whose prepared rows are its features."""

    has_features = vectorised = True
    approximate_map = False
    block, diagonal, _trace = Embedding.block, Embedding.diagonal, Embedding._trace

    def feature_block(self, X: Samples) -> Any:
        return self.prepare(X)

    def covering(self, X: Samples) -> Self:
        return self


class Landmarked(Learnt):
    """A kernel that compares each sample with landmarks: training samples that it keeps."""

    _landmarks: Samples = None

    def _with_landmarks(self, X: Samples, weights: Array | None, most: int, seed: int) -> Self:
        """A copy that keeps at most this many rows of X."""
        rows = drawn(np.ones(count(X)) if weights is None else np.asarray(weights, np.float64), most, seed)
        if not len(rows):
            raise InputError(f"{self!r} needs at least one sample to learn from.")
        width = X.shape[1] if X.ndim == 2 else 0
        return self._copy(_landmarks=own_copy(X[rows])).with_state(width=width)

    @cached_property
    def _rows(self) -> Prepared:
        self._learnt("width")  # or say that it is not fitted
        return self.inner.prepare(self._landmarks)

    def _landmark_gram(self) -> Array:
        rows = self._rows
        gram = self.inner._between(rows, rows)
        if not np.isfinite(gram).all():
            raise InputError(
                f"{self.inner!r} gives NaN or infinity on the data: {self.name} cannot mend that."
            )
        return np.asarray((gram + gram.T) / 2)

    def _compared(self, rows: Prepared, coefficients: Array) -> Array:
        """k(rows, landmarks) @ coefficients, a piece at a time."""
        landmarks, result = self._rows, np.empty((count(rows), *coefficients.shape[1:]))

        def fill(span: slice) -> None:
            np.matmul(self.inner._between(rows[span], landmarks), coefficients, out=result[span])

        spread(fill, spans(count(rows), COMPARED_AT_ONCE // count(landmarks) + 1), self.inner.vectorised)
        return result

    def _unfitted(self) -> Self:
        return self._copy(_state={}, _landmarks=None)

    @property
    def arrays(self) -> dict[str, Array]:
        return super().arrays | (prefixed("landmarks", pack(self._landmarks)) if self.state else {})

    def with_arrays(self, arrays: Mapping[str, Array]) -> Self:
        restored = super().with_arrays(arrays)
        if not restored.state:
            return restored
        return restored._copy(_landmarks=self.inner.domain.check(unpack(under("landmarks", arrays))))

    @cached_property
    def identity(self) -> tuple[Any, ...]:
        try:
            landmarks: Any = tuple(array.tobytes() for array in self.arrays.values())
        except InputError:  # objects that only their own class can describe
            landmarks = id(self._landmarks)
        return *super().identity, landmarks


class Centered(Landmarked):
    """k with its feature space moved to the training mean: valid if k is conditionally PSD.

    Classifiers and regressors find the same solution as with k itself. One-class models do not.
    """

    def _learn(self, X: Samples, weights: Array | None) -> Self:
        if self.state:
            return self
        most = CENTRE_SIZE if self.inner.vectorised else SCALAR_CENTRE_SIZE
        fitted = self._with_landmarks(X, weights, most, seed=0)
        shares = np.full(count(fitted._landmarks), 1 / count(fitted._landmarks))
        return fitted.with_state(shares=shares, mean=shares @ fitted._landmark_gram() @ shares)

    def prepare(self, X: Samples) -> Prepared:
        rows = self.inner.prepare(X)
        return Bundle(rows, self._compared(rows, self._learnt("shares")) - self._learnt("mean") / 2)

    def block(self, A: Prepared, B: Prepared) -> Array:
        (a, a_means), (b, b_means) = A.parts, B.parts
        return np.asarray(self.inner.block(a, b) - np.add.outer(a_means, b_means))

    def diagonal(self, A: Prepared) -> Array:
        rows, means = A.parts
        return np.asarray(self.inner.diagonal(rows) - 2 * means)

    def _trace(self, rows: Node, planner: Planner) -> StandIn:
        x, y = planner.sides(planner.part(rows, 1))
        return lifted(self.inner._trace(planner.part(rows, 0), planner) - (x + y))

    def feature_block(self, X: Samples) -> Any:
        centre = self._learnt("shares") @ self.inner.feature_block(self._landmarks)
        return dense(self.inner.feature_block(X)) - centre


class Projected(LearntMap, Landmarked):
    """φ(x) = Λ^(−½) Uᵀ k(landmarks, x), over the positive eigenvalues of the landmarks' Gram matrix UΛUᵀ."""

    rank: int = integer(256, high=MAX_RANK)
    seed: int = integer(0, low=0)

    def _learn(self, X: Samples, weights: Array | None) -> Self:
        if self.state:
            return self
        fitted = self._with_landmarks(X, weights, self.rank, self.seed)
        return fitted.with_state(projection=_projection(fitted._landmark_gram()))

    def prepare(self, X: Samples) -> Prepared:
        return self._compared(self.inner.prepare(X), self._learnt("projection"))

    def feature_count(self, X: Samples) -> int:
        return int(self._learnt("projection").shape[1])


class Clip(Projected):
    """The nearest valid kernel to k on the training rows (on `rank` of them, if there are more)."""

    rank: int = integer(1000, high=MAX_RANK)

    @property
    def unapproximated(self) -> Kernel:
        return self


class Nystroem(Projected):
    """k seen through `rank` training samples: a short feature map for any kernel, for very many rows."""

    @property
    def unapproximated(self) -> Kernel:
        return self.inner.unapproximated


class ClippedGram(LearntMap):
    """The nearest valid matrix to a precomputed one. A sample is a row against the training rows."""

    rank: int = integer(1000, high=MAX_RANK)
    seed: int = integer(0, low=0)

    @cached_property
    def domain(self) -> Domain:
        return GramRows(dim=int(self.state["width"]) if self.state else None)

    def fit(self, X: Samples, weights: Array | None = None) -> Self:
        if self.state:
            return self
        X = dense(self.domain.check(X))
        if X.shape[0] != X.shape[1]:
            raise InputError(f"Precomputed matrix must be a square matrix, not {X.shape[0]}x{X.shape[1]}.")
        rows = drawn(
            np.ones(len(X)) if weights is None else np.asarray(weights, np.float64), self.rank, self.seed
        )
        return self.with_state(width=len(X), rows=rows, projection=_projection(X[np.ix_(rows, rows)]))

    def prepare(self, X: Samples) -> Prepared:
        return dense(X[:, self._learnt("rows")]) @ self._learnt("projection")

    def feature_count(self, X: Samples) -> int:
        return int(self._learnt("projection").shape[1])

    def require_familiar(self, X: Samples) -> None:
        pass

    def __repr__(self) -> str:
        return f"clip(precomputed, rank={self.rank}, seed={self.seed})"


def _projection(gram: Array) -> Array:
    with limited():
        values, vectors = np.linalg.eigh((gram + gram.T) / 2)
    kept = values > EIGENVALUE_FLOOR * np.abs(values).max()
    return vectors[:, kept] / np.sqrt(values[kept]) if kept.any() else np.zeros((len(values), 1))


def as_part(kernel: Any) -> Kernel:
    """A bare callable is taken as the estimators take it."""
    return bare(kernel) if callable(kernel) and not isinstance(kernel, Kernel | type) else kernel


def centered(kernel: Kernel | Function) -> Kernel:
    """Make a conditionally positive semi-definite kernel valid, without changing its classifier."""
    return Centered(as_part(kernel))


def clip(kernel: Kernel | Function | str, rank: int = Clip.rank, seed: int = 0) -> Kernel:
    """The nearest valid kernel, learnt from at most `rank` training samples."""
    if isinstance(kernel, Precomputed) or kernel == Precomputed.name:
        return ClippedGram(Precomputed(), rank=rank, seed=seed)
    return Clip(as_part(kernel), rank=rank, seed=seed)


def nystroem(kernel: Kernel | Function, rank: int = Nystroem.rank, seed: int = 0) -> Kernel:
    """Approximate any kernel by a map of at most `rank` features."""
    return Nystroem(as_part(kernel), rank=rank, seed=seed)
