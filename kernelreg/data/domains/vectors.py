"""Rows of numbers."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernelreg.data.domains.base import Domain
from kernelreg.data.domains.mixed import Mixed
from kernelreg.data.frames import Frame, Records, is_frame, positions
from kernelreg.data.samples import Array, Samples, is_sparse
from kernelreg.errors import InputError, RowError

# From the widest to the narrowest: each lies inside those before it.
VECTOR_KINDS = ("real", "nonnegative", "unit_interval", "binary")
REAL, NONNEGATIVE, UNIT_INTERVAL, BINARY = range(len(VECTOR_KINDS))


@dataclass(frozen=True, eq=False)
class Vectors(Domain):
    """Rows of numbers. `name` holds for every column, and `columns` narrows some: (position, kind)."""

    name: str = "real"
    dim: int | None = None
    columns: tuple[tuple[int, str], ...] = ()
    takes_columns = True

    @property
    def min_width(self) -> int:
        return self.dim or max((position + 1 for position, _ in self.columns), default=1)

    def __and__(self, other: Domain) -> Domain:
        if not isinstance(other, Vectors):
            return super().__and__(other)
        if self.dim and other.dim and self.dim != other.dim:
            raise InputError(f"Kernels on {self.dim} and on {other.dim} columns cannot be combined.")
        name = max(self.name, other.name, key=VECTOR_KINDS.index)
        uses = self.uses + other.uses if self.uses and other.uses else ()
        columns = self.columns + other.columns
        return replace(self, name=name, dim=self.dim or other.dim, columns=columns, uses=uses)

    def kinds(self, width: int) -> list[str]:
        """The kind of each column."""
        kinds = [self.name] * width
        for position, kind in self.columns:
            kinds[position] = max(kinds[position], kind, key=VECTOR_KINDS.index)
        return kinds

    def like(self, known: Samples) -> Domain:
        return Mixed(uses=self.uses).like(known) if isinstance(known, Records) else self

    def sample(self, x: Any) -> Any:
        return self.check(x.reshape(1, -1).toarray() if is_sparse(x) else np.reshape(x, (1, -1)))[0]

    def check(self, X: Any) -> Samples:
        if self.uses and isinstance(X, Records):  # it is a part of a kernel on a mixed table
            return Mixed(uses=self.uses).check(X)
        names, X = getattr(X, "columns", None), self._numbers(X)
        width = X.shape[1]
        if width < self.min_width or (self.dim and width != self.dim):
            wanted = self.dim or f"at least {self.min_width}"
            raise InputError(f"The kernel takes {wanted} columns, but the data has {width}.")
        if self.name == "real" and not self.columns:
            return X
        level: Any = VECTOR_KINDS.index(self.name)
        if self.columns:
            # Only as far as the last narrowed column, and one more for all the rest: X may be very wide.
            levels = np.array([VECTOR_KINDS.index(kind) for kind in self.kinds(self.min_width + 1)])
            level = levels.take(X.indices if is_sparse(X) else np.arange(width), mode="clip")
        if (outside := _outside(_stored(X), level)).any():
            row, column, value = _first(X, outside)
            kind = VECTOR_KINDS[np.broadcast_to(level, outside.shape)[outside][0]]
            raise RowError(row, f"has {value:g}", _named(names, column), f"the kernel's domain is {kind}")
        return X

    def _numbers(self, X: Any) -> Samples:
        """Columns that no part reads may hold anything, and are then left at zero."""
        try:
            return numeric_table(X)
        except RowError:
            if not self.uses or is_sparse(X):
                raise
        frame = Frame(X)
        used = positions(frame.columns, [column for use in self.uses for column in use.columns])
        table = np.zeros(frame.shape)
        table[:, used] = numeric_table(frame.take(used))
        return table


@dataclass(frozen=True, eq=False)
class GramRows(Vectors):
    """Kernel values against the training rows, one column for each."""


def _outside(values: Array, level: Any) -> Array:
    if np.all(level == BINARY):
        return np.asarray((values != 0) & (values != 1))
    outside: Array = (level >= NONNEGATIVE) & (values < 0)
    if np.max(level, initial=REAL) >= UNIT_INTERVAL:
        outside |= (level >= UNIT_INTERVAL) & (values > 1)
        outside |= (level == BINARY) & (values != 0) & (values != 1)
    return outside


def numeric_table(X: Any) -> Samples:
    """A finite float64 table: C-ordered, or CSR with sorted, distinct columns in each row."""
    names = getattr(X, "columns", None)
    refuse_times(X := X.table if isinstance(X, Frame) else X)
    if hasattr(X, "dtype") and np.iscomplexobj(X):
        raise InputError("Complex data not supported.")
    if is_sparse(X):
        from scipy.sparse import csr_array

        X = csr_array(X, dtype=np.float64)
        try:
            X.check_format()  # compiled code trusts its indices
        except ValueError as error:
            raise InputError(f"The sparse matrix is damaged: {error}.") from None
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    else:
        try:
            X = np.asarray(X, dtype=np.float64, order="C")
        except (TypeError, ValueError) as error:
            _require_numbers(X, names)
            raise InputError(f"The kernel takes rows of numbers, all of one length: {error}") from None
    if X.ndim != 2:
        raise InputError(f"Expected a 2-D table with one sample a row, not {X.ndim}-D data.")
    finite = np.isfinite(_stored(X))
    if not finite.all():
        row, column, value = _first(X, ~finite)
        raise RowError(row, "has NaN" if math.isnan(value) else "has infinity", _named(names, column))
    return X


def refuse_times(X: Any) -> None:
    """numpy would read them as ticks, whose size differs from one table to the next."""
    if is_frame(X):
        timed = [
            name for name, dtype in zip(X.columns, getattr(X, "dtypes", ()), strict=False) if _is_time(dtype)
        ]
    else:
        timed = [0] if _is_time(getattr(X, "dtype", None)) else []
    if timed:
        raise RowError(0, "has a date or a time", timed[0], "give it as a number, such as days since a start")


def _is_time(dtype: Any) -> bool:
    return dtype.is_temporal() if hasattr(dtype, "is_temporal") else getattr(dtype, "kind", "") in ("m", "M")


def _require_numbers(X: Any, names: Any) -> None:
    try:
        frame = Frame(X, names)
    except InputError:
        return
    for position, name in enumerate(frame.columns):
        for row, cell in enumerate(frame.cells(position)):
            try:
                float(cell)
            except (TypeError, ValueError) as error:
                raise RowError(row, f"has {repr(cell)[:40]}", name, str(error)[:200]) from None


def _named(names: Any, position: int) -> Any:
    return position if names is None else list(names)[position]


def _stored(X: Samples) -> Array:
    return np.asarray(X.data if is_sparse(X) else X)


def _first(X: Samples, marked: Array) -> tuple[int, int, float]:
    at = int(marked.argmax())
    if is_sparse(X):
        return int(np.searchsorted(X.indptr, at, side="right")) - 1, int(X.indices[at]), float(X.data[at])
    return at // X.shape[1], at % X.shape[1], float(X.flat[at])
