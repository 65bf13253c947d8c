"""A kernel on some of the columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from kernelreg.data.domains import Domain, Mixed, Series, Undeclared, Use, Vectors
from kernelreg.data.frames import Records, positions
from kernelreg.data.samples import Array, Samples, is_sparse
from kernelreg.errors import InputError, RowError
from kernelreg.kernels.combining.combined import Wrapper
from kernelreg.kernels.kernel import Kernel, Named
from kernelreg.parallel.forking import cached_property

# A domain holds a kind for every column up to the last one chosen.
MAX_COLUMNS = 2**20
Columns = Iterable[int | str] | slice | int | str


class On(Wrapper):
    """k on the chosen columns only."""

    _columns: tuple[Any, ...]

    def __init__(self, kernel: Kernel, columns: Columns) -> None:
        vars(self)["_columns"] = _listed(columns)
        super().__init__(kernel)

    @cached_property
    def _names(self) -> list[str]:
        return [column for column in self._columns if isinstance(column, str)]

    @cached_property
    def _positions(self) -> Array:
        if self._names:
            raise InputError(f"The kernel asks for the column {self._names[0]!r}, but the data has no names.")
        return np.array(self._columns)

    @cached_property
    def domain(self) -> Domain:
        inner, width = self.inner.domain, len(self._columns)
        if isinstance(inner, Undeclared):
            return inner
        if not isinstance(inner, Vectors):
            if width > 1 and not inner.takes_columns and not isinstance(inner, Series):
                raise InputError(f"{self.inner!r} is on {inner} data, so it takes one column, not {width}.")
            return Mixed(uses=(self._use,))
        if width < inner.min_width or inner.dim not in (None, width):
            raise InputError(f"{self.inner!r} takes {inner.min_width} columns, but is given {width}.")
        kinds = () if self._names else tuple(zip(self._columns, inner.kinds(width), strict=True))
        return Vectors(columns=kinds, uses=(self._use,))

    @cached_property
    def _use(self) -> Use:
        # A fit fixes the width of some kernels, and must not move their samples.
        domain = self.inner.domain
        return Use(self._columns, replace(domain, dim=None) if isinstance(domain, Vectors) else domain)

    @cached_property
    def _key(self) -> str:
        return self._use.key

    @property
    def names_columns(self) -> bool:
        return bool(self._names)

    def for_parts(self, X: Samples) -> Samples:
        if isinstance(X, Records):
            return X.parts[self._key]
        if self._positions.max() >= X.shape[-1]:
            raise InputError(f"The kernel asks for column {self._positions.max()} of {X.shape[-1]}.")
        return X[:, self._positions].sorted_indices() if is_sparse(X) else X.take(self._positions, axis=1)

    def with_column_names(self, names: Sequence[str]) -> Self:
        if isinstance(self.domain, Mixed):
            return self
        columns = positions(names, self._columns)
        return type(self)(self.inner.with_column_names([names[column] for column in columns]), columns)

    def require_familiar(self, X: Samples) -> None:
        try:
            super().require_familiar(X)
        except RowError as error:
            column = self._columns[0] if len(self._columns) == 1 else error.column
            if len(self._columns) > 1 and isinstance(column, int) and not self.inner.parts:
                column = self._columns[column]
            raise RowError(error.row, error.fault, column, error.reason) from None

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        own = [name if isinstance(name, str) else columns[name] for name in self._columns]
        inner = self.for_parts(X)
        if inner.ndim == 2 and inner.shape[1] != len(
            own
        ):  # a file's categories and dates are several features
            own = [f"{', '.join(own)} [{at}]" for at in range(inner.shape[1])]
        table, names = self.inner.named_features(inner, own)
        return table, names if self.inner.domain.takes_columns else [f"{own[0]}: {name}" for name in names]

    def __repr__(self) -> str:
        first, width = self._columns[0], len(self._columns)
        if width > 4 and not self._names and self._columns == tuple(range(first, first + width)):
            return f"on({self.inner!r}, range({first}, {first + width}))"
        return f"on({self.inner!r}, {list(self._columns)})"

    @property
    def identity(self) -> tuple[Any, ...]:
        return *super().identity, self._columns


def _listed(columns: Any) -> tuple[int | str, ...]:
    if isinstance(columns, slice) and isinstance(columns.stop, Integral):
        columns = range(columns.start or 0, columns.stop, columns.step or 1)
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        columns = [columns]
    listed: list[int | str] = []
    for column in columns:
        if isinstance(column, str):
            listed.append(str(column))
        elif isinstance(column, Integral) and not isinstance(column, bool) and 0 <= int(column) < MAX_COLUMNS:
            listed.append(int(column))
        else:
            raise InputError(
                f"A column is a name or a position from 0 to {MAX_COLUMNS - 1:,}, not {column!r}."
            )
        if len(listed) > MAX_COLUMNS:
            break
    if not 0 < len(listed) <= MAX_COLUMNS:
        raise InputError(f"on(...) takes from 1 to {MAX_COLUMNS:,} columns.")
    return tuple(listed)


def on(kernel: Kernel, columns: Columns) -> Kernel:
    """The kernel on these columns only, given by position or by name."""
    return On(kernel, columns)
