"""What bare callables and precomputed matrices take."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelreg.data.domains.base import Domain
from kernelreg.data.domains.vectors import numeric_table
from kernelreg.data.passed import Passed
from kernelreg.data.samples import Samples, is_sparse, objects
from kernelreg.errors import InputError


@dataclass(frozen=True, eq=False)
class Undeclared(Domain):
    """The domain of a bare callable, which can be judged on the data only."""

    name: str = "undeclared"

    def __and__(self, other: Domain) -> Domain:
        return other

    def check(self, X: Any) -> Samples:
        if isinstance(X, Passed):
            return X
        if isinstance(X, str | bytes | Mapping) or not (is_sparse(X) or isinstance(X, Iterable)):
            raise InputError(f"Expected a list or a table of samples, not one {type(X).__name__}.")
        if type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64 and np.isfinite(X).all():
            return X
        return Passed(X if hasattr(X, "__getitem__") or is_sparse(X) else list(X))


@dataclass(frozen=True, eq=False)
class RowNumbers(Undeclared):
    """The domain of a precomputed matrix: an (n, 1) column of row numbers. Every value is at hand."""

    def check(self, X: Any) -> Samples:
        return numeric_table(X)


def is_table(X: Any) -> bool:
    """Whether X is rows of numbers, all of one length."""
    if hasattr(X, "shape"):
        if is_sparse(X) or len(X.shape) != 2:
            return is_sparse(X)
        return all(isinstance(cell, int | float | np.number | np.bool_) for cell in np.asarray(X)[:1].flat)
    if not isinstance(X, list | tuple) or not all(isinstance(x, list | tuple | np.ndarray) for x in X):
        return False
    return len({len(x) for x in X}) == 1 and is_table(objects(X[0])[None])
