"""The samples of a file that brings them whole: a matrix, series or graphs."""

import warnings

import numpy as np

from kernelreg.data.samples import Array, Samples, dense
from kernelreg.errors import InputError
from kernelreg.tables.reading.table import Table

_HOLDS = {
    "libsvm": "a matrix of numbers",
    "vectors": "a matrix of numbers",
    "series": "series",
    "graph": "graphs",
}


def whole_samples(table: Table, form: str, width: int, first: int | None) -> Samples:
    """For a kernel of this form. `width` and the `first` LIBSVM index are a model's, or 0 and None."""
    X: Samples = table.samples
    if form == table.form != "vectors":
        return X
    if form not in ("vectors", "series", "gram") or table.form == "graph":
        raise InputError(f"{table.source} holds {_HOLDS[table.form]}, but the kernel takes {form} samples.")
    if table.form == "series":
        for row in (row for row, x in enumerate(X) if x.shape != X[0].shape):
            raise InputError(
                f"{table.place(row)}: series of unequal lengths need a kernel such as global_alignment."
            )
        X = np.array([x.T.ravel() for x in X])
    if table.form == "libsvm":
        first = 1 if form == "gram" else first_index(X) if first is None else first
        X = _indexed(
            table, X[:, 1:] if form == "gram" else X, first * (form != "gram"), width or X.shape[1] - first
        )
    if width not in (0, X.shape[1]) and form != "series":
        raise InputError(f"{table.source} has {X.shape[1]} columns, but the model takes {width}.")
    return X


def _indexed(table: Table, X: Samples, first: int, width: int) -> Samples:
    """LIBSVM's rows at the training file's first index and width."""
    columns = X.indices - first
    beyond = columns >= width
    # A few indices that training never met are usual, as new words are. Mostly such means other data.
    wrong = beyond if 2 * beyond.sum() > len(beyond) else columns < 0
    known = f"the model's indices run from {first} to {first + width - 1}"
    for at in np.flatnonzero(wrong)[:1]:
        row = int(np.searchsorted(X.indptr, at, side="right")) - 1
        raise InputError(f"{table.place(row)}: has index {X.indices[at]}, but {known}.")
    if beyond.any():
        warnings.warn(f"{table.source}: higher indices are left out, as {known}.", stacklevel=2)
    starts = np.append(0, np.cumsum(~beyond))[X.indptr]
    return type(X)((X.data[~beyond], columns[~beyond], starts), shape=(len(table), width))


def first_index(matrix: Samples) -> int:
    return int(matrix.indices.min(initial=1))


def serial_numbers(table: Table) -> Array | None:
    """Of a Gram matrix in LIBSVM's form, whose rows start 0:1, 0:2 and so on, in any order. From 0."""
    X: Samples = table.samples
    if table.form != "libsvm" or not 2 < len(table) < X.shape[1]:
        return None
    serials = dense(X[:, [0]])[:, 0]
    fits = not (serials % 1).any() and serials.min() > 0 and serials.max() < X.shape[1]
    return (
        serials.astype(np.intp) - 1
        if fits and len(np.unique(serials)) == len(table) and X.shape[1] <= 2 * len(table)
        else None
    )
