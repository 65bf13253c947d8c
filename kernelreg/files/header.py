"""Finding the column names among the first rows of a table."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from statistics import median_high

from kernelreg.files.cells import name_key, number, tidy

# Names that mark the target when the user does not say, from the surest to the least sure.
TARGET_NAMES = ("target", "label", "class", "y")


def find_header(rows: list[list[str]], expected: Sequence[str]) -> tuple[int, bool]:
    """Where the table starts among these rows, and whether that row is a header rather than data."""
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [[cell for cell in row if cell] for row in rows]
    usual = median_high([len(cells) for cells in filled if cells])
    full = [at for at, cells in enumerate(filled) if 2 * len(cells) > usual]
    columns = [Counter(filter(None, cells)) for cells in zip_longest(*(rows[at] for at in full))]
    words = {cell for column in columns for cell in column if number(cell) is None}
    numeric = [
        2 * sum(column[cell] for cell in words & column.keys()) <= column.total() for column in columns
    ]
    numeric = [holds and bool(column) for holds, column in zip(numeric, columns, strict=True)]
    known = {name_key(name) for name in (*expected, *TARGET_NAMES)}

    def is_data(at: int) -> bool:
        cells = list(zip(rows[at], columns, numeric, strict=False))
        once = [cell for cell, column, _ in cells if column[cell] == 1]
        if any(name_key(cell) in known for cell in words.intersection(once)) and at == full[0]:
            return False
        if len(once) > 3 and at == full[0] and _is_numbered(filled[at], known):
            return False
        if any(numeric):
            return not any(cell in words for cell, _, holds_numbers in cells if holds_numbers)
        return len(once) < len(filled[at])

    # Two data rows in a row: a title such as "Survey, 2024" can pass for one.
    data = list(map(is_data, full))
    start = next((n for n in range(len(full)) if all(data[n : n + 2])), len(full))
    above = [at for at, holds_data in zip(full[:start], data, strict=False) if not holds_data]
    if not above:
        return next(at for at, row in enumerate(rows) if at == full[0] or _is_sparse_data(row, usual)), False

    def merit(at: int) -> tuple[int, ...]:
        gaps_above = sum(not cells for cells in filled[:at]) if any(numeric) else 0
        names = words.intersection(filled[at])
        return sum(name_key(name) in known for name in names), len(names), gaps_above

    return max(above, key=merit), True


def _is_numbered(cells: list[str], known: set[str]) -> bool:
    """Whether a row of numbers is a header: 0, 1, 2, … as pandas writes, or names that are expected."""
    return cells == [str(n) for n in range(len(cells))] or known.issuperset(map(name_key, cells))


def _is_sparse_data(row: list[str], usual: int) -> bool:
    return len(row) >= usual and any(row) and all(number(cell) is not None for cell in row[:1])


def column_names(header: Sequence[str]) -> list[str]:
    """Distinct names. A column without one is called by its position."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = tidy(cell.removeprefix("# ") if position == 1 else cell) or f"column {position}"
        while name in names:
            name += f" ({position})"
        names[name] = None
    return list(names)
