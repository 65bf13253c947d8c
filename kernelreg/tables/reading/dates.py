"""Dates and times in the usual spellings."""

from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.samples import Array

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PART = rf"\d{{1,4}}|(?:{'|'.join(MONTHS)})[a-z]*"
_GAP = r"(?:st|nd|rd|th)?[-/., ]+"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_ZONE = r"(?:z|utc|gmt|[-+]\d\d:?\d\d)?"
_DATE = rf"{_WEEKDAY}(?<a>{_PART}){_GAP}(?<b>{_PART})(?:{_GAP}(?<c>\d{{1,4}}))?"
_TIME = r"(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)? ?" + _ZONE
_MOMENT = rf"^(?:{_DATE}(?:$|t|,? +))?(?:{_TIME})?$"
# A year of two digits below this one is of this century, as in POSIX.
PIVOT = 69
# Spreadsheets count days from the end of 1899.
SERIAL_OF_1970 = 25569


class Moments(NamedTuple):
    """Days since 1970 by the clock as it is written, or NaN, under each order of day and month."""

    day_first: Array
    month_first: Array
    dotted: bool  # as in 9.2.2015, where the day always comes first


def moments(cells: Any) -> Moments:
    text = cells.str.strip_chars().str.to_lowercase().str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
    found = text.str.extract_groups(_MOMENT).struct.unnest()

    def numbers(name: str) -> Array:
        return np.asarray(found[name].cast(float, strict=False).to_numpy())

    def month(name: str) -> Array:
        named = found[name].str.head(3).replace_strict(MONTHS, range(1, 13), default=None, return_dtype=float)
        return np.asarray(named.to_numpy())

    a, b, c, first_month, second_month = *map(numbers, "abc"), month("a"), month("b")
    digits = {name: found[name].str.len_chars().fill_null(0).to_numpy() for name in "abc"}
    b_or_name, a_or_name = np.fmax(b, second_month), np.fmax(a, first_month)
    year = np.select([digits["c"] == 4, digits["c"] == 2], [c, c + np.where(c < PIVOT, 2000, 1900)], np.nan)
    leads, short = (digits["a"] == 4) & ~np.isnan(a), digits["c"] == 0
    # These leave no doubt: 42044, 2015-02-09, 2015-02, Feb 2015, 9 Feb 2015, Feb 9 2015, and no date.
    serial = text.str.extract(r"^([2-6]\d{4}(?:\.\d+)?)$").cast(float).to_numpy()
    cases = [
        (~np.isnan(serial), serial - SERIAL_OF_1970),
        (leads, _days(a, b_or_name, np.where(short, 1, c))),
        (short & (digits["b"] == 4), _days(b, a_or_name, np.ones(len(a)))),
        (~np.isnan(second_month), _days(year, second_month, a)),
        (~np.isnan(first_month), _days(year, first_month, b)),
        ((digits["a"] == 0) & ~np.isnan(hours := numbers("hour")), np.zeros(len(a))),
    ]
    half = found["half"].replace_strict({"am": 0, "pm": 12}, default=None, return_dtype=float).to_numpy()
    hours = np.where(np.isnan(half), hours, hours % 12 + half)
    minutes = numbers("minute") + np.nan_to_num(numbers("second")) / 60
    clock = np.where((hours > 23) | (minutes > 60), np.nan, np.nan_to_num(hours + minutes / 60) / 24)
    spellings, known = map(list, zip(*cases, strict=True))
    either = (np.select(spellings, known, _days(year, *order)) + clock for order in ((b, a), (a, b)))
    return Moments(next(either), next(either), bool(text.str.contains(r"^\d\d?\. ?\d\d?\.").any()))


def _days(year: Array, month: Array, day: Array) -> Array:
    known = (year >= 1000) & (year < 3000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(known, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("M8[M]")
    first, end = ((months + step).astype("M8[D]").astype(np.int64) for step in (0, 1))
    return np.where(known & (first + day <= end), first + day - 1, np.nan)
