"""Finding the table among rows of cells: its header, its rows of data, and the notes around them."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from kernelreg.errors import RowError
from kernelreg.tables.reading.cells import number
from kernelreg.tables.reading.delimited import Record, split_at_once, split_by_rows
from kernelreg.tables.reading.header import Head, column_names
from kernelreg.tables.reading.settings import Reading
from kernelreg.tables.reading.table import MOST_FAULTS, Table, frame_of
from kernelreg.tables.reading.text import Block

# The header is looked for in this many rows.
HEAD_ROWS = 60
_TOTALS = ("total", "totals", "grand total")


def text_tables(blocks: Iterator[Block], source: str, reading: Reading, size: int) -> Iterator[Table]:
    """Plain blocks are split by polars. The first, and any with an odd row, are read row by row."""
    delimiter, head = reading.delimiter or ",", list[Record]()
    for block in blocks:
        head += split_by_rows(block, blocks, source, delimiter, max((len(row) for _, row in head), default=1))
        if len(head) >= HEAD_ROWS + (reading.header_line or 0):
            break
    if not (grid := Grid.of(head, source, reading)):
        return
    yield from grid.tables(size)
    for block in blocks:
        if not grid.add_plain(block[0], split_at_once(block[1], delimiter, len(grid.names))):
            grid.add(split_by_rows(block, blocks, source, delimiter, len(grid.names)))
        yield from grid.tables(size)
    yield from grid.tables(size, last=True)


def record_tables(records: list[Record], source: str, reading: Reading, size: int) -> Iterator[Table]:
    grid = Grid.of(records, source, reading)
    return grid.tables(size, last=True) if grid else iter(())


class Grid:
    """Collects the rows below a header, and hands them out as tables."""

    def __init__(self, first: list[str], headed: bool, source: str, reading: Reading) -> None:
        self.first, self.headed, self.source, self.reading = first, headed, source, reading
        self.names = column_names(first if headed else [""] * len(first))
        self.needed = max((at for at, cell in enumerate(first, 1) if cell.strip()), default=0)
        self.pieces: list[tuple[Any, Any]] = []  # line numbers, and a frame of cells
        self.faults: list[RowError] = []
        # A row of bare delimiters, a total or a note counts only if data follows it.
        self.held: list[Record] = []
        self.totals = 0

    @classmethod
    def of(cls, records: list[Record], source: str, reading: Reading) -> "Grid | None":
        records = [record for record in records if record[0] >= (reading.header_line or 0)]
        if not any(cell.strip() for _, cells in records[:HEAD_ROWS] for cell in cells):
            return None
        start, headed, body = _start(records[:HEAD_ROWS], source, reading)
        first, below = records[start][1], [cells for _, cells in records[body:HEAD_ROWS] if cells]
        if headed and reading.delimiter in ("\t", " ") and _has_row_names(first, below):
            first = ["", *first]
        grid = cls(first, headed, source, reading)
        grid.add(islice(records, body, None))
        return grid

    def add(self, records: Iterable[Record]) -> None:
        rows, width = list[Record](), len(self.names)
        for line, row in records:
            if len(row) < min(2, width) and ("".join(row).strip() or "#").startswith(("#", "```")):
                continue  # blank, or a remark
            if self.headed and width > 1 and row == self.first:
                continue  # files that were joined end to end repeat their header
            start = row[0].strip()
            total = start.lower() in _TOTALS and all(number(cell) is not None for cell in row[1:])
            self.totals += total
            if width > 1 and (
                total or not (start or "".join(row).strip()) or (len(row) == 1 and " " in start)
            ):
                self.held.append((line, row))
            else:
                rows += [*self.held, (line, row)]
                self.held.clear()
        self._keep(rows)

    def add_plain(self, first_line: int, cells: Any) -> bool:
        """Take a frame of rows as it is, unless one of them might not be data."""
        if cells is None or not "".join(cells.row(-1)).strip():
            return False
        starts = cells.to_series().str.strip_chars().str.to_lowercase()
        if starts.is_in([*_TOTALS, *([self.first[0].strip().lower()] if self.headed else [])]).any():
            return False
        self._keep(self.held)
        self.held = []
        self.pieces.append((first_line + np.arange(len(cells)), cells))
        return True

    def _keep(self, records: list[Record]) -> None:
        lines, rows, width = [], list[list[str]](), len(self.names)
        for line, row in records:
            if len(row) != width and "".join(row[width:] if len(row) >= self.needed else row).strip():
                fault = f"the table has {width} columns, but this row has {len(row)}"
                at = sum(len(piece[0]) for piece in self.pieces) + len(rows)
                if len(self.faults) <= MOST_FAULTS:
                    self.faults.append(RowError(at, fault, place=f"{self.source}, line {line}:"))
                continue
            lines.append(line)
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
        self.pieces.append(
            (np.array(lines, np.int64), frame_of(zip(*rows, strict=True) if rows else [()] * width))
        )

    def tables(self, size: int, last: bool = False) -> Iterator[Table]:
        """Whole batches of about `size` cells and, at the `last`, the rest."""
        import polars as pl

        if last:
            self._end()
        height, rows = size // len(self.names) + 1, sum(len(lines) for lines, _ in self.pieces)
        if rows < height and not (last and (rows or self.faults)) and len(self.faults) <= MOST_FAULTS:
            return
        lines, cells = (
            np.concatenate([lines for lines, _ in self.pieces]),
            pl.concat(c for _, c in self.pieces),
        )
        whole = Table(self.source, self.names, cells, lines, self.reading, self.headed)
        faults, self.pieces, self.faults = self.faults, [], []
        for start in range(0, max(rows, 1), height):
            yield whole.rows(slice(start, start + height), faults * (not start))

    def _end(self) -> None:
        values = [
            record for record in self.held if self.totals > 1 and record[1][0].strip().lower() in _TOTALS
        ]
        self._keep(values)  # "total" is one of the column's values
        for line, row in (record for record in self.held if record not in values):
            if row[0].strip():
                kind = "a note" if len(row) == 1 else "a row of totals"
                warnings.warn(f"{self.source}, line {line}: left out, as {kind}.", stacklevel=2)


def _start(records: list[Record], source: str, reading: Reading) -> tuple[int, bool, int]:
    """The table's first record, whether that is a header, and its first record of data."""
    if reading.header_line is not None:
        start = next(at for at, (_, cells) in enumerate(records) if "".join(cells).strip())
        return start, bool(reading.header_line), start + bool(reading.header_line)
    head = Head([cells for _, cells in records], reading.expected)
    if (header := head.header()) is None:
        return head.first_row(), False, head.first_row()
    if units := head.holds_units(header + 1):
        warnings.warn(f"{source}, line {records[header + 1][0]}: left out, as a row of units.", stacklevel=2)
    return header, True, header + 1 + units


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R's write.table puts no name above them."""
    longer = {len(row) for row in rows} == {len(header) + 1}
    return longer and any(row[-1] for row in rows) and len({row[0] for row in rows}) == len(rows)
