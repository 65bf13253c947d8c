"""What a model remembers of its training file, so that it reads any other file the same way."""

import os
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from kernelreg.data import domains
from kernelreg.data.domains import Domain, is_table
from kernelreg.data.frames import Unchecked, is_frame
from kernelreg.data.samples import Array, Samples, dense, is_sparse, objects
from kernelreg.errors import InputError
from kernelreg.tables.columns import encoding, matrices
from kernelreg.tables.columns.encoding import Encoding, Notices
from kernelreg.tables.reading.cells import listing
from kernelreg.tables.reading.readers import read_table
from kernelreg.tables.reading.settings import OnlyColumn, Reading
from kernelreg.tables.reading.table import Table, frame_of
from kernelreg.tables.reading.typed import frame_table

FORMS: dict[type, str] = {
    domains.GramRows: "gram",
    domains.RowNumbers: "gram",
    domains.Vectors: "vectors",
    domains.Undeclared: "vectors",
    domains.Strings: "string",
    domains.Sets: "set",
    domains.Series: "series",
    domains.Graphs: "graph",
    domains.Categories: "categories",
    domains.Mixed: "table",
}


@dataclass(eq=False, repr=False)
class Layout(Encoding, BaseEstimator):  # type: ignore[misc]
    """The first step of a trained pipeline: it turns columns into a kernel's samples, with NaN for gaps."""

    header: list[str] = field(default_factory=list)  # every column of the training file
    named: bool = False  # whether those names came from the file
    target: str | None = None
    labels: list[str] = field(default_factory=list)  # as spelled, in the order of the model's classes_
    weight: str | None = None  # the column that weighed the rows
    width: int = 0  # of a bare matrix
    sparse: bool = False
    first_index: int | None = None  # of LIBSVM text
    open_ended: bool = False  # whether LIBSVM text may have any higher indices
    gram_columns: list[int] = field(default_factory=list)  # each training row's, if not its own number
    missing: list[str] = field(default_factory=list)
    dialect: str = ""  # see Table.dialect
    parts: dict[str, dict[str, Any]] = field(
        default_factory=dict
    )  # an Encoding for each use of a mixed table

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Samples:
        """Samples from a data file's Path, a data frame, or rows with the training file's columns."""
        if isinstance(X, os.PathLike):
            X = read_table(X, self.reading(Reading()))
        if isinstance(X, Table):
            return self.samples(X)
        if self.form in ("string", "set", "series", "graph") and not is_frame(X):
            return X
        return self.samples(self._as_table(X))

    def _as_table(self, X: Any) -> Table:
        if is_sparse(X) or (isinstance(X, np.ndarray) and X.dtype != object and is_table(X)):
            plain = not any(self.columns.values()) and not self.parts
            if is_sparse(X) or (plain and X.shape[1] == (len(self.columns) or self.width)):
                return Table(
                    "X",
                    [""],
                    frame_of([[""] * X.shape[0]]),
                    np.arange(X.shape[0]),
                    samples=X,
                    form="vectors",
                    unit="row",
                )
        return frame_table(X, Reading(missing=self.missing, decimal="."))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        first = self.first_index or 0
        return objects(self.feature_labels or (f"x{first + at}" for at in range(self.width)))

    def reading(self, given: Reading) -> Reading:
        names = [*given.expected, *(self.header if self.named else ())]
        textual = self.form in ("string", "set")
        only = None
        if textual or len(self.columns) == 1:
            only = OnlyColumn(next(iter(self.columns), "text"), textual, self.labels)
        missing = [*given.missing, *self.missing]
        return replace(given, missing=missing, expected=names, dialect=self.dialect, only=only)

    def locate(self, table: Table, target: str | None = None) -> tuple[list[str], str | None]:
        """The table's columns for ours, and its column of true values if it has one."""
        target = target and table.choose(target)
        if table.samples is not None:
            return [], table.names[0]
        if table.form == "string" and self.form in ("string", "set"):
            return ["sequence"], "label"
        if self.named and table.headed:
            found = {name: table.find(name) for name in self.columns}
            if absent := [repr(name) for name, there in found.items() if not there]:
                hint = " Name the column of text with --text." if self.form in ("string", "set") else ""
                raise InputError(
                    f"{table.source} lacks columns that the model needs: {listing(absent)}.{hint}"
                )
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
            theirs = dict(zip(features, names, strict=True))
            return [theirs[name] for name in self.columns], target
        if len(names) != wanted:
            hint = " If one is the target, name it with --target." if len(names) == wanted + 1 else ""
            raise InputError(
                f"{table.source} has {len(table.names)} columns, but the model takes {wanted}.{hint}"
            )
        return names, target

    def samples(self, table: Table, target: str | None = None, notices: Notices | None = None) -> Samples:
        """`notices` counts the cells that training gave no reason to expect."""
        with table.gathering():
            X = self._samples(table, self.locate(table, target)[0], Counter() if notices is None else notices)
        return X

    def _samples(self, table: Table, names: list[str], notices: Notices) -> Samples:
        if table.samples is not None:
            width = 0 if self.open_ended and table.form == "libsvm" else len(self.columns) or self.width
            X = matrices.whole_samples(table, self.form, width, self.first_index)
            if self.open_ended:  # a sparse matrix may end early, even as kernel values
                return X
            if self.parts or any(self.columns.values()):
                raise InputError(f"The model needs columns of words, but {table.source} has only numbers.")
            if self.gaps:
                X = np.hstack(
                    [dense(X), np.isnan(dense(X)[:, [[*self.columns].index(n) for n in self.gaps]])]
                )
        elif self.parts:
            theirs = dict(zip(self.columns, names, strict=True))
            parts = {key: Encoding(**part) for key, part in self.parts.items()}
            return Unchecked(
                {
                    key: part.encoded(table, [theirs[n] for n in part.columns], notices)
                    for key, part in parts.items()
                }
            )
        else:
            X = self.encoded(table, names, notices)
        if self.form == "series" and X.ndim == 2:
            return encoding.as_series(table, dense(X))
        if self.form not in ("vectors", "gram"):
            return X
        if not self.sparse:
            return np.asarray(
                dense(X)[:, self.gram_columns] if self.gram_columns else dense(X), dtype=np.float64
            )
        from scipy.sparse import csr_array

        return csr_array(X, dtype=np.float64)


def form_of(domain: Domain) -> str:
    for kind, form in FORMS.items():
        if isinstance(domain, kind):
            return form
    if {type(example) for example in domain.examples} <= {str}:
        return "string"
    raise InputError(f"A data file cannot hold {domain} samples. Use this kernel from Python.")
