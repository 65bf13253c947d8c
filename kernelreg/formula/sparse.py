"""Elementwise work on sparse rows, at a cost that follows their stored values."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.samples import Array, Samples
from kernelreg.errors import InputError

# The most numbers that sparse rows are spread out to: 2 GB.
MOST_DENSE = 2**28


class Entries(NamedTuple):
    """Rows that have the table's values where it stores any, and `fill` (one, or one a column) elsewhere."""

    table: Samples
    fill: Array = np.zeros(())

    @property
    def rows(self) -> Array:
        return np.repeat(np.arange(self.table.shape[0]), np.diff(self.table.indptr))

    def fill_at(self, columns: Array) -> Array:
        return self.fill[columns] if self.fill.ndim else self.fill

    def with_values(self, values: Array, fill: Array) -> "Entries":
        table = self.table
        return Entries(type(table)((values, table.indices, table.indptr), shape=table.shape), fill)

    def dense(self) -> Array:
        require_room(*self.table.shape)
        values = np.empty(self.table.shape, self.table.dtype)
        values[:] = self.fill
        values[self.rows, self.table.indices] = self.table.data
        return values

    def sums(self) -> Array:
        everywhere = self.fill.sum() if self.fill.ndim else self.fill * float(self.table.shape[1])
        changes = self.table.data.astype(np.float64) - self.fill_at(self.table.indices)
        return np.asarray(np.bincount(self.rows, changes, self.table.shape[0]) + everywhere)

    def columns(self, positions: Array) -> "Entries":
        return Entries(self.table[:, positions].sorted_indices(), self.fill_at(positions))


def require_room(height: int, width: int) -> None:
    if height * width > MOST_DENSE and width > 1024:
        raise InputError(
            f"This kernel needs every column of the sparse rows, and {width:,} are too many. "
            "Drop the unused columns, or use a kernel that is a sum over columns."
        )


def elementwise(function: Callable[..., Array], operands: list[Any]) -> Entries | Array:
    """The operands are Entries, constants, and columns of one number a row."""
    if any(
        np.ndim(each) > 1 and each.shape[1:] != (1,) for each in operands if not isinstance(each, Entries)
    ):
        return function(*map(as_dense, operands))
    fill = np.asarray(function(*(each.fill if isinstance(each, Entries) else each for each in operands)))
    if fill.ndim > 1:
        if (fill != fill[:1]).any() or not len(fill):
            return function(*map(as_dense, operands))
        fill = fill[0].squeeze()
    aligned = _on_one_pattern([each for each in operands if isinstance(each, Entries)])
    pattern, tables = aligned[0], iter(aligned)

    def at_entries(each: Any) -> Any:
        if isinstance(each, Entries):
            return next(tables).table.data
        if np.ndim(each) == 2:
            return each[pattern.rows, 0]
        return each[pattern.table.indices] if np.size(each) > 1 else each

    return pattern.with_values(function(*map(at_entries, operands)), fill)


def _on_one_pattern(operands: list[Entries]) -> list[Entries]:
    """The same rows, each storing every entry that any of them does."""
    first = operands[0].table
    if all(
        np.array_equal(each.table.indptr, first.indptr) and np.array_equal(each.table.indices, first.indices)
        for each in operands[1:]
    ):
        return operands
    # Each operand marks its entries with a bit of its own, so the sum says who stores what.
    marked = (
        each.with_values(np.full(each.table.nnz, 1 << at), each.fill).table
        for at, each in enumerate(operands)
    )
    union, aligned = Entries(sum(marked)), []
    for at, each in enumerate(operands):
        values = np.empty(union.table.nnz, each.table.dtype)
        values[:] = each.fill_at(union.table.indices)
        values[union.table.data >> at & 1 == 1] = each.table.data
        aligned.append(union.with_values(values, each.fill))
    return aligned


def as_dense(values: Any) -> Any:
    return values.dense() if isinstance(values, Entries) else values
