"""A column of text as numbers. polars converts the usual cells, and `number` each distinct other one."""

from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.tables.reading.cells import CURRENCIES, decimal_mark, number

# Cells that vote on the decimal mark: enough to meet a fraction, few enough to cost a millisecond or two.
VOTERS = 500
_UNIT = r"[%‰]|°?\pL{1,12}[23²³]?(?:/\pL{1,8}[23²³]?)?\.?|°"
_WITH_UNIT = rf"^(?<value>[-+−(]?[\d.,'’\s]*\d\.?\)?)\s*(?<unit>{_UNIT})$"
# A digit, and a letter that is no exponent.
_CODE = r"^[^#]*(?:\d.*[\pL--[eE]]|[\pL--[eE]].*\d)"


class Parsed(NamedTuple):
    values: Array  # NaN where there is none
    words: Array  # the rows that hold a word instead
    units: dict[str, Array]  # the rows that are written with each unit


def voters(cells: Any) -> list[str]:
    return list(cells.gather_every(len(cells) // VOTERS | 1))


def parsed(cells: Any, given_mark: str | None, file_mark: str | None) -> Parsed:
    if cells.dtype.is_numeric():
        return Parsed(cells.cast(float).to_numpy(writable=True), np.empty(0, int), {})
    values, rest = _plain(cells, file_mark)
    if not len(rest):
        return Parsed(values, rest, {})
    cells, units = cells.str.strip_chars(), {}
    odd = cells.gather(rest)
    found = odd.str.extract_groups(_WITH_UNIT).struct.unnest()
    if found["unit"].null_count() < len(odd) or odd.str.contains(f"[{CURRENCIES}]").any():
        names = (
            found["unit"]
            .str.replace(r"(\pL{3})s\.?$|\.$", "$1")
            .fill_null(odd.str.extract(f"([{CURRENCIES}])"))
        )
        bare = found["value"].fill_null(odd.str.replace_all(f"[{CURRENCIES}]", "").str.strip_chars())
        groups = names.to_frame().with_row_index().drop_nulls().group_by("unit", maintain_order=True).all()
        units = {unit: rest[rows] for unit, rows in groups.iter_rows()}
        cells = cells.clone().scatter(rest, bare)
    mark = given_mark or decimal_mark(voters(cells)) or file_mark
    values, rest = _plain(cells, mark)
    odd = cells.gather(rest)
    doubtful = odd.filter(~odd.str.contains(_CODE) & (odd.str.len_chars() < 400)).unique().to_list()
    meanings = {cell: value for cell in doubtful if (value := number(cell, mark)) is not None}
    known = (
        odd.replace_strict(meanings, default=None, return_dtype=float) if meanings else odd.clear(len(odd))
    )
    values[rest], words = known.cast(float).to_numpy(), rest[known.is_null().to_numpy()]
    if "%" in units:
        values[units["%"]] /= 100
    return Parsed(
        values,
        words,
        {unit: own for unit, rows in units.items() if len(own := rows[~np.isnan(values[rows])])},
    )


def _plain(cells: Any, mark: str | None) -> tuple[Array, Array]:
    """The bare numbers, and the rows that hold anything else but the usual gaps."""
    if mark == ",":
        cells = cells.str.replace(".", "..", literal=True).str.replace(",", ".", literal=True)
    values = cells.cast(float, strict=False)
    rest = (values.is_null() & ~cells.is_in(["", "NA"])).arg_true() if values.null_count() else ()
    return values.to_numpy(writable=True), np.array(rest, np.int64)


def grouped(cells: Any) -> Array:
    """The rows such as 1.037 in a column that also has 950, where the point may well mark thousands."""
    pointed = (
        cells.str.contains(r"^ *-?[1-9]\d{0,2}\.\d{3} *$") & cells.str.contains(r"^ *-?[1-9]\d\d *$").any()
    )
    return np.array(pointed.arg_true(), np.int64)
