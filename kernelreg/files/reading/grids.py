"""Files of rows and columns: delimited text and workbooks."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from kernelreg.core.data.samples import objects
from kernelreg.core.errors import InputError
from kernelreg.files.reading.cells import number
from kernelreg.files.reading.header import Head, column_names
from kernelreg.files.reading.table import Reading, Table, listing
from kernelreg.files.reading.text import LONGEST_LINE

# A row's line number and its cells.
Record = tuple[int, list[str]]
# The header is looked for in this many rows, and the delimiter in this many characters of each.
HEAD_ROWS, HEAD_WIDTH = 60, 2000
_QUOTED = re.compile(r'\s*"((?:[^"]|"")*+)"\s*')


def delimited_records(lines: Iterator[str], source: str, delimiter: str | None) -> Iterator[Record]:
    head = list(islice(lines, HEAD_ROWS))
    delimiter = delimiter or _sniff(head, source)
    lines = chain(head, lines)
    if delimiter == "\t":  # tab-separated text has no quoting, so a cell may start with a lone quote
        for at, line in enumerate(lines, 1):
            cells = line[:-1].split("\t") if line != "\n" else []
            yield at, list(map(_unquoted, cells)) if '"' in line else cells
        return
    gap = re.compile(f'" +(?=[{re.escape(delimiter)}\n])')
    lines = (gap.sub('"', line) if '" ' in line else line for line in lines)
    csv.field_size_limit(LONGEST_LINE)
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source}, line {start}: a quote is not closed where its cell ends ({error})."
        ) from None


def _sniff(head: list[str], source: str) -> str:
    from clevercsv import Detector

    sample = "\n".join(line[:HEAD_WIDTH].strip(" \n") for line in head if line.strip())
    tokens = sample.split()[-100:]
    spaces = " " * (2 * sum(number(token) is not None for token in tokens) > len(tokens))  # not in prose
    dialect = Detector().detect(sample, delimiters=list(",;\t|" + spaces)) if sample else None
    return (dialect and dialect.delimiter) or ("\t" if ".tsv" in source.lower() else ",")


def _unquoted(cell: str) -> str:
    return found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell


def workbook_records(stream: Any, source: str, sheet: str | None) -> Iterator[Record]:
    """The rows of the named sheet, or else of the largest."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(stream)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{source} has no sheet {sheet!r}. It has: {listing(book.sheet_names)}.")
        names = [sheet] if sheet else book.sheet_names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        chosen = max(sheets, key=lambda each: each.height * each.width)
    except CalamineError as error:
        raise InputError(f"{source} is not a workbook that can be read: {error}.") from None
    if sheet is None and len(book.sheet_names) > 1:
        warnings.warn(
            f"Reading {chosen.name!r}, the largest sheet of {source}. --sheet picks another.", stacklevel=2
        )
    for at, row in enumerate(chosen.to_python(), chosen.start[0] + 1 if chosen.start else 1):
        cells = list(map(as_text, row))
        yield at, cells if any(cells) else []


def as_text(value: object) -> str:
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def grid_tables(records: Iterator[Record], source: str, reading: Reading, size: int) -> Iterator[Table]:
    """The rows below the header, about `size` cells at a time."""
    if reading.header_line:
        records = (record for record in records if record[0] >= reading.header_line)
    head = list(islice(records, HEAD_ROWS))
    if not any(cell.strip() for _, cells in head for cell in cells):
        return
    start, headed, body = _start(head, source, reading)
    first = head[start][1]
    names = column_names(first if headed else [""] * len(first))
    needed = max((at for at, cell in enumerate(first, 1) if cell.strip()), default=0)
    rows = _data_rows(chain(head[body:], records), needed, len(names), source)
    while True:
        lines, cells = [], []
        for line, row in islice(rows, size // len(names) + 1):
            lines.append(line)
            cells += row
        if not lines:
            return
        yield Table(source, names, objects(cells).reshape(len(lines), -1), np.array(lines), reading, headed)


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


def _data_rows(records: Iterable[Record], needed: int, width: int, source: str) -> Iterator[Record]:
    """Rows of one width. A row of bare delimiters, or of totals, counts only if data follows it."""
    held: list[Record] = []
    for line, row in records:
        if len(row) != width:
            if len(row) < 2 and ("".join(row).strip() or "#").startswith(("#", "```")):  # blank, or a remark
                continue
            if "".join(row[width:] if len(row) >= needed else row).strip():
                raise InputError(
                    f"{source}, line {line}: the table has {width} columns, but this row has {len(row)}."
                )
            row = (row + [""] * width)[:width]
        start = row[0].strip()
        if start.lower() in ("total", "totals", "grand total") or not (start or "".join(row).strip()):
            held.append((line, row))
            continue
        if held:
            yield from held
            held = []
        yield line, row
    totals = [record for record in held if record[1][0].strip()]
    if len(totals) == 1:
        warnings.warn(f"{source}, line {totals[0][0]}: left out, as a row of totals.", stacklevel=2)
    else:
        yield from totals
