"""The rows of a data file, before any meaning is given to its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Samples, objects
from kernelreg.errors import InputError, suggestion
from kernelreg.parallel.forking import cached_property
from kernelreg.tables.reading.cells import decimal_mark, name_key, number
from kernelreg.tables.reading.header import TARGET_NAMES

# Cells that vote on the decimal mark: enough to meet a fraction, few enough to cost a millisecond or two.
VOTERS = 500
_GAPS = {"": "nan", "NA": "nan"}
_GROUPED, _HUNDREDS = re.compile(r" *-?[1-9]\d{0,2}\.\d{3} *"), re.compile(r" *-?[1-9]\d\d *")


@dataclass(frozen=True)
class OnlyColumn:
    """The one column that a model takes. A file for such a model may be a plain list, one value a line."""

    name: str
    textual: bool
    labels: Sequence[str]


@dataclass(frozen=True)
class Reading:
    """What the user says about a file. Whatever is left out is found from the file itself."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None  # 0 for none
    sheet: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    # What the target's name, or a model, lets us expect.
    expected: Sequence[str] = ()  # column names that give the header away
    dialect: str = ""
    only: OnlyColumn | None = None


@dataclass(frozen=True)
class Table:
    """Columns of text. LIBSVM and .npz files bring a `matrix` of numbers, and only their labels as text."""

    source: str
    names: list[str]
    cells: Array
    lines: Array
    reading: Reading = field(default_factory=Reading)
    headed: bool = True
    matrix: Samples | None = None
    indexed: bool = False  # the matrix's columns are LIBSVM indices, which may start at 0 or 1
    unit: str = "line"

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, kept: Array) -> "Table":
        matrix = None if self.matrix is None else self.matrix[kept]
        return replace(self, cells=self.cells[kept], lines=self.lines[kept], matrix=matrix)

    def without_blank_rows(self) -> "Table":
        rows = np.flatnonzero([not cell.strip() for cell in self.cells[:, 0]])
        blank = [row for row in rows if not "".join(self.cells[row]).strip()] if self.matrix is None else []
        return self.rows(np.delete(np.arange(len(self)), blank)) if blank else self

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    @cached_property
    def _loose_names(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.names:
            found.setdefault(name_key(name), []).append(name)
        return found

    def find(self, name: str) -> str | None:
        """The file's own spelling of a column name."""
        alike = [name] if name in self._positions else self._loose_names.get(name_key(name), [])
        return alike[0] if len(alike) == 1 else None

    def choose(self, wanted: str) -> str:
        """The column that the user means by a name, or by a position from 1."""
        if found := self.find(wanted):
            return found
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        hint = suggestion(wanted, self.names) or f" It has: {listing(self.names)}."
        raise InputError(f"{self.source} has no column {wanted!r}.{hint}")

    @property
    def named_target(self) -> str | None:
        """The column whose name says that it is the target. Beside an x, a y is a coordinate."""
        names = TARGET_NAMES[:-1] if self.find("x") else TARGET_NAMES
        return next(filter(None, map(self.find, names)), None)

    def column(self, name: str) -> list[str]:
        cells: list[str] = self.cells[:, self._positions[name]].tolist()
        if absent := {word.casefold() for word in self.reading.missing}:
            return ["" if cell.strip().casefold() in absent else cell for cell in cells]
        return cells

    def place(self, row: int, name: str | None = None) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}" + (f", column {name!r}" if name else "")

    @cached_property
    def _decimal(self) -> str | None:
        """The mark that the cells show or, failing that, that of a training file with this delimiter."""
        inherited = self.reading.dialect[1:] if self.reading.dialect[:1] == self.reading.delimiter else None
        return self.reading.decimal or decimal_mark(_voters(self.cells.ravel())) or inherited or None

    @property
    def dialect(self) -> str:
        """The delimiter and the decimal mark, if the file shows both."""
        return self.reading.delimiter + self._decimal if self.reading.delimiter and self._decimal else ""

    @cached_property
    def _parsed(self) -> dict[str, tuple[Array, Array]]:
        return {}

    def parse(self, name: str) -> tuple[Array, Array]:
        """A column's numbers, NaN where there is none, and the rows that hold a word instead."""
        if name not in self._parsed:
            cells = self.column(name)
            values, words = self._parse_plain(cells) or self._parse_each(cells)
            sentinels = [number(word, self._decimal) for word in self.reading.missing]  # -999 is -999.0 too
            values[np.isin(values, np.array(sentinels, dtype=np.float64))] = np.nan
            if not self._decimal and self.reading.delimiter == ";" and not len(words):
                words = _grouped(cells)
            self._parsed[name] = values, words
        return self._parsed[name]

    def _parse_plain(self, cells: list[str]) -> tuple[Array, Array] | None:
        """The usual column, at once: bare numbers with the file's decimal mark, and the usual gaps."""
        text, mark = "\0".join(cells), self._decimal
        if "_" in text or (mark == "," and "." in text):
            return None
        cells = text.replace(",", ".").split("\0") if mark == "," else cells
        try:
            return np.fromiter(map(float, map(_GAPS.get, cells, cells)), np.float64), np.empty(0, int)
        except ValueError:
            return None

    def _parse_each(self, cells: list[str]) -> tuple[Array, Array]:
        mark = self.reading.decimal or decimal_mark(_voters(cells)) or self._decimal
        meanings = {cell: number(cell, mark) for cell in set(cells)}
        values = objects(map(meanings.get, cells))
        return values.astype(np.float64), np.flatnonzero([value is None for value in values])

    def is_ambiguous(self, name: str, row: int) -> bool:
        """Whether a cell that `parse` took for a word is a number with two readings."""
        return number(self.column(name)[row]) is not None

    def numbers(self, name: str, remedy: str = "") -> Array:
        """A column that must hold only finite numbers and missing values."""
        values, words = self.parse(name)
        for row in (*words[:1], *np.flatnonzero(np.isinf(values))[:1]):
            cell = self.column(name)[row].strip()
            if row in words and self.is_ambiguous(name, row):
                fault = "has two readings. Say which mark is the decimal one: --decimal , or --decimal ."
            else:
                fault = f"is not a finite number. Correct it, or pass it to --missing{remedy}."
            raise InputError(f"{self.place(row, name)}: {cell[:60]!r} {fault}")
        return values


def _grouped(cells: list[str]) -> Array:
    """The rows such as 1.037 in a column that also has 950, where the point may well mark thousands."""
    pointed = np.flatnonzero(["." in cell and _GROUPED.fullmatch(cell) is not None for cell in cells])
    return pointed if len(pointed) and any(map(_HUNDREDS.fullmatch, cells)) else pointed[:0]


def _voters(cells: Any) -> list[str]:
    return list(cells[:: len(cells) // VOTERS | 1])


def listing(items: Sequence[object], most: int = 12) -> str:
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most} more" if len(items) > most else "")
