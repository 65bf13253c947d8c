"""Files of rows and columns: delimited text and workbooks."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from kernelreg.data.samples import objects
from kernelreg.errors import InputError
from kernelreg.tables.reading.cells import number
from kernelreg.tables.reading.header import Head, column_names
from kernelreg.tables.reading.table import Reading, Table, listing
from kernelreg.tables.reading.text import LONGEST_LINE

# A row's line number and its cells.
Record = tuple[int, list[str]]
# The header is looked for in this many rows, and the delimiter in this many characters of each.
HEAD_ROWS, HEAD_WIDTH = 60, 2000
# A delimiter that no line holds.
WHOLE_LINES = "\n"
_TOTALS = ("total", "totals", "grand total")
_OPEN_QUOTE = re.compile(r'(?:^|\t)"(?:[^"\t]|"")*+$')
_MARKS = re.compile(r'[,;|](?! )|[\t"]')
_QUOTED = re.compile(r'\s*"((?:[^"]|"")*+)"\s*')


def delimited_records(lines: Iterator[str], source: str, delimiter: str) -> Iterator[Record]:
    if delimiter in ("\t", WHOLE_LINES):  # these need no quoting, so a cell may start with a lone quote
        for at, line in _rejoined(lines) if delimiter == "\t" else enumerate(lines, 1):
            cells = line[:-1].split(delimiter) if line != "\n" else []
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


def _rejoined(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Tab-separated rows. An open quote runs on into the next line if the two are no wider than a row."""
    start, pieces, tabs, widest, quoted = 1, list[str](), 0, 0, False
    for at, line in enumerate(lines, 1):
        more = line.count("\t")
        if pieces and not (quoted and tabs + more <= widest):
            yield start, "".join(pieces)
            start, pieces, tabs, quoted = at, [], 0, False
        pieces.append(line)
        tabs, widest = tabs + more, max(widest, more)
        if '"' in line:
            quoted = bool(_OPEN_QUOTE.search('"' * quoted + line))
    if pieces:
        yield start, "".join(pieces)


def sniff(head: list[str], source: str) -> str:
    sample = "\n".join(line[:HEAD_WIDTH].strip(" \n") for line in head if line.strip())
    tokens = sample.split()[-100:]
    values = sum(number(token) is not None or bool(_QUOTED.fullmatch(token)) for token in tokens)
    spaces = " " * (2 * values > len(tokens))  # not in prose
    usual = "\t" if ".tsv" in source.lower() else ","
    scores = {mark: _table_likeness(sample, mark) for mark in usual + ",;\t|" + spaces if mark in sample}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else usual


def _table_likeness(sample: str, delimiter: str) -> float:
    """High if the rows split alike, into many cells of which few look like several, or like half of one."""
    cell = re.compile(
        rf'(?:^|{re.escape(delimiter)}) *("(?:[^"]|"")*+"(?= *(?:{re.escape(delimiter)}|$))|[^{delimiter}]*)'
    )
    rows = [cell.findall(line) for line in sample.split("\n")]
    width, alike = max(Counter(map(len, rows)).items(), key=lambda item: (item[1] * (item[0] > 1), item[0]))
    cells = [text.strip() for row in rows if len(row) == width for text in row]
    whole = sum(
        not _MARKS.search(text) or bool(_QUOTED.fullmatch(text)) or number(text) is not None for text in cells
    )
    if width < 2 or 3 * alike <= len(rows):
        return 0.0
    # A tab that splits every row alike is no accident, as a space may be.
    rarity = {"\t": 2.0, " ": 0.3}.get(delimiter, 1.0)
    return rarity * (alike / len(rows)) ** 2 * (0.05 + whole / len(cells)) * (1 - 0.5 / width)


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
    below = [cells for _, cells in head[body:] if cells]
    if headed and reading.delimiter in ("\t", " ") and _has_row_names(first, below):
        first = ["", *first]
    names = column_names(first if headed else [""] * len(first))
    needed = max((at for at, cell in enumerate(first, 1) if cell.strip()), default=0)
    records = chain(head[body:], records)
    if headed and len(first) > 1:  # files that were joined end to end repeat their header
        records = (record for record in records if record[1] != first)
    rows, width = _data_rows(records, len(names), source), len(names)
    while True:
        lines, cells = [], []
        for line, row in islice(rows, size // width + 1):
            if len(row) != width:
                if "".join(row[width:] if len(row) >= needed else row).strip():
                    raise InputError(
                        f"{source}, line {line}: the table has {width} columns, but this row has {len(row)}."
                    )
                row = (row + [""] * width)[:width]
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


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R's write.table puts no name above them."""
    longer = {len(row) for row in rows} == {len(header) + 1}
    return longer and any(row[-1] for row in rows) and len({row[0] for row in rows}) == len(rows)


def _data_rows(records: Iterable[Record], width: int, source: str) -> Iterator[Record]:
    """A row of bare delimiters, a total or a note counts only if data follows it."""
    held: list[Record] = []
    totals = 0
    for line, row in records:
        if len(row) < min(2, width) and ("".join(row).strip() or "#").startswith(("#", "```")):
            continue  # blank, or a remark
        start = row[0].strip()
        total = start.lower() in _TOTALS and all(number(cell) is not None for cell in row[1:])
        totals += total
        if width > 1 and (total or not (start or "".join(row).strip()) or (len(row) == 1 and " " in start)):
            held.append((line, row))
            continue
        if held:
            yield from held
            held = []
        yield line, row
    for line, row in held:
        if totals > 1 and row[0].strip().lower() in _TOTALS:  # it is one of the column's values
            yield line, row
        elif row[0].strip():
            kind = "a note" if len(row) == 1 else "a row of totals"
            warnings.warn(f"{source}, line {line}: left out, as {kind}.", stacklevel=2)
