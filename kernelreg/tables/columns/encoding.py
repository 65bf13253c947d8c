"""How columns become a kernel's samples, and what in a new file departs from the training file."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Samples, objects
from kernelreg.errors import InputError, optional
from kernelreg.tables.columns.levels import positions
from kernelreg.tables.columns.roles import Role
from kernelreg.tables.columns.values import ANY_UNIT, FEW, date_features, days, numbers, usual_unit
from kernelreg.tables.reading.cells import as_text, is_missing, listing, number, tidy
from kernelreg.tables.reading.table import Table

# Fewer gaps than this teach nothing, and are only filled.
LEAST_GAPS = 3
# A value is far out if it lies beyond the training range by this share of that range.
FAR = 0.5
UNSEEN, FAR_OUT = "a category that training never saw", "a value far outside the training range"
EMPTY = "a column with no values at all"
# Rows, by what is odd in them and the column.
Notices = Counter[tuple[str, str]]


@dataclass(eq=False, repr=False)
class Encoding:
    form: str = "vectors"  # or any other of layout.FORMS, or "frame"
    # The columns in use, each with its categories if it has any. Empty if the file held whole samples.
    columns: dict[str, list[Any]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    ranges: dict[str, list[float]] = field(default_factory=dict)
    dates: dict[str, list[str]] = field(default_factory=dict)  # each one's cycles
    date_orders: dict[str, str] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)  # the columns in which a missing value is a feature

    def learn(self, table: Table, roles: dict[str, Role], may_widen: bool) -> None:
        """From the training file. A kernel of a fixed width leaves no room to mark gaps."""
        for name, role in ((name, role) for name, role in roles.items() if role.kind != "left out"):
            self.columns[name] = role.levels * (role.kind == "category")
            self.units[name] = usual_unit(table, name) if role.kind == "number" else ""
            if role.kind == "date":
                self.dates[name], (values, self.date_orders[name]) = role.levels, days(table, name)
            elif role.kind == "number":
                values = numbers(table, name)
            else:
                continue
            self.ranges[name] = [float(np.nanmin(values)), float(np.nanmax(values))]
            if may_widen and self.form == "vectors" and np.isnan(values).sum() >= LEAST_GAPS:
                self.gaps.append(name)

    @property
    def features(self) -> list[tuple[str, str, bool]]:
        """For each column of a vector: its source, its label, and whether it is 0 or 1. Dates come late."""
        found = []
        for name, levels in self.columns.items():
            found += [(name, f"{name}={level}", True) for level in levels] or (
                [(name, name, False)] if name not in self.dates else []
            )
        for name, cycles in self.dates.items():
            found += [(name, f"{name}: {each}", False) for each in date_features(np.empty(0), cycles)]
        return found + [(name, f"{name} is missing", True) for name in self.gaps]

    @property
    def feature_names(self) -> list[str]:
        return [name for name, _, _ in self.features] if self.form == "vectors" else list(self.columns)

    @property
    def feature_labels(self) -> list[str]:
        return [label for _, label, _ in self.features] if self.form == "vectors" else list(self.columns)

    def encoded(self, table: Table, names: list[str], notices: Notices) -> Samples:
        """`names` are the table's own for our columns. Without any columns, they are all numbers."""
        ours = list(self.columns) or names
        if self.form in ("string", "set") or (
            self.form == "series" and len(names) == 1 and len(table.parse(names[0]).words)
        ):
            if len(names) != 1:
                raise InputError(
                    f"The model takes one column, and {table.source} has {len(names)}. Name it with --text."
                )
            return _texts(table, names[0], self.form)
        if self.form == "frame":
            return _data_frame(table, dict(zip(ours, names, strict=True)))
        if self.form == "graph":
            raise InputError(f"{table.source} cannot hold graphs, which the kernel takes. Give a TU folder.")
        if self.form == "categories":
            return objects(
                zip(
                    *(self._words(table, *pair, notices) for pair in zip(ours, names, strict=True)),
                    strict=True,
                )
            )
        early, late, gaps = [], list[Array](), {}
        for name, theirs in zip(ours, names, strict=True):
            if levels := self.columns.get(name):
                early.append(self._places(table, name, theirs, notices) == np.arange(len(levels))[:, None])
                continue
            if name in self.dates:
                values = days(table, theirs, self.date_orders[name])[0]
                late += date_features(values, self.dates[name]).values()
            else:
                early.append(values := numbers(table, theirs, self.units.get(name, ANY_UNIT)))
            if name in self.ranges:
                low, high = self.ranges[name]
                beyond = FAR * high - FAR * low
                notices[FAR_OUT, theirs] += int(np.sum((values < low - beyond) | (values > high + beyond)))
                notices[EMPTY, theirs] += len(values) if len(values) > 1 and np.isnan(values).all() else 0
            if name in self.gaps:
                gaps[name] = np.isnan(values)
        X = np.vstack([*early, *late, *map(gaps.__getitem__, self.gaps)], dtype=np.float64).T
        return as_series(table, X) if self.form == "series" else np.ascontiguousarray(X)

    def _places(self, table: Table, name: str, theirs: str, notices: Notices) -> Array:
        """Each row's place among the column's categories, or −1 for a missing or unseen one."""
        (cells, rows), levels = table.distinct(theirs), list(map(as_text, self.columns[name]))
        places = positions(cells, levels)
        unseen = (places < 0) & ~np.array([_is_gap(cell) for cell in cells], bool)
        if (
            name in self.units
            and (places < 0).all()
            and 1 < unseen.sum() <= len(levels) <= FEW
            and len(table) > 2 * unseen.sum()
        ):
            found = listing([repr(cell.strip()) for cell, new in zip(cells, unseen, strict=True) if new], 4)
            raise InputError(
                f"{table.source}, column {theirs!r}: has {found}, and none of the values that training had "
                f"({listing(levels, 4)}). Spell them as it did."
            )
        notices[UNSEEN, theirs] += int(unseen[rows].sum())
        return np.asarray(places[rows])

    def _words(self, table: Table, name: str, theirs: str, notices: Notices) -> list[Any]:
        (cells, rows), places = table.distinct(theirs), self._places(table, name, theirs, notices)
        spelled = tidy if any(isinstance(level, str) for level in self.columns[name]) else _number_or_text
        words = objects(None if is_missing(cell) else spelled(cell) for cell in cells)[rows]
        words[places >= 0] = objects(self.columns[name])[places[places >= 0]]
        return list(words)


def _number_or_text(cell: str) -> float | str:
    return tidy(cell) if (value := number(cell)) is None else value


def _is_gap(cell: str) -> bool:
    value = number(cell)
    return value != value


def _data_frame(table: Table, names: dict[str, str]) -> Any:
    """For a pipeline that prepares its own columns: numbers, or else text, as pandas would read them."""
    columns = {}
    for ours, theirs in names.items():
        values, words, units = table.parse(theirs)
        if len(words) or units:
            cells, rows = table.distinct(theirs)
            truths = {"true": True, "false": False} if {c.lower() for c in cells} <= {"true", "false"} else {}
            columns[ours] = objects(np.nan if is_missing(c) else truths.get(c.lower(), c) for c in cells)[
                rows
            ]
        else:
            columns[ours] = values
    return optional("pandas", "A pipeline that prepares its own columns").DataFrame(columns).infer_objects()


def _texts(table: Table, name: str, form: str) -> Samples:
    texts = map(tidy, table.column(name))
    if form != "series":
        return objects(texts if form == "string" else (frozenset(text.split()) for text in texts))
    series = [[number(word) for word in re.findall(r"[^\s,;\[\]]+", text)] for text in texts]
    table.refuse(
        np.flatnonzero([not each or None in each for each in series]), name, "is not a series of numbers"
    )
    return objects(np.array(each, float) for each in series)


def as_series(table: Table, X: Array) -> Samples:
    """Empty cells at the end of a row pad a short series."""
    lengths = (~np.isnan(X)).sum(axis=1)
    whole = (np.isnan(X) == (np.arange(X.shape[1]) >= lengths[:, None])).all(axis=1) & (lengths > 0)
    for row in np.flatnonzero(~whole)[:1]:
        raise InputError(f"{table.place(row)}: the series has a gap, or no values.")
    return objects(values[:length] for values, length in zip(X, lengths, strict=True))
