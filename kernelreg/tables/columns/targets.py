"""The target column: which it is, which task it sets, and its values."""

import warnings

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.errors import InputError
from kernelreg.tables.columns.levels import count_levels, positions
from kernelreg.tables.columns.roles import holds_words
from kernelreg.tables.columns.values import FEW, numbers
from kernelreg.tables.reading.cells import NO_NUMBER, is_missing, number
from kernelreg.tables.reading.settings import Roles
from kernelreg.tables.reading.table import Table

CLASSIFICATION, REGRESSION, ONE_CLASS = "classification", "regression", "one-class"
# Evenly filled whole numbers, such as letters coded 1 to 26, are classes up to this many.
MOST_CODES = 100
# One model is fitted for each pair of classes: 500 classes make 124,750.
MOST_CLASSES = 500


def choose_target(table: Table, roles: Roles, task: str | None) -> str | None:
    """The column asked for, else one that is named as a target, else the last that could be one."""
    if roles.target:
        return table.choose(roles.target)
    taken = {
        table.choose(name)
        for name in (*roles.ignore, roles.text, roles.group, roles.time, roles.weight)
        if name
    }
    named = None if table.named_target in taken else table.named_target
    if named or task == ONE_CLASS:
        return named
    if table.names[0] not in taken and _leads_a_series(table):
        return table.names[0]
    filled = (name for name in reversed(table.names) if (table.text(name).str.strip_chars() != "").any())
    free = (name for name in filled if name not in taken)
    last, other = next(free, table.names[-1]), next(free, None)
    if other and not next(free, None) and holds_words(table, last):
        return (
            other if _repeats(table, other) and not _repeats(table, last) else last
        )  # a label, then its text
    return last


def _repeats(table: Table, name: str) -> bool:
    return bool(2 * table.text(name).n_unique() <= len(table))


def _leads_a_series(table: Table) -> bool:
    """As in the UCR archive: no header, a class, and then many measurements."""
    if table.headed or len(table.names) <= FEW or not _repeats(table, table.names[0]):
        return False
    first, *others = (np.nan_to_num(table.parse(name).values) for name in table.names)
    return (
        not (first % 1).any()
        and all((values % 1).any() for values in others)
        and not _repeats(table, table.names[-1 if others[-1].all() else 1])
    )


def choose_task(table: Table, target: str) -> str:
    if target in table.categorical or holds_words(table, target):
        return CLASSIFICATION
    values = numbers(table, target, option=", or give --task classification")
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    few = len(distinct) <= max(3, min(FEW, counts.sum() // 2))
    even = 0 < len(distinct) <= MOST_CODES and counts.min() >= max(5, counts.max() / 2)
    whole = not (distinct % 1).any()
    return CLASSIFICATION if len(distinct) <= 2 or (whole and (few or even)) else REGRESSION


def read_target(table: Table, target: str, task: str) -> tuple[list[str], Array | None, Array]:
    """The spelled labels, the target of each row that has one, and which rows those are."""
    if task == CLASSIFICATION:
        labels, values = _classes(table, target)
        codes = _places(table, target, labels)
        if len(lone := np.flatnonzero(np.bincount(codes + 1)[1:] == 1)) and len(table) > 5 * len(labels):
            place = f"{table.place(int(np.argmax(codes == lone[0])))}, column {target!r}"
            warnings.warn(f"{place}: no other row is of the class {labels[lone[0]]!r}.", stacklevel=2)
        return labels, values[codes[codes >= 0]], codes >= 0
    if task == REGRESSION:
        values = numbers(table, target)
        known = ~np.isnan(values)
        if not known.any():
            raise InputError(f"{table.source}: the target {target!r} has no values.")
        return [], values[known], known
    return [], None, np.ones(len(table), bool)


def _classes(table: Table, target: str) -> tuple[list[str], Array]:
    """The labels as the file spells them, and their values in the model: whole numbers or else text."""
    many = table.text(target).n_unique()
    labels = list(count_levels(table, target, classes=True)) if many < 20 * MOST_CLASSES else [""] * many
    if sum(number(label) is not None and not _is_gap(label) for label in labels) > 1:
        labels = [label for label in labels if not _is_gap(label) or label in table.reading.not_missing]
    if len(labels) < 2:
        found = f"only one class, {labels[0]!r}" if labels else "no values"
        hint = gap_hint(table, target, _places(table, target, labels) < 0)
        raise InputError(
            f"{table.source}: the target {target!r} has {found}. Classification needs two.{hint}"
        )
    if len(labels) > MOST_CLASSES or FEW < len(labels) > len(table) / 2:
        raise InputError(
            f"{table.source}: the target {target!r} has {len(labels)} different values in {len(table)} rows, "
            "too many to be classes. Name another with --target, or give --task regression."
        )
    read = np.array([number(label) if len(label) < 16 else None for label in labels], dtype=np.float64)
    whole = np.isfinite(read).all() and not (read % 1).any() and np.abs(read).max() < 2**53
    values = read.astype(np.int64) if whole and len(set(read)) == len(labels) else np.array(labels)
    order = np.argsort(values)
    return [labels[at] for at in order], values[order]


def _is_gap(label: str) -> bool:
    """Among classes that are numbers, "-" and "none" are not classes."""
    return label.casefold() in NO_NUMBER


def gap_hint(table: Table, target: str, rows: Array) -> str:
    """A remark if these rows, which count as unlabelled, hold a word that could be a class."""
    word = next(filter(None, table.text(target).filter(rows).str.strip_chars()), None)
    return f" {word!r} counts as missing: if it is a class, pass it to --not-missing." if word else ""


def _places(table: Table, target: str, labels: list[str]) -> Array:
    cells, rows = table.distinct(target)
    return np.asarray(positions(cells, labels)[rows])


def true_classes(table: Table, target: str, labels: list[str]) -> Array:
    """Each row's place in `labels`: −1 if it has none, and one past the end for any other label."""
    cells, rows = table.distinct(target)
    others = [-1 if is_missing(cell) or _is_gap(cell.strip()) else len(labels) for cell in cells]
    return np.asarray(np.where((found := positions(cells, labels)) < 0, others, found)[rows])


def row_weights(table: Table, name: str | None) -> Array | None:
    if not name:
        return None
    with table.gathering():
        weights = numbers(table, name)
        table.refuse(np.flatnonzero(~(weights >= 0)), name, "is no weight, which is a number from 0 up")
    return weights
