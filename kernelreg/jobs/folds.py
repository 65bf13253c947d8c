"""Folds of a training file that do not leak."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from kernelreg.data.samples import Array
from kernelreg.errors import InputError
from kernelreg.jobs.dataset import TrainingFile
from kernelreg.tables.columns.roles import group_numbers, is_dated, repeating_identifier
from kernelreg.tables.columns.targets import CLASSIFICATION
from kernelreg.tables.columns.values import days, numbers

# Files are often sorted, so folds are shuffled: always in the same way, as are those behind probabilities.
SEED = 0


class Folds(NamedTuple):
    splits: list[tuple[Array, Array]]  # the rows that are trained on, and those held out
    description: str


def folds_of(source: TrainingFile, number: int) -> Folds:
    table, given, classified = source.table, source.roles, source.task == CLASSIFICATION
    classes = np.unique(source.y, return_inverse=True)[1] if classified else np.zeros(len(table), int)
    if given.group and given.time:
        raise InputError("Folds go by --group or by --time, not by both.")
    others = [name for name in table.names if name != source.layout.target]
    if given.time:
        folds = _by_time(source, table.choose(given.time), number)
    elif group := table.choose(given.group) if given.group else repeating_identifier(table, others):
        folds = _by_group(group_numbers(table, group), classes, group, number)
    else:
        return _weighty(_shuffled(source, classes, number), source.weights)
    if classified and any(np.ptp(classes[inside]) == 0 for inside, _ in folds.splits):
        raise InputError(f"With {folds.description}, one fold would be trained on a single class.")
    return _weighty(folds, source.weights)


def _weighty(folds: Folds, weights: Array | None) -> Folds:
    for at, split in enumerate(folds.splits, 1):
        if weights is not None and not all(weights[rows].any() for rows in split):
            raise InputError(f"With {folds.description}, fold {at} has only weights of zero on one side.")
    return folds


def _shuffled(source: TrainingFile, classes: Array, number: int) -> Folds:
    sizes, classified = np.bincount(classes), source.task == CLASSIFICATION
    if number > sizes.max():
        raise InputError(
            f"{number} folds need {number} rows{' of one class' * classified}, not {sizes.max()}."
        )
    splitter = (StratifiedKFold if classified else KFold)(number, shuffle=True, random_state=SEED)
    with warnings.catch_warnings():  # a rare class is absent from some folds, and no harm comes of it
        warnings.filterwarnings("ignore", "The least populated class")
        splits = list(splitter.split(classes, classes))
    return Folds(
        splits, f"{number} shuffled folds" + (" that keep the classes' shares" if classified else "")
    )


def _by_group(groups: Array, classes: Array, name: str, number: int) -> Folds:
    sizes = np.bincount(groups)
    if len(sizes) < number:
        raise InputError(f"{number} folds need {number} different values of {name!r}, not {len(sizes)}.")
    # Groups are lined up by their rarest class and their size, and dealt out to and fro.
    rarity = np.full(len(sizes), np.inf)
    np.minimum.at(rarity, groups, np.bincount(classes)[classes] + classes / (classes.max() + 1))
    places = np.argsort(np.lexsort((np.random.default_rng(SEED).random(len(sizes)), -sizes, rarity)))
    fold = np.where(places // number % 2, number - 1 - places % number, places % number)[groups]
    splits = [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in range(number)]
    return Folds(
        splits, f"{number} folds grouped by {name!r}, which keep each of its {len(sizes)} values together"
    )


def _by_time(source: TrainingFile, name: str, number: int) -> Folds:
    table = source.table
    with table.gathering():
        times = days(table, name)[0] if is_dated(table, name) else numbers(table, name)
        table.refuse(np.flatnonzero(np.isnan(times)), name, "is no time, which --time needs in every row")
    moments, ranks, sizes = np.unique(times, return_inverse=True, return_counts=True)
    if len(moments) <= number:
        raise InputError(
            f"{number} folds in time need {number + 1} different values of {name!r}, not {len(moments)}."
        )
    # Rows of one moment stay on one side, and each stretch has a moment of its own.
    steps = np.arange(1, number + 1)
    cuts = np.searchsorted(np.cumsum(sizes), steps * len(times) / (number + 1)) + 1
    cuts = np.minimum(np.maximum.accumulate(cuts - steps), len(moments) - number - 1) + steps
    stretch = np.searchsorted(cuts, ranks, side="right")
    splits = [(np.flatnonzero(stretch < each), np.flatnonzero(stretch == each)) for each in steps]
    return Folds(
        splits, f"{number} folds in time by {name!r}, each scored on later rows than it is trained on"
    )
