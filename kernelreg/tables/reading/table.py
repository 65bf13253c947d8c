"""The rows of a data file, before any meaning is given to its columns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Samples
from kernelreg.errors import InputError, RowError, suggestion
from kernelreg.parallel.forking import cached_property
from kernelreg.tables.reading.cells import decimal_mark, listing, name_key, number
from kernelreg.tables.reading.header import TARGET_NAMES
from kernelreg.tables.reading.numbers import VOTERS, Parsed, grouped, parsed
from kernelreg.tables.reading.settings import Reading

# The most bad rows that one error lists.
MOST_FAULTS = 20


class BadRows(InputError):
    """All that is wrong with a file's rows. `row` and `column` are those of the first."""

    def __init__(self, faults: Sequence[RowError]) -> None:
        super().__init__(faults)
        self.faults, self.row, self.column = list(faults), faults[0].row, faults[0].column

    def __str__(self) -> str:
        shown = self.faults[:MOST_FAULTS]
        source = shown[0].place.rpartition(", line")[0] or shown[0].place.rpartition(", row")[0]
        faults = (f"{e.place}{f', column {e.column!r}:' * (e.column is not None)} {e.fault}." for e in shown)
        text = " Also".join(fault.removeprefix(source * bool(at)) for at, fault in enumerate(faults))
        more = [f"Only the first {MOST_FAULTS} are listed."] if len(self.faults) > MOST_FAULTS else []
        return " ".join([text, *more, *dict.fromkeys(f"{e.reason}." for e in shown if e.reason)])


def frame_of(columns: Iterable[Sequence[str]]) -> Any:
    import polars as pl

    return pl.DataFrame([pl.Series(str(at), column, pl.String) for at, column in enumerate(columns)])


@dataclass(frozen=True)
class Table:
    """`cells` is a polars frame of text, or of numbers where the file has types.

    Some formats bring whole `samples`, and only their labels as cells: a matrix, series or graphs.
    """

    source: str
    names: list[str]
    cells: Any
    lines: Array
    reading: Reading = field(default_factory=Reading)
    headed: bool = True
    samples: Samples | None = None
    form: str = ""  # what the format holds: "libsvm", "vectors", "string", "series" or "graph"
    unit: str = "line"
    categorical: Sequence[str] = ()  # the columns that the file declares so
    faults: list[RowError] = field(default_factory=list)  # found so far, and not yet raised

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, kept: Array | slice, faults: Sequence[RowError] | None = None) -> "Table":
        kept = kept if isinstance(kept, slice) or kept.dtype != bool else np.flatnonzero(kept)
        samples = None if self.samples is None else self.samples[kept]
        faults = list(self.faults if faults is None else faults)
        return replace(self, cells=self.cells[kept], lines=self.lines[kept], samples=samples, faults=faults)

    def without_blank_rows(self) -> "Table":
        rows = np.arange(len(self) if self.samples is None else 0)
        for name in self.names:
            if len(rows):
                rows = rows[(self.text(name, raw=True).gather(rows).str.strip_chars() == "").to_numpy()]
        return self.rows(np.delete(np.arange(len(self)), rows)) if len(rows) else self

    # Columns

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

    def text(self, name: str, raw: bool = False) -> Any:
        """A polars series. Unless it is `raw`, the user's words for a missing value are blanked."""
        cells = self.cells.to_series(self._positions[name])
        if cells.dtype.is_numeric():
            cells = cells.cast(str).str.strip_suffix(".0").fill_null("")
        if not raw and (absent := [word.lower() for word in self.reading.missing]):
            return cells.clone().set(cells.str.strip_chars().str.to_lowercase().is_in(absent), "")
        return cells

    def column(self, name: str) -> list[str]:
        return list(self.text(name).to_list())

    @cached_property
    def _known(self) -> dict[tuple[str, str], Any]:
        return {}

    def distinct(self, name: str) -> tuple[list[str], Array]:
        """A column's different cells, in the order in which they come, and each row's place among them."""
        if ("distinct", name) not in self._known:
            import polars as pl

            values = (cells := self.text(name)).unique(maintain_order=True)
            places = cells.cast(pl.Enum(values)).to_physical().to_numpy().astype(np.intp)
            self._known["distinct", name] = values.to_list(), places
        return self._known["distinct", name]  # type: ignore[no-any-return]

    # Numbers

    @cached_property
    def _decimal(self) -> str | None:
        """The mark that the cells show or, failing that, that of a training file with this delimiter."""
        inherited = self.reading.dialect[1:] if self.reading.dialect[:1] == self.reading.delimiter else None
        width, total = len(self.names), len(self) * len(self.names)
        voters = (self.cells.item(*divmod(at, width)) for at in range(0, total, total // VOTERS | 1))
        return self.reading.decimal or decimal_mark(map(str, voters)) or inherited or None

    @property
    def dialect(self) -> str:
        """The delimiter and the decimal mark, if the file shows both."""
        return self.reading.delimiter + self._decimal if self.reading.delimiter and self._decimal else ""

    def parse(self, name: str) -> Parsed:
        if ("parsed", name) not in self._known:
            cells = self.cells.to_series(self._positions[name])
            cells = cells if cells.dtype.is_numeric() else self.text(name)
            found = parsed(cells, self.reading.decimal, self._decimal)
            if self.reading.missing:  # -999 is -999.0 too
                sentinels = np.array([number(word, self._decimal) for word in self.reading.missing], float)
                found.values[np.isin(found.values, sentinels)] = np.nan
            if not self._decimal and self.reading.delimiter == ";" and not len(found.words):
                found = found._replace(words=grouped(cells))
            self._known["parsed", name] = found
        return self._known["parsed", name]  # type: ignore[no-any-return]

    def cell(self, row: int, name: str) -> str:
        return str(self.cells.item(int(row), self._positions[name])).strip()

    # Faults

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"

    def refuse(self, rows: Array, name: str, fault: str, remedy: str = "") -> None:
        """These cells are bad. That is raised now, or at the end of `gathering`."""
        with self.gathering():
            for row in rows[: MOST_FAULTS + 1].tolist():
                self.faults.append(
                    RowError(row, f"{self.cell(row, name)[:60]!r} {fault}", name, remedy, self.place(row))
                )

    @contextmanager
    def gathering(self, raising: bool = True) -> Iterator[None]:
        """Go on past bad rows, so that one error names them all: at the end, or in place of another error."""
        outermost = not self._known.get(("gathering", ""))
        self._known["gathering", ""] = True
        try:
            yield
        except InputError:  # which may only follow from them
            if not (raising := outermost and bool(self.faults)):
                raise
        finally:
            self._known["gathering", ""] = not outermost
        if raising and outermost and self.faults:
            faults = sorted({(e.place, e.column): e for e in self.faults}.values(), key=lambda e: e.row)
            self.faults.clear()
            raise BadRows(faults)
