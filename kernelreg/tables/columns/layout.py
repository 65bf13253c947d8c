"""What a model remembers of its training file, so that it reads any other file the same way."""

import os
import warnings
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from kernelreg.data.domains import Domain, Series, Sets, Strings, Undeclared, Vectors, is_table
from kernelreg.data.samples import Array, Samples, dense, is_sparse, objects
from kernelreg.errors import InputError
from kernelreg.tables.columns.levels import positions
from kernelreg.tables.reading.cells import tidy
from kernelreg.tables.reading.grids import as_text
from kernelreg.tables.reading.header import column_names
from kernelreg.tables.reading.readers import read_table
from kernelreg.tables.reading.table import OnlyColumn, Reading, Table, listing


@dataclass(eq=False, repr=False)
class Layout(BaseEstimator):  # type: ignore[misc]
    """The first step of a trained pipeline: it turns columns into a kernel's samples, with NaN for gaps."""

    form: str = "vectors"  # or "string", "set", "series"
    # The columns in use, each with its categories if it has any. Empty if the file held a bare matrix.
    columns: dict[str, list[str]] = field(default_factory=dict)
    header: list[str] = field(default_factory=list)  # every column of the training file
    named: bool = False  # whether those names came from the file
    target: str | None = None
    labels: list[str] = field(default_factory=list)  # as spelled, in the order of the model's classes_
    width: int = 0  # of a bare matrix
    sparse: bool = False
    first_index: int | None = None  # of LIBSVM text
    missing: list[str] = field(default_factory=list)
    dialect: str = ""  # see Table.dialect

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Samples:
        """Samples from a data file's Path, a data frame, or rows with the training file's columns."""
        if isinstance(X, os.PathLike):
            X = read_table(X, self.reading(Reading()))
        if isinstance(X, Table):
            return self.samples(X)
        if self.form != "vectors" and not hasattr(X, "columns"):
            return X
        return self.samples(_as_table(X, self))

    def reading(self, given: Reading) -> Reading:
        names = [*given.expected, *(self.header if self.named else ())]
        textual = self.form in ("string", "set")
        only = None
        if textual or len(self.columns) == 1:
            only = OnlyColumn(next(iter(self.columns), "text"), textual, self.labels)
        missing = [*given.missing, *self.missing]
        return replace(given, missing=missing, expected=names, dialect=self.dialect, only=only)

    @property
    def feature_names(self) -> list[str]:
        """The source of each column of the samples: a name repeats for each of its categories."""
        return [name for name, levels in self.columns.items() for _ in levels or [name]]

    def locate(self, table: Table, target: str | None = None) -> tuple[list[str], str | None]:
        """The table's columns for ours, and its column of true values if it has one."""
        target = target and table.choose(target)
        if table.matrix is not None:
            return [], table.names[0]
        if self.named and table.headed:
            found = {name: table.find(name) for name in self.columns}
            if absent := [repr(name) for name, there in found.items() if not there]:
                raise InputError(f"{table.source} lacks columns that the model needs: {listing(absent)}.")
            target = target or (table.find(self.target) if self.target else table.named_target)
            names = list(filter(None, found.values()))
            return names, None if target in names else target
        wanted = len(self.columns) or self.width or len(table.names) - bool(target or table.named_target)
        features = [name for name in self.header if name != self.target]
        if not target and len(table.names) == len(self.header) and self.target:
            target = table.names[self.header.index(self.target)]
        elif not target and len(table.names) == wanted + 1 != len(features):
            target = table.named_target or (table.names[-1] if table.headed else None)
        names = [name for name in table.names if name != target]
        if self.columns and len(names) == len(features):
            return [name for name, ours in zip(names, features, strict=True) if ours in self.columns], target
        if len(names) != wanted:
            hint = " If one is the target, name it with --target." * (len(names) == wanted + 1)
            raise InputError(
                f"{table.source} has {len(table.names)} columns, but the model takes {wanted}.{hint}"
            )
        return names, target

    def samples(self, table: Table, target: str | None = None) -> Samples:
        names, _ = self.locate(table, target)
        if self.form in ("string", "set"):
            if len(names) != 1:
                raise InputError(f"The model takes one column of text, which {table.source} does not have.")
            texts = map(tidy, table.column(names[0]))
            return objects(texts if self.form == "string" else (frozenset(text.split()) for text in texts))
        if table.matrix is not None:
            X = self._matrix(table)
        else:
            kinds = list(self.columns.values()) or [[] for _ in names]
            pieces = zip(names, kinds, strict=True)
            X = np.column_stack(
                [_one_hot(table.column(n), levels) if levels else table.numbers(n) for n, levels in pieces]
            )
        if self.form == "series":
            return objects(_series(table, row, values) for row, values in enumerate(dense(X)))
        if not self.sparse:
            return np.asarray(dense(X), dtype=np.float64)
        from scipy.sparse import csr_array

        return csr_array(X, dtype=np.float64)

    def _matrix(self, table: Table) -> Samples:
        X: Samples = table.matrix
        width = len(self.columns) or self.width
        if any(self.columns.values()):
            raise InputError(f"The model needs columns of categories, but {table.source} has only numbers.")
        if table.indexed:
            X = self._indexed(table, width)
        if X.shape[1] != width and self.form == "vectors":
            raise InputError(f"{table.source} has {X.shape[1]} columns, but the model takes {width}.")
        return X

    def _indexed(self, table: Table, width: int) -> Samples:
        """LIBSVM's rows at the training file's first index and width."""
        X: Samples = table.matrix
        first = self.first_index if self.first_index is not None else first_index(X)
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


def form_of(domain: Domain) -> str:
    forms = {Vectors: "vectors", Undeclared: "vectors", Strings: "string", Sets: "set", Series: "series"}
    for kind, form in forms.items():
        if isinstance(domain, kind):
            return form
    if {type(example) for example in domain.examples} == {str}:
        return "string"
    raise InputError(f"A data file cannot hold {domain} samples. Use this kernel from Python.")


def first_index(matrix: Samples) -> int:
    return int(matrix.indices.min(initial=1))


def _one_hot(cells: list[str], levels: list[str]) -> Array:
    """A missing or unseen category is all zeros."""
    return np.asarray(positions(cells, levels)[:, None] == np.arange(len(levels)))


def _series(table: Table, row: int, values: Array) -> Array:
    """Empty cells at the end of a row pad a short series."""
    present = ~np.isnan(values)
    length = int(present.sum())
    if not length or not present[:length].all():
        raise InputError(f"{table.place(row)}: the series has a gap, or no values.")
    return values[:length]


def _as_table(X: Any, layout: Layout) -> Table:
    names = list(getattr(X, "columns", ()))
    headed = any(isinstance(name, str) for name in names)
    X = X if is_sparse(X) else np.asarray(X, dtype=None if isinstance(X, np.ndarray) else object)
    if X.ndim != 2:
        raise InputError(f"Expected a 2-D table with one sample a row, not {X.ndim}-D data.")
    rows, reading = np.arange(X.shape[0]), Reading(decimal=".", missing=layout.missing)
    bare = not (headed or any(layout.columns.values())) and X.shape[1] == (
        len(layout.columns) or layout.width
    )
    if is_sparse(X) or (bare and X.dtype != object and is_table(X)):
        return Table("X", [""], np.empty((len(rows), 1)), rows, matrix=X, unit="row")
    cells = objects(map(as_text, X.ravel().tolist())).reshape(X.shape)
    names = column_names([str(name) for name in names] if headed else [""] * X.shape[1])
    return Table("X", names, cells, rows, reading, headed, unit="row")
