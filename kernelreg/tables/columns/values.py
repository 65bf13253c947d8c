"""A column as numbers in one unit, or as dates."""

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.errors import InputError
from kernelreg.tables.reading.cells import CURRENCIES, NO_NUMBER, number
from kernelreg.tables.reading.dates import moments
from kernelreg.tables.reading.numbers import VOTERS
from kernelreg.tables.reading.table import Table

# So few distinct values make categories or classes, whatever the number of rows.
FEW = 12
# With more, the letters after the numbers are not units.
MOST_UNITS = 4
# For a model that does not know its columns' units, which takes these.
ANY_UNIT = "*"
_ORNAMENTS = ("%", *CURRENCIES)
YEAR = 365.2425


def usual_unit(table: Table, name: str) -> str:
    """The unit of most of a column's numbers, or "". Codes such as 1st and 2nd, or 12A and 14C, have none."""
    values, _, units = table.parse(name)
    if not units:
        return ""
    unit, numbers = max(units, key=lambda each: len(units[each])), values[~np.isnan(values)]
    if 2 * len(units[unit]) <= np.count_nonzero(numbers):
        return ""
    distinct = len(np.unique(numbers))
    alone = len(units[unit]) == len(numbers) and not len(table.parse(name).words)
    measured = len(units) <= MOST_UNITS and distinct > (1 if alone else FEW)
    return unit if unit in _ORNAMENTS or measured else ""


def worded(table: Table, name: str) -> tuple[Array, Array]:
    """A column's numbers, and the rows that hold words. Letters that are not its unit make a word."""
    values, words, units = table.parse(name)
    lettered = [rows for unit, rows in units.items() if unit not in _ORNAMENTS]
    if not lettered or usual_unit(table, name) not in ("", *_ORNAMENTS):
        return values, words
    values, words = values.copy(), np.sort(np.concatenate([words, *lettered]))
    values[words] = np.nan
    return values, words


def numbers(table: Table, name: str, unit: str | None = None, option: str = "") -> Array:
    """Finite numbers in this unit (by default, the column's own), and NaN. `option` is a further remedy."""
    (values, words, units), unit = table.parse(name), usual_unit(table, name) if unit is None else unit
    remedy = f"Correct it, or pass it to --missing{option}"
    with table.gathering():
        if len(words) and number(table.cell(words[0], name)) is not None and not table.reading.decimal:
            table.refuse(
                words[:1],
                name,
                "has two readings",
                "Say which mark is the decimal one: --decimal , or --decimal .",
            )
        else:
            table.refuse(
                np.append(words, np.flatnonzero(np.isinf(values))), name, "is not a finite number", remedy
            )
        alike = _ORNAMENTS if unit == ANY_UNIT else CURRENCIES if not unit else [unit]
        usual = f"the column is in {unit}" if unit not in ("", ANY_UNIT) else "the column has none"
        for rows in (rows for own, rows in units.items() if own not in [*alike]):
            table.refuse(rows, name, f"has another unit: {usual}", "" if unit else remedy)
        # Beside 3 kg, a bare 4 is in kg. But 4 may be 4% or 400%, and zero is zero in any unit.
        if unit not in ("", ANY_UNIT, *CURRENCIES) and (unit == "%" or not units):
            bare = np.nan_to_num(values) != 0
            bare[np.concatenate([np.empty(0, int), *units.values()])] = False
            table.refuse(np.flatnonzero(bare), name, f"has no unit, but {usual}")
    return np.where(np.isinf(values), np.nan, values) if table.faults else values


def holds_dates(table: Table, name: str) -> bool:
    cells = table.text(name)
    cells = cells.gather_every(len(cells) // VOTERS | 1).str.strip_chars()
    found = moments(cells.filter(~cells.str.to_lowercase().is_in([*NO_NUMBER, "nat"])))
    dated = ~np.isnan(np.fmax(found.day_first, found.month_first))
    return bool(len(dated) and dated.mean() >= 0.8)


def days(table: Table, name: str, usual_order: str = "") -> tuple[Array, str]:
    """Days since 1970 or NaN, and "dmy" or "mdy" if the order matters. `usual_order` settles a doubt."""
    cells = table.text(name).str.strip_chars()
    day_first, month_first, dotted = moments(cells)
    only = [
        (np.isnan(b) & ~np.isnan(a)).sum() for a, b in ((day_first, month_first), (month_first, day_first))
    ]
    differ = np.flatnonzero(np.abs(day_first - month_first) > 0)
    shown = "dmy" if only[0] > only[1] or (dotted and not only[1]) else "mdy" if only[1] else ""
    if not (order := table.reading.dates or shown or usual_order) and len(differ):
        raise InputError(
            f"{table.place(differ[0])}, column {name!r}: {table.cell(differ[0], name)!r} is ambiguous, as no "
            "date shows whether the day or the month comes first. Say which: --dates dmy or --dates mdy."
        )
    values = month_first if order == "mdy" else day_first
    bad = np.isnan(values) & ~cells.str.to_lowercase().is_in([*NO_NUMBER, "nat"]).to_numpy()
    table.refuse(
        np.flatnonzero(bad),
        name,
        f"is not a date{f' in the order {order}' * bool(order)}",
        "Correct it, or pass it to --missing",
    )
    return values, order if len(differ) or any(only) else ""


def cycles_in(values: Array) -> list[str]:
    """What these days can tell. A cycle that the data does not go round adds nothing to the trend."""
    known = values[~np.isnan(values)]
    whole = np.floor(known)
    span, weekdays = np.ptp(whole), len(np.unique(whole % 7))
    daily = len(np.unique(whole)) > 1 and np.diff(np.unique(whole)).min() < 7
    wanted = {
        "trend": span > 0,
        "season": span > YEAR / 2,
        "weekday": daily and weekdays > 1 and span > 7,
        "time of day": np.ptp(known - whole) > 0,
    }
    return [name for name, useful in wanted.items() if useful]


def date_features(values: Array, cycles: list[str]) -> dict[str, Array]:
    features = {"trend": values} if "trend" in cycles else {}
    turns = {"season": values / YEAR, "weekday": np.floor(values) / 7, "time of day": values}
    for name in (name for name in cycles if name in turns):
        angle = 2 * np.pi * (turns[name] % 1)
        features |= {f"{name} sine": np.sin(angle), f"{name} cosine": np.cos(angle)}
    return features
