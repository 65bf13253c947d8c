"""Deciding what each column of a table is for."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.errors import InputError
from kernelreg.tables.columns.levels import count_levels
from kernelreg.tables.columns.values import FEW, cycles_in, days, holds_dates, numbers, usual_unit, worded
from kernelreg.tables.reading.cells import is_missing, key, listing, number
from kernelreg.tables.reading.settings import Roles
from kernelreg.tables.reading.table import Table

# A column never becomes more features than this: its rarer values share "none of these".
MOST_CATEGORIES = 100
# Below this many rows, a column that counts 1, 2, 3, … is as likely a dose as a row number.
COUNTER_ROWS = 20
# More different words than this are not looked at one by one.
MANY_WORDS = 5000
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid))$|[a-z]I[dD]$")
_PERSON = re.compile(r"(?i)(subject|subj|patient|participant)[\W_]?(id|no|nr|number|code|#)?\.?")
_ROW_NUMBER = re.compile(r"(?i)(no|nr|#|idx|index|key|row([\W_]?(index|number|names?))?|unnamed: 0)\.?")
_TIME = re.compile(
    r"(?i)(^|[^a-z])(t|(date|time|step|period|year|yr|quarter|month|week|day|hour|minute|second)s?|time(stamp|step))($|[^a-z])"
)
_AN_IDENTIFIER = "an identifier"


@dataclass(frozen=True)
class Role:
    kind: str  # "number", "category", "date", "text" or "left out"
    detail: str = ""
    levels: list[str] = field(default_factory=list)  # or a date's cycles


def assign_roles(table: Table, names: list[str], given: Roles, form: str, chosen: bool) -> dict[str, Role]:
    """The role of each of these columns, for a kernel that takes samples of this form.

    Columns that the kernel has `chosen` by name are never left out.
    """
    asked = {"left out": given.ignore, "number": given.numeric, "category": [*given.categorical]}
    forced = {table.choose(name): kind for kind, own in asked.items() for name in own}
    if form in ("string", "set") or (form == "series" and chosen and len(names) == 1):
        free = [name for name in names if name not in forced]
        text = names[0] if chosen else _text_column(table, free, given.text)
        if not table.text(text).str.strip_chars().str.len_bytes().sum():
            raise InputError(f"{table.source}: the column of text, {text!r}, is empty.")
        role = Role("text", {"set": "split into words", "series": "split into numbers"}.get(form, ""))
        return {
            name: role if name == text else Role("left out", "the kernel takes one column of text")
            for name in names
        }
    if given.text:
        raise InputError("--text needs a kernel on strings or sets, such as --kernel spectrum.")
    if form == "categories":
        roles = {name: _as_category(table, name, forced.get(name), chosen) for name in names}
    else:
        forced = dict.fromkeys(table.categorical, "category") | forced
        roles = {name: _role(table, name, forced.get(name), chosen) for name in names}
    if form == "series":
        unused = Role("left out", "a series is made of numbers")
        roles = {name: unused if role.kind in ("category", "date") else role for name, role in roles.items()}
    if all(role.kind == "left out" for role in roles.values()):
        reasons = listing([f"{name!r} ({role.detail})" for name, role in roles.items()], 4)
        hint = f" Left out: {reasons}. Text needs a kernel such as spectrum." if roles else ""
        raise InputError(f"{table.source} has no column to learn from.{hint}")
    return roles


def _text_column(table: Table, names: list[str], wanted: str | None) -> str:
    if wanted or table.form == "string":
        return table.choose(wanted or "sequence")
    if not names:
        raise InputError(f"{table.source} has no column of text, which this kernel needs.")
    wordy = [name for name in names if len(worded(table, name)[1])]
    return max(wordy or names, key=lambda name: table.text(name).unique().str.len_chars().sum())


def _role(table: Table, name: str, forced: str | None, chosen: bool) -> Role:
    if forced == "left out":
        return Role("left out", "as asked")
    if not forced and is_dated(table, name):
        cycles = cycles_in(days(table, name)[0])
        return Role("date", ", ".join(cycles), cycles) if cycles else Role("left out", "one value throughout")
    if not (forced or chosen) and is_identifier(table, name):
        return Role("left out", _AN_IDENTIFIER)
    if forced == "category" or (not forced and holds_words(table, name)):
        role = _category(table, name, bool(forced))
        if not (chosen and role.kind == "left out"):
            return role
    values = numbers(table, name, option=", or name the column in --categorical or --ignore")
    if (gaps := int(np.isnan(values).sum())) == len(values):
        return Role("left out", "empty")
    unit = usual_unit(table, name)
    return Role(
        "number", "; ".join(filter(None, (f"in {unit}" if unit else "", f"{gaps} missing" if gaps else "")))
    )


def _as_category(table: Table, name: str, forced: str | None, chosen: bool) -> Role:
    if forced == "left out" or (not (forced or chosen) and is_identifier(table, name)):
        return Role("left out", "as asked" if forced else _AN_IDENTIFIER)
    levels = sorted(count_levels(table, name), key=key)
    return Role("category", listing(levels, 5), levels)


def is_dated(table: Table, name: str) -> bool:
    """A number such as 20150209, or a spreadsheet's 42044, is a date only under a name that says so."""
    values, words, _ = table.parse(name)
    named = re.search(r"(?i)(^|[^a-z])date|date($|[^a-z])", name) or (
        _TIME.search(name) and np.nanmin(values, initial=np.inf) > 1e7
    )
    return bool(named or len(words) > np.isfinite(values).sum()) and holds_dates(table, name)


def holds_words(table: Table, name: str) -> bool:
    """Whether a column's words are its values, as opposed to strays among numbers."""
    values, rows = worded(table, name)
    if not len(rows) or number(table.cell(rows[0], name)) is not None:  # or it has two readings
        return False
    known = values[~np.isnan(values)]
    if not len(known):
        return True
    words, distinct = Counter(table.text(name).gather(rows).str.strip_chars()), len(np.unique(known))
    mostly = len(rows) >= len(known) and distinct <= max(FEW, len(words))  # but not ND, ND, 0.3, ND, 1.7
    codes = len(words) > FEW and 10 * len(rows) > len(known)  # tickets: 17463, PC 17599
    grades = len(words) + distinct <= FEW and min(words.values()) > 2  # 1, 2, 3+
    return mostly or codes or grades


def _category(table: Table, name: str, forced: bool) -> Role:
    rows, written = len(table), table.text(name).n_unique()
    if not forced and written > max(MANY_WORDS, rows / 2):
        return Role("left out", f"an identifier or free text, with {written} different values")
    counts = count_levels(table, name)
    common = sorted(counts, key=lambda level: (-counts[level], key(level)))[:MOST_CATEGORIES]
    distinct, filled = len(counts), counts.total()
    repeats = 2 * distinct <= filled or distinct <= min(FEW, filled - 1)
    if not counts or (not forced and distinct == 1 and filled == rows):
        return Role("left out", "one value throughout")
    if not forced and not (repeats and 2 * sum(counts[level] for level in common) >= filled):
        return Role("left out", f"an identifier or free text, with {distinct} different values")
    if not forced:
        _point_out_words(table, name)
    levels = sorted(common, key=key)
    detail = f"the {len(levels)} commonest of {distinct}" if distinct > len(levels) else listing(levels, 5)
    return Role("category", detail + (f"; {rows - filled} missing" if filled < rows else ""), levels)


def _point_out_words(table: Table, name: str) -> None:
    values, words = worded(table, name)
    if np.isfinite(values).sum() >= len(words):
        warnings.warn(
            f"{table.place(words[0])}, column {name!r}: {table.cell(words[0], name)[:60]!r} makes these "
            "numbers categories. If it means that there is no value, pass it to --missing.",
            stacklevel=2,
        )


def is_identifier(table: Table, name: str) -> bool:
    values, words = worded(table, name)
    values = values[~np.isnan(values)]
    if len(table.names) < 3 or (values[:100] % 1).any() or (values % 1).any():
        return False
    if _IDENTIFIER.search(name) or (_PERSON.fullmatch(name) and table.text(name).str.contains(r"\d").any()):
        distinct = table.text(name).n_unique() if len(words) else len(np.unique(values))
        return bool(distinct > min(FEW, len(values) + len(words) - 1))  # one patient may have several rows
    named = bool(_ROW_NUMBER.fullmatch(name)) or (table.headed and name == "column 1")
    # A few numbers may be absent, as the rows without a target are.
    counts_rows = (
        len(values) >= COUNTER_ROWS and np.ptp(values) < 1.1 * len(values) and not _TIME.search(name)
    )
    return bool((named or counts_rows) and not len(words) and len(np.unique(values)) == len(values) > 0)


def repeating_identifier(table: Table, names: Sequence[str]) -> str | None:
    """The first of these columns that tells which rows belong together."""
    named = (name for name in names if _IDENTIFIER.search(name) or _PERSON.fullmatch(name))
    for name in (name for name in named if is_identifier(table, name)):
        if 1 < np.bincount(group_numbers(table, name)).max() <= len(table) / 2:
            return name
    return None


def group_numbers(table: Table, name: str) -> Array:
    """From 0. A row without a value is a group of its own."""
    values, words = worded(table, name)
    if len(words) or np.nanmax(np.abs(values), initial=0) > 2**53:
        cells, places = table.distinct(name)
        keys = np.unique(list(map(key, cells)), return_inverse=True)[1]
        values = np.where(list(map(is_missing, cells)), np.nan, keys)[places]
    return np.unique(values, return_inverse=True, equal_nan=False)[1]
