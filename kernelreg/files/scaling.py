"""Filling gaps and scaling columns, so that the data stays inside the kernel's domain."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from kernelreg.core.domains import Vectors
from kernelreg.core.errors import InputError
from kernelreg.core.samples import Array, Samples, is_sparse

WAYS = {
    "standard": "standardised",
    "minmax": "scaled to [-1, 1]",
    "unit": "scaled and clipped to [0, 1]",
    "maxabs": "divided by the largest size",
    "none": "not scaled",
}


def scaling_ways(domain: Vectors, width: int, scale: str | None, sparse: bool) -> list[str]:
    """How to scale each column. The last way also holds for all further columns."""
    kinds = [*domain.kinds(domain.min_width), domain.name][:width]
    if scale == "standard" and "real" not in kinds:
        raise InputError(f"--scale standard would take the data out of the kernel's domain, {kinds[0]}.")
    unit = "none" if scale == "none" else "unit"
    ways = {"real": scale or ("maxabs" if sparse else "standard"), "nonnegative": unit, "unit_interval": unit}
    return [ways.get(kind, "none") for kind in kinds]


@dataclass(eq=False, repr=False)
class Scaler(BaseEstimator):  # type: ignore[misc]
    """Fills NaN with the median, then maps x to (x − shift) / divisor. Sparse data is not shifted."""

    ways: list[str]

    def _ways(self, columns: Array, way: str) -> Array:
        """Which of these columns are scaled in this way."""
        return np.asarray((np.array(self.ways) == way)[np.minimum(columns, len(self.ways) - 1)])

    def fit(self, X: Samples, y: Any = None) -> Self:
        if is_sparse(X):
            self.columns_, mean, deviation, low, high = _sparse_statistics(X)
            self.fill_ = np.zeros(len(mean))
        else:
            self.columns_, self.fill_ = np.arange(X.shape[1]), _medians(X)
            X = np.where(np.isnan(X), self.fill_, X)
            low, high = X.min(axis=0), X.max(axis=0)
            size = _sizes(low, high)
            X /= size  # so that no square overflows
            mean, deviation = X.mean(axis=0) * size, X.std(axis=0) * size
        maps = {
            "standard": (mean, deviation),
            "minmax": (high / 2 + low / 2, high / 2 - low / 2),
            "unit": (low, high - low),
            "maxabs": (0 * low, np.maximum(high, -low)),
        }
        chosen = [self._ways(self.columns_, way) for way in maps]
        shift, divisor = np.select(chosen, [np.array(pair) for pair in maps.values()])
        if is_sparse(X) and (low[self._ways(self.columns_, "unit")] < 0).any():
            raise InputError("The kernel takes no negative values, and sparse data cannot be shifted.")
        # A constant column has no spread. Under "unit" it keeps its mass: 0 stays 0, 5 becomes 1.
        constant = self._ways(self.columns_, "unit") & (low == high) & (low > 0)
        self.shift_ = np.where(constant | is_sparse(X), 0, shift)
        self.divisor_ = np.select([constant, (low < high) & (divisor > 0)], [high, divisor], 1)
        return self

    def transform(self, X: Samples) -> Samples:
        if is_sparse(X):
            X = X.copy()
            values, columns = X.data, X.indices
            at = np.searchsorted(self.columns_, columns)
            at[np.append(self.columns_, -1)[at] != columns] = -1
            values[np.isnan(values)] = 0
            values /= np.append(self.divisor_, 1)[at]
        else:
            X = values = np.where(np.isnan(X), self.fill_, X)
            columns = self.columns_
            values -= self.shift_
            values /= self.divisor_
        if "unit" in self.ways:
            np.clip(values, 0, 1, out=values, where=self._ways(columns, "unit") & np.isfinite(values))
        return X


def _medians(X: Array) -> Array:
    """The lower median, which is a value of the column and so lies in its domain. 0 if it has none."""
    present = (~np.isnan(X)).sum(axis=0)
    medians = np.sort(X, axis=0)[np.maximum(present - 1, 0) // 2, np.arange(X.shape[1])]
    return np.where(present > 0, medians, 0.0)


def _sizes(low: Array, high: Array) -> Array:
    """A power of two near each column's largest size: dividing by it is exact."""
    return np.asarray(np.ldexp(0.5, np.frexp(np.maximum(high, -low))[1]))


def _sparse_statistics(X: Samples) -> tuple[Array, ...]:
    """The columns in use, and their mean, deviation, least and greatest value. Width costs nothing."""
    columns, at = np.unique(X.indices, return_inverse=True)
    used = type(X)((X.data, at, X.indptr), shape=(X.shape[0], len(columns))).tocsc()
    low, high = used.min(axis=0).toarray().ravel(), used.max(axis=0).toarray().ravel()
    size, rows = _sizes(low, high), X.shape[0]
    values = X.data / size[at]
    mean = np.bincount(at, values) / rows
    squares = np.bincount(at, (values - mean[at]) ** 2) + (rows - np.bincount(at)) * mean**2
    return columns, mean * size, np.sqrt(squares / rows) * size, low, high
