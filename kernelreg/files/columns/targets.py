"""The target column: which task it sets, and its values."""

import numpy as np

from kernelreg.core.data.samples import Array, objects
from kernelreg.core.errors import InputError
from kernelreg.files.columns.roles import FEW, holds_words, spellings
from kernelreg.files.reading.cells import NO_NUMBER, key, number, tidy
from kernelreg.files.reading.table import Table

CLASSIFICATION, REGRESSION, ONE_CLASS = "classification", "regression", "one-class"
# Evenly filled whole numbers, such as letters coded 1 to 26, are classes up to this many.
MOST_CODES = 100
# One model is fitted for each pair of classes: 500 classes make 124,750.
MOST_CLASSES = 500


def choose_task(table: Table, target: str) -> str:
    if holds_words(table, target):
        return CLASSIFICATION
    values = table.numbers(target, ", or give --task classification")
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    few = len(distinct) <= max(3, min(FEW, counts.sum() // 2))
    even = 0 < len(distinct) <= MOST_CODES and counts.min() >= max(5, counts.max() / 2)
    whole = not (distinct % 1).any()
    return CLASSIFICATION if len(distinct) <= 2 or (whole and (few or even)) else REGRESSION


def classes(table: Table, target: str) -> tuple[list[str], Array]:
    """The labels as the file spells them, and their values in the model: whole numbers or else text."""
    labels = list(spellings(table.column(target))[0].values())
    if sum(number(label) is not None and not _is_gap(label) for label in labels) > 1:
        labels = [label for label in labels if not _is_gap(label)]
    if len(labels) < 2:
        found = f"only one class, {labels[0]!r}" if labels else "no values"
        raise InputError(f"{table.source}: the target {target!r} has {found}. Classification needs two.")
    if len(labels) > MOST_CLASSES or FEW < len(labels) > len(table) / 2:
        raise InputError(
            f"{table.source}: the target {target!r} has {len(labels)} different values in {len(table)} rows, "
            "too many to be classes. Name another with --target, or give --task regression."
        )
    numbers = np.array([number(label) if len(label) < 16 else None for label in labels], dtype=np.float64)
    whole = np.isfinite(numbers).all() and not (numbers % 1).any() and np.abs(numbers).max() < 2**53
    values = numbers.astype(np.int64) if whole else np.array(labels)
    order = np.argsort(values)
    return [labels[at] for at in order], values[order]


def _is_gap(label: str) -> bool:
    """Among classes that are numbers, "-" and "none" are not classes."""
    return label.casefold() in NO_NUMBER


def true_labels(table: Table, target: str, labels: list[str]) -> Array:
    """Each row's label, spelled as in `labels` if it is one of them, and "" if it is missing."""
    known, cells = {key(label): label for label in labels} | {"": ""}, table.column(target)
    spelled = {
        cell: tidy(cell) if tidy(cell) in labels else known.setdefault(key(cell), tidy(cell))
        for cell in set(cells)
    }
    return objects(map(spelled.get, cells))
