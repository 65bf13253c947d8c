"""The samples of a bare callable, which gets its rows in the container and the type that the user passed."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, count, is_sparse


class Passed:
    """A list, an array, a sparse matrix or a data frame, with the face of a 1-D array of objects."""

    ndim, dtype = 1, np.dtype(object)

    def __init__(self, rows: Any) -> None:
        self.rows = rows.tocsr() if is_sparse(rows) and rows.format not in ("csr", "csc") else rows
        self.shape = (count(rows),)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: slice | Array | list[int]) -> "Passed":
        if isinstance(self.rows, list | tuple) and not isinstance(index, slice):
            return Passed(type(self.rows)(self.rows[row] for row in index))
        return Passed(getattr(self.rows, "iloc", self.rows)[index])

    def __iter__(self) -> Iterator[Any]:
        if is_sparse(self.rows):
            return (self.rows[row : row + 1].toarray()[0] for row in range(len(self)))
        rows: Iterable[Any] = self.rows.to_numpy() if hasattr(self.rows, "columns") else self.rows
        return iter(rows)

    def copy(self) -> "Passed":
        return Passed(deepcopy(self.rows))


def as_passed(X: Any) -> Any:
    """Samples as the user would know them."""
    if isinstance(X, Passed):
        return X.rows
    return list(X) if X.dtype == object else X
