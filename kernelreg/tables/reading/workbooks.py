"""The rows of a spreadsheet."""

import warnings
from contextlib import suppress
from typing import Any

from kernelreg.errors import InputError
from kernelreg.tables.reading.cells import as_text, listing
from kernelreg.tables.reading.delimited import Record


def workbook_records(stream: Any, source: str, sheet: str | None) -> list[Record]:
    """The rows of the named sheet, or else of the largest that is not hidden."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(stream)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{source} has no sheet {sheet!r}. It has: {listing(book.sheet_names)}.")
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        names = [sheet] if sheet else visible or book.sheet_names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        chosen = max(sheets, key=lambda each: each.height * each.width)
        with suppress(CalamineError, NotImplementedError):  # it cannot tell the merged cells of every format
            chosen = book.get_sheet_by_name(chosen.name, load_merged_cells=True)
    except CalamineError as error:
        raise InputError(f"{source} is not a workbook that can be read: {error}.") from None
    if len(names) > 1:
        warnings.warn(
            f"Reading {chosen.name!r}, the largest sheet of {source}. --sheet picks another.", stacklevel=2
        )
    rows, (top, left) = chosen.to_python(), chosen.start or (0, 0)
    for (first, start), (last, end) in chosen.merged_cell_ranges or ():
        _unmerge(rows[first - top : last - top + 1] if first >= top else [], start - left, end - left)
    cells = (list(map(as_text, row)) for row in rows)
    return [(at, row if any(row) else []) for at, row in enumerate(cells, top + 1)]


def _unmerge(rows: list[list[Any]], start: int, end: int) -> None:
    """A value stands for its whole range. A title, in a row without numbers, stays one cell wide."""
    for row in rows if rows and 0 <= start < len(rows[0]) else ():
        stop = min(end + 1, len(row)) if any(type(cell) in (int, float) for cell in row) else start + 1
        row[start:stop] = [rows[0][start]] * (stop - start)
