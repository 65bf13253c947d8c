"""From a data file and a kernel to what a fit needs."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kernelreg.core.data.domains import Vectors
from kernelreg.core.data.samples import Array, Samples, is_sparse
from kernelreg.core.errors import InputError
from kernelreg.core.kernel import Kernel
from kernelreg.files.atomic import PathLike
from kernelreg.files.columns.layout import Layout, first_index, form_of
from kernelreg.files.columns.roles import Role, Roles, assign_roles
from kernelreg.files.columns.scaling import WAYS, Scaler, scaling_ways
from kernelreg.files.columns.targets import (
    CLASSIFICATION,
    ONE_CLASS,
    REGRESSION,
    choose_task,
    classes,
    true_labels,
)
from kernelreg.files.reading.readers import read_table
from kernelreg.files.reading.table import Reading, Table


@dataclass(frozen=True)
class Dataset:
    """`X` still has its gaps and its own units: `scaler` is fitted with the model, on the same rows."""

    table: Table
    task: str
    layout: Layout
    kernel: Kernel
    scaler: Scaler | None
    X: Samples
    y: Any  # an array, or None for one-class
    columns: dict[str, Role]
    unlabelled: Array  # the lines that were left out for want of a target

    def scaled(self) -> Samples:
        """The samples as a kernel gets them from a fit on all rows."""
        return replace(self.scaler).fit(self.X).transform(self.X) if self.scaler else self.X


@dataclass(frozen=True)
class Source:
    """A training file's rows and target, which are the same for every kernel."""

    table: Table
    roles: Roles
    task: str
    layout: Layout
    y: Any  # an array, or None for one-class
    unlabelled: Array

    @classmethod
    def read(cls, path: PathLike, roles: Roles, reading: Reading, task: str | None = None) -> Self:
        table = read_table(path, replace(reading, expected=[roles.target] if roles.target else []))
        target = _target(table, roles.target, task)
        task = task or choose_task(table, str(target))
        labels, y, known = _targets(table, str(target), task)
        layout = Layout(target=target, labels=labels, missing=list(reading.missing))
        return cls(table if known.all() else table.rows(known), roles, task, layout, y, table.lines[~known])

    def dataset(self, kernel: Kernel, scale: str | None = None) -> Dataset:
        layout, columns = _arrange(self.table, replace(self.layout, form=form_of(kernel.domain)), self.roles)
        X, scaler = layout.samples(self.table), None
        if layout.form == "vectors":
            if layout.columns:
                kernel = kernel.with_column_names(layout.feature_names)
            scaler, columns = _scaling(kernel, layout, columns, X.shape[1], scale)
        elif scale not in (None, "none"):
            raise InputError(f"--scale {scale} is for rows of numbers, not for {layout.form} samples.")
        return Dataset(self.table, self.task, layout, kernel, scaler, X, self.y, columns, self.unlabelled)


def read_samples(
    path: PathLike, kernel: Kernel, target: str | None = None, scale: str | None = None
) -> tuple[Kernel, Samples]:
    """The kernel with its columns found, and the file's samples as training would give them to it."""
    data = Source.read(path, Roles(target), Reading(), ONE_CLASS).dataset(kernel, scale)
    return data.kernel, data.scaled()


def _target(table: Table, wanted: str | None, task: str | None) -> str | None:
    if wanted:
        return table.choose(wanted)
    if table.named_target or task == ONE_CLASS:
        return table.named_target
    return next(
        (name for name in reversed(table.names) if "".join(table.column(name)).strip()), table.names[-1]
    )


def _targets(table: Table, target: str, task: str) -> tuple[list[str], Array | None, Array]:
    """The spelled labels, the target of each row that has one, and which rows those are."""
    if task == CLASSIFICATION:
        labels, values = classes(table, target)
        position = {label: at for at, label in enumerate(labels)}
        codes = np.array([position.get(label, -1) for label in true_labels(table, target, labels)])
        if len(lone := np.flatnonzero(np.bincount(codes + 1)[1:] == 1)) and len(table) > 5 * len(labels):
            place = table.place(int(np.argmax(codes == lone[0])), target)
            warnings.warn(f"{place}: no other row is of the class {labels[lone[0]]!r}.", stacklevel=2)
        return labels, values[codes[codes >= 0]], codes >= 0
    if task == REGRESSION:
        values = table.numbers(target)
        known = ~np.isnan(values)
        if not known.any():
            raise InputError(f"{table.source}: the target {target!r} has no values.")
        return [], values[known], known
    return [], None, np.ones(len(table), bool)


def _arrange(table: Table, layout: Layout, given: Roles) -> tuple[Layout, dict[str, Role]]:
    X = table.matrix
    if X is None:
        roles = assign_roles(table, layout.target, given, layout.form)
        used = {name: role.levels for name, role in roles.items() if role.kind != "left out"}
        return replace(layout, columns=used, header=table.names, named=table.headed), roles
    if layout.form in ("string", "set") or given != Roles(given.target):
        raise InputError(f"{table.source} holds a bare matrix of numbers, with no text or columns to choose.")
    if is_sparse(X) and not X.nnz:
        raise InputError(f"{table.source} has no values to learn from.")
    first = first_index(X) if table.indexed else None
    width = X.shape[1] - (first or 0)
    sparse = is_sparse(X) and 2 * X.nnz < len(table) * width
    role = Role("number", "kept sparse" * sparse)
    return replace(layout, width=width, sparse=sparse, first_index=first), {f"all {width}": role}


def _scaling(
    kernel: Kernel, layout: Layout, roles: dict[str, Role], width: int, scale: str | None
) -> tuple[Scaler, dict[str, Role]]:
    """The scaler, and the roles with what it does to each."""
    domain = kernel.domain if isinstance(kernel.domain, Vectors) else Vectors()
    ways = scaling_ways(domain, width, scale, layout.sparse)
    done = dict.fromkeys(roles, " or ".join(WAYS[way] for way in dict.fromkeys(ways)))
    if layout.columns:
        names = layout.feature_names
        ways += ways[-1:] * (width - len(ways))
        ways = ["none" if layout.columns[name] else way for name, way in zip(names, ways, strict=True)]
        done = {name: WAYS[way] for name, way in zip(names, ways, strict=True)}
    elif layout.sparse and scale in ("standard", "minmax"):
        done = {name: f"{text} but for the shift" for name, text in done.items()}
    for name, role in roles.items():
        if role.kind == "number":
            detail = role.detail.replace("missing", "missing, filled with the median")
            roles[name] = replace(role, detail="; ".join(filter(None, (done[name], detail))))
    return Scaler(ways), roles
