"""Filling gaps and scaling columns, so that the data stays inside the kernel's domain."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from kernelreg.data.domains import Domain, Vectors
from kernelreg.data.frames import Records
from kernelreg.data.samples import Array, Samples, is_sparse
from kernelreg.errors import InputError

WAYS = {
    "standard": "standardised",
    "minmax": "scaled to [-1, 1]",
    "unit": "scaled and clipped to [0, 1]",
    # For sparse data. Its deviation or its maximum would make a rare word outweigh a common one.
    "typical": "divided by the mean size of its nonzero values",
    "none": "not scaled",
    "category": "zero, as for any unseen category, unless it occurred in training",
}


def scaling_ways(given: Domain, width: int, scale: str | None, sparse: bool) -> list[str]:
    """How to scale each column. The last way also holds for all further columns."""
    domain = given if isinstance(given, Vectors) else Vectors()
    kinds = [*domain.kinds(domain.min_width), domain.name][:width]
    if scale == "standard" and "real" not in kinds:
        raise InputError(f"--scale standard would take the data out of the kernel's domain, {kinds[0]}.")
    unit = "none" if scale == "none" else "unit"
    real = scale or ("typical" if sparse else "standard")
    return [{"real": real, "nonnegative": unit, "unit_interval": unit}.get(kind, "none") for kind in kinds]


class _Statistics(NamedTuple):
    low: Array
    high: Array
    mean: Array
    deviation: Array
    typical: Array


@dataclass(eq=False, repr=False)
class Scaler(BaseEstimator):  # type: ignore[misc]
    """Fills NaN with the median, then maps x to (x − shift) / divisor. Sparse data is not shifted."""

    ways: list[str]

    def _scaled(self, columns: Array, way: str) -> Array:
        """Which of these columns are scaled in this way."""
        return np.asarray((np.array(self.ways) == way)[np.minimum(columns, len(self.ways) - 1)])

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return input_features

    def fit(self, X: Samples, y: Any = None) -> Self:
        X = np.hstack(list(_tables_in(X).values())) if isinstance(X, Records) else X
        if is_sparse(X):  # only the columns in use are looked at, so width costs nothing
            self.columns_, at = np.unique(X.indices, return_inverse=True)
            self.fill_ = np.zeros(len(self.columns_))
            found = _sparse_statistics(
                type(X)((X.data, at, X.indptr), shape=(X.shape[0], len(self.columns_)))
            )
        else:
            self.columns_, self.fill_ = np.arange(X.shape[1]), _medians(X)
            found = _statistics(X, self.fill_)
        low, high, unit = found.low, found.high, self._scaled(self.columns_, "unit")
        if is_sparse(X) and (low[unit] < 0).any():
            raise InputError("The kernel takes no negative values, and sparse data cannot be shifted.")
        # A column with no spread, or one that cannot be shifted, gets into [0, 1] by division alone.
        floor = np.where(is_sparse(X) | (low == high), np.minimum(low, 0), low)
        maps = {
            "standard": (found.mean, found.deviation * (low < high)),
            "minmax": (high / 2 + low / 2, high / 2 - low / 2),
            "unit": (floor, high - floor),
            "typical": (0 * low, found.typical),
            "category": (0 * low, np.where(high > 0, 1, np.inf)),
        }
        shift, divisor = np.select([self._scaled(self.columns_, way) for way in maps], list(maps.values()))
        self.shift_, self.divisor_ = shift * (not is_sparse(X)), np.where(divisor > 0, divisor, 1)
        return self

    def transform(self, X: Samples) -> Samples:
        if isinstance(X, Records):
            tables = _tables_in(X)
            ends = np.cumsum([table.shape[1] for table in tables.values()])[:-1]
            scaled = np.split(self.transform(np.hstack(list(tables.values()))), ends, axis=1)
            return type(X)(X.parts | dict(zip(tables, scaled, strict=True)))
        if is_sparse(X):
            X = X.copy()
            values, columns = X.data, X.indices
            at = np.searchsorted(self.columns_, columns)
            at[np.append(self.columns_, -1)[at] != columns] = -1  # not in use during training
            values[np.isnan(values)] = 0
            values /= np.append(self.divisor_, 1)[at]
        else:
            X = values = np.where(np.isnan(X), self.fill_, X)
            columns = self.columns_
            values -= self.shift_
            values /= self.divisor_
        if "unit" in self.ways:
            np.clip(values, 0, 1, out=values, where=self._scaled(columns, "unit") & np.isfinite(values))
        return X


def _tables_in(X: Records) -> dict[str, Array]:
    return {key: part for key, part in X.parts.items() if part.ndim == 2}


def _medians(X: Array) -> Array:
    """The lower median, which is a value of the column and so lies in its domain. 0 if it has none."""
    columns = X.T.copy()
    columns.sort()
    present = len(X) - np.count_nonzero(np.isnan(columns), axis=1)
    return np.where(present > 0, columns[np.arange(len(columns)), np.maximum(present - 1, 0) // 2], 0.0)


def _sizes(low: Array, high: Array) -> Array:
    """A power of two near each column's largest size. Dividing by it is exact, and no square overflows."""
    return np.asarray(np.ldexp(0.5, np.frexp(np.maximum(high, -low))[1]))


def _statistics(X: Array, fill: Array) -> _Statistics:
    columns = X.T.copy()  # along which numpy reduces several times faster
    np.copyto(columns, fill[:, None], where=np.isnan(columns))
    low, high = columns.min(axis=1), columns.max(axis=1)
    size = _sizes(low, high)
    columns /= size[:, None]
    typical = np.abs(columns).sum(axis=1) / np.maximum(np.count_nonzero(columns, axis=1), 1)
    return _Statistics(low, high, columns.mean(axis=1) * size, columns.std(axis=1) * size, typical * size)


def _sparse_statistics(X: Samples) -> _Statistics:
    low, high = X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
    size, rows, at = _sizes(low, high), X.shape[0], X.indices
    values = X.data / size[at]
    mean = np.bincount(at, values) / rows
    squares = np.bincount(at, (values - mean[at]) ** 2) + (rows - np.bincount(at)) * mean**2
    typical = np.bincount(at, np.abs(values)) / np.maximum(np.bincount(at, values != 0), 1)
    return _Statistics(low, high, mean * size, np.sqrt(squares / rows) * size, typical * size)
