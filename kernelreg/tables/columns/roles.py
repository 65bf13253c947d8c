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
from kernelreg.tables.reading.cells import key
from kernelreg.tables.reading.table import Table, listing

# A column never becomes more features than this: its rarer values share "none of these".
MOST_CATEGORIES = 100
# So few distinct values make categories or classes, whatever the number of rows.
FEW = 12
# Below this many rows, a column that counts 1, 2, 3, … is as likely a dose as a row number.
COUNTER_ROWS = 20
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid))$|[a-z]I[dD]$")
_ROW_NUMBER = re.compile(r"(?i)(no|nr|#|idx|index|key|row([\W_]?(index|number))?|unnamed: 0)\.?")


@dataclass(frozen=True)
class Roles:
    """What the user says about columns, by name or position. The rest is found from their values."""

    target: str | None = None
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: str | None = None


@dataclass(frozen=True)
class Role:
    kind: str  # "number", "category", "text" or "left out"
    detail: str = ""
    levels: list[str] = field(default_factory=list)


def assign_roles(table: Table, target: str | None, given: Roles, form: str) -> dict[str, Role]:
    """The role of each column but the target, for a kernel that takes samples of this form."""
    asked = {"left out": given.ignore, "number": given.numeric, "category": given.categorical}
    forced = {table.choose(name): kind for kind, names in asked.items() for name in names}
    names = [name for name in table.names if name != target]
    if form in ("string", "set"):
        chosen = _text_column(table, [name for name in names if name not in forced], given.text)
        if not "".join(table.column(chosen)).strip():
            raise InputError(f"{table.source}: the column of text, {chosen!r}, is empty.")
        unused = Role("left out", "the kernel takes one column of text")
        return {
            name: Role("text", "split into words" * (form == "set")) if name == chosen else unused
            for name in names
        }
    if given.text:
        raise InputError("--text needs a kernel on strings or sets, such as --kernel spectrum.")
    roles = {name: _role(table, name, forced.get(name)) for name in names}
    if form == "series":
        unused = Role("left out", "a series is made of numbers")
        roles = {name: unused if role.kind == "category" else role for name, role in roles.items()}
    if all(role.kind == "left out" for role in roles.values()):
        reasons = listing([f"{name!r} ({role.detail})" for name, role in roles.items()], 4)
        hint = f" Left out: {reasons}. Text needs a kernel such as spectrum." if roles else ""
        raise InputError(f"{table.source} has no column to learn from.{hint}")
    return roles


def _text_column(table: Table, names: list[str], wanted: str | None) -> str:
    if wanted:
        return table.choose(wanted)
    if not names:
        raise InputError(f"{table.source} has no column of text, which this kernel needs.")
    wordy = [name for name in names if len(table.parse(name)[1])]
    return max(wordy or names, key=lambda name: sum(map(len, set(table.column(name)))))


def _role(table: Table, name: str, forced: str | None) -> Role:
    if forced == "left out":
        return Role("left out", "as asked")
    if forced == "category" or (not forced and holds_words(table, name)):
        return _category(table, name, bool(forced))
    values = table.numbers(name, ", or name the column in --categorical or --ignore")
    gaps = int(np.isnan(values).sum())
    if gaps == len(values):
        return Role("left out", "empty")
    if not forced and _is_identifier(table, name, values):
        return Role("left out", "an identifier")
    return Role("number", f"{gaps} missing" * bool(gaps))


def holds_words(table: Table, name: str) -> bool:
    """Whether a column's words are its values, as opposed to strays among numbers."""
    values, rows = table.parse(name)
    if not len(rows) or table.is_ambiguous(name, rows[0]):
        return False
    numbers, cells = values[~np.isnan(values)], table.column(name)
    words, distinct = Counter(cells[row].strip() for row in rows), len(np.unique(numbers))
    mostly = len(rows) >= len(numbers) and distinct <= max(FEW, len(words))  # but not ND, ND, 0.3, ND, 1.7
    codes = len(words) > FEW and 10 * len(rows) > len(numbers)  # tickets: 17463, PC 17599
    grades = len(words) + distinct <= FEW and min(words.values()) > 2  # 1, 2, 3+
    return mostly or codes or grades


def _category(table: Table, name: str, forced: bool) -> Role:
    counts = count_levels(table, name)
    common = sorted(counts, key=lambda level: (-counts[level], key(level)))[:MOST_CATEGORIES]
    distinct, filled, rows = len(counts), counts.total(), len(table)
    repeats = 2 * distinct <= filled or distinct <= min(FEW, filled - 1)
    if not counts or (not forced and distinct == 1 and filled == rows):
        return Role("left out", "one value throughout")
    if not forced and not (repeats and 2 * sum(counts[level] for level in common) >= filled):
        return Role("left out", f"an identifier or free text, with {distinct} different values")
    if not forced:
        _point_out_words(table, name)
    levels = sorted(common, key=key)
    detail = f"the {len(levels)} commonest of {distinct}" if distinct > len(levels) else listing(levels, 5)
    return Role("category", detail + f"; {rows - filled} missing" * (filled < rows), levels)


def _point_out_words(table: Table, name: str) -> None:
    values, words = table.parse(name)
    if np.isfinite(values).sum() >= len(words):
        warnings.warn(
            f"{table.place(words[0], name)}: {table.column(name)[words[0]].strip()[:60]!r} makes these "
            "numbers categories. If it means that there is no value, pass it to --missing.",
            stacklevel=2,
        )


def _is_identifier(table: Table, name: str, values: Array) -> bool:
    values = values[~np.isnan(values)]
    if len(table.names) < 3 or (values % 1 != 0).any():
        return False
    distinct = len(np.unique(values))
    if _IDENTIFIER.search(name):  # one patient may have several rows
        return distinct > min(FEW, len(values) - 1)
    leads = name == table.names[0] and len(table.names) > 3 and len(values) >= COUNTER_ROWS
    counts_rows = leads and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    named = bool(_ROW_NUMBER.fullmatch(name)) or (table.headed and name == "column 1")
    return counts_rows or (named and distinct == len(values))
