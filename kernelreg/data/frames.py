"""Tables whose columns hold different things: as users give them, and once they are checked."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Samples, count, dense, each, is_sparse, objects
from kernelreg.errors import InputError, suggestion


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


class Frame:
    """One face for a pandas or polars frame, a 2-D array, a sparse matrix and a list of rows."""

    def __init__(self, X: Any, columns: Sequence[Any] | None = None) -> None:
        """`columns` are the names. Where there are none, the positions stand for them."""
        own = X.columns if is_frame(X) else None
        if isinstance(X, Frame):
            X = X.table
        elif is_sparse(X):
            X = X.tocsr()
        elif isinstance(X, list | tuple):
            widths = {len(row) if isinstance(row, list | tuple | np.ndarray) else None for row in X}
            if len(widths) == 1 and None not in widths:
                X = objects(cell for row in X for cell in row).reshape(len(X), len(X[0]))
        if len(getattr(X, "shape", ())) != 2:
            raise InputError(
                "Expected a table: a data frame, a 2-D array, or rows that are all of one length."
            )
        self.table: Any = X
        self.shape, self.ndim = X.shape, 2
        self.columns = list(next(names for names in (columns, own, range(X.shape[1])) if names is not None))

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: slice | Array) -> "Frame":
        return Frame(getattr(self.table, "iloc", self.table)[rows], self.columns)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(dense(self.table), dtype)

    def take(self, columns: Sequence[int | str]) -> "Frame":
        """By position or by name."""
        at = positions(self.columns, columns)
        return Frame(getattr(self.table, "iloc", self.table)[:, at], [self.columns[each] for each in at])

    def cells(self, position: int) -> Array:
        """One column, as Python's objects."""
        if is_frame(self.table):
            return objects(getattr(self.table, "iloc", self.table)[:, position].to_list())
        return objects(dense(self.table[:, [position]])[:, 0].tolist())


def positions(names: Sequence[Any], columns: Sequence[int | str]) -> list[int]:
    """A name that repeats, as that of a one-hot column does, means all its positions."""
    places: dict[Any, list[Any]] = {}
    for position, name in enumerate(names if any(isinstance(column, str) for column in columns) else ()):
        places.setdefault(str(name), []).append(position)
    for column in columns:
        if isinstance(column, str) and column not in places:
            if not any(isinstance(name, str) for name in names):
                raise InputError(f"The kernel asks for the column {column!r}, but the data has no names.")
            raise InputError(f"The data has no column {column!r}.{suggestion(column, places)}")
        if not isinstance(column, str) and column >= len(names):
            raise InputError(f"The kernel asks for column {column} of {len(names)}.")
    return [position for column in columns for position in places.get(column, [column])]


class Records:
    """The checked samples of each use of a table's columns, with the face of a 1-D array of objects."""

    ndim, dtype = 1, np.dtype(object)

    def __init__(self, parts: Mapping[str, Samples]) -> None:
        self.parts, self.shape = dict(parts), (count(next(iter(parts.values()))),)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> "Records":
        rows = rows[0] if isinstance(rows, tuple) else rows  # scikit-learn asks for [rows, ...]
        return type(self)({key: part[rows] for key, part in self.parts.items()})

    def __iter__(self) -> Iterator[dict[str, Any]]:
        rows = zip(*map(each, self.parts.values()), strict=True)
        return (dict(zip(self.parts, row, strict=True)) for row in rows)

    def copy(self) -> "Records":
        return Records({key: part.copy() for key, part in self.parts.items()})


class Unchecked(Records):
    """From a file, whose reader has sorted the columns by use already."""
