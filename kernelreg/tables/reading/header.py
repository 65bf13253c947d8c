"""Finding the column names among the first rows of a table."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from statistics import median_high

from kernelreg.tables.reading.cells import name_key, number, tidy

# Names that mark the target when the user does not say, from the surest to the least sure.
TARGET_NAMES = ("target", "label", "class", "y")
# Of a very wide table, this many columns at each end say enough.
ENDS = 100


class Head:
    """The first rows of a table, with titles and notes above it. `expected` names give the header away."""

    def __init__(self, rows: list[list[str]], expected: Sequence[str]) -> None:
        self.rows = [[cell.strip() for cell in row[:ENDS] + row[ENDS:][-ENDS:]] for row in rows]
        self.filled = [[cell for cell in row if cell] for row in self.rows]
        self.usual = median_high([len(cells) for cells in self.filled if cells])
        self.full = [at for at in range(len(rows)) if self._is_full(at)]
        self.columns = [
            Counter(filter(None, cells)) for cells in zip_longest(*(self.rows[at] for at in self.full))
        ]
        self.words = {cell for column in self.columns for cell in column if number(cell) is None}
        self.numeric = [
            bool(column) and 2 * sum(column[cell] for cell in self.words & column.keys()) <= column.total()
            for column in self.columns
        ]
        self.target = expected[0] if len(expected) == 1 else None
        self.known = {name_key(name) for name in (*expected, *TARGET_NAMES)}

    def header(self) -> int | None:
        """Of the rows above the data, the one with the most names."""
        data = list(map(self._is_data, self.full))
        # Among numbers, a title such as "Survey, 2024" can pass for one row of data.
        run = 1 + any(self.numeric)
        start = next((n for n in range(len(data)) if all(data[n : n + run])), len(data))
        above = [at for at, is_data in zip(self.full[:start], data, strict=False) if not is_data]
        return max(above, key=self._merit, default=None)

    def first_row(self) -> int:
        """Where a table without a header starts: at a full row, or at one that is mostly gaps."""
        numbered = (at for at, row in enumerate(self.rows) if len(row) >= self.usual and self._has_number(at))
        return min(self.full[0], next(numbered, self.full[0]))

    def holds_units(self, at: int) -> bool:
        """Whether this row has units, or dashes for them, where numbers belong."""
        if at >= len(self.rows) or self._has_number(at):
            return False
        cells = list(zip(self.rows[at], self.columns, self.numeric, strict=False))
        units = 3 * sum(numeric and number(cell) is None for cell, _, numeric in cells) >= sum(self.numeric)
        recurs = any(column[cell] > 1 for cell, column, numeric in cells if not numeric)
        return any(self.numeric) and not recurs and (units or set("".join(self.filled[at])) == {"-"})

    def _is_full(self, at: int) -> bool:
        """Whether most cells are filled, or all but the one above a column of row numbers."""
        row = self.rows[at]
        return 2 * len(self.filled[at]) > self.usual or (len(row) == self.usual > 1 and all(row[1:]))

    def _is_data(self, at: int) -> bool:
        unique, cells = self._unique(at), self.filled[at]
        if at == self.full[0]:  # a header of numbers: pandas' 0, 1, 2, …, or wavelengths beside a known name
            counts = len(cells) > 3 and all(cell == str(n) for n, cell in enumerate(cells[:ENDS]))
            expected = 1 < len(set(cells)) == self._known(set(cells)) == len(cells)
            known = self._known(self.words.intersection(unique))
            if counts or expected or known or self._names_target(at) or self._is_scale(at):
                return False
        return not self._misfits(at) if any(self.numeric) else len(unique) < len(cells)

    def _names_target(self, at: int) -> bool:
        """Whether the row holds the target's name. A small number is a position, not a name."""
        if not self.target or (self.target.isdecimal() and int(self.target) <= len(self.rows[at])):
            return False
        return self.target in self.rows[at]

    def _is_scale(self, at: int) -> bool:
        """Whether the row is rising years or wavelengths, and a word above a column whose values repeat."""
        steps = [value for value in map(number, self.filled[at]) if value is not None]
        above = zip(self.rows[at], self.columns, strict=False)
        titles = [column for cell, column in above if cell in self.words and column[cell] == 1]
        rising = len(steps) > 2 and all(low < high for low, high in pairwise(steps))
        return rising and any(4 * len(column) < column.total() for column in titles)

    def _merit(self, at: int) -> tuple[int, ...]:
        names = self.words.intersection(self.filled[at])
        gaps_above = sum(not cells for cells in self.filled[:at]) * any(self.numeric)
        return self._known(names), len(names), gaps_above

    def _known(self, names: set[str]) -> int:
        return sum(name_key(name) in self.known for name in names)

    def _unique(self, at: int) -> list[str]:
        return [cell for cell, column in zip(self.rows[at], self.columns, strict=False) if column[cell] == 1]

    def _misfits(self, at: int) -> bool:
        """Whether the row has a word in a column of numbers."""
        return any(
            numeric and cell in self.words for cell, numeric in zip(self.rows[at], self.numeric, strict=False)
        )

    def _has_number(self, at: int) -> bool:
        return any(value is not None and value == value for value in map(number, self.filled[at]))


def column_names(header: Sequence[str]) -> list[str]:
    """Distinct names. A column without one is called by its position."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = tidy(cell.removeprefix("# ") if position == 1 else cell) or f"column {position}"
        while name in names:
            name += f" ({position})"
        names[name] = None
    return list(names)
