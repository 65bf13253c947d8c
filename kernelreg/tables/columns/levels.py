"""The distinct values of a column of categories or classes, however they are spelled."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.tables.reading.cells import NO_NUMBER, is_missing, key, number, tidy
from kernelreg.tables.reading.table import Table

# Zeros that a number does not need make it a code: 01 is not 1, and version 1.10 is not 1.1.
_PADDED = re.compile(r"0\d+|\d+\.\d*[1-9]0+")
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0.0"], False
)
_TWO_CAPITALS = re.compile("[A-Z]{2}")


def count_levels(table: Table, name: str, classes: bool = False) -> Counter[str]:
    """How often each value occurs, under its commonest spelling. Missing cells are not counted."""
    cells, places = table.distinct(name)
    written: Counter[str] = Counter()
    for cell, times in zip(cells, np.bincount(places).tolist(), strict=True):
        written[tidy(cell)] += times
    present = {cell for cell in written if not is_missing(cell)}
    # What marks gaps among the file's numbers does so here, but None may be a class, and - the opposite of +.
    doubtful = {cell for cell in present if cell.casefold() in NO_NUMBER and not (classes and cell.isalpha())}
    present -= {cell for cell in doubtful if "+" not in present and _marks_gaps(table, cell)}
    present |= {*table.reading.not_missing, *_lookalikes(present)}
    spelled: dict[tuple[str, str], str] = {}
    counts: Counter[str] = Counter()
    for cell, times in written.most_common():
        if cell in present:
            counts[spelled.setdefault((key(cell), cell if _PADDED.fullmatch(cell) else ""), cell)] += times
    return counts


def _marks_gaps(table: Table, word: str) -> bool:
    holding = (table.parse(name) for name in table.names if word in table.text(name).str.strip_chars())
    return any(not len(words) and np.isfinite(values).any() for values, words, _ in holding)


def _lookalikes(others: set[str]) -> list[str]:
    """Beside EU and AS, NA is a continent. Beside K and Ca, Na is sodium."""
    codes = bool(others) and all(map(_TWO_CAPITALS.fullmatch, others))
    symbols = any(cell.istitle() and len(cell) == 2 and cell != "No" for cell in others)
    return (["NA"] if codes else []) + (["Na"] if symbols else [])


def positions(cells: Sequence[str], levels: Sequence[str]) -> Array:
    """Each cell's place among `levels`, or −1. Its own spelling is tried first, and yes for true last."""
    exact = {level: at for at, level in enumerate(levels)}
    alike = {key(level): at for level, at in exact.items()}
    truths = {truth: at for level, at in exact.items() if (truth := _truth(level)) is not None}
    # Among 0, 1 and 2, a 1 is no yes.
    if len(truths) < 2 or (len(levels) > 2 and any(number(levels[at]) is not None for at in truths.values())):
        truths = {}
    found = (exact.get(tidy(cell), alike.get(key(cell), truths.get(_truth(cell), -1))) for cell in cells)  # type: ignore[arg-type]
    return np.fromiter(found, int)


def _truth(cell: str) -> bool | None:
    return _TRUTHS.get(key(cell).lower())
