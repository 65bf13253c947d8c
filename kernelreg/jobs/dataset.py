"""From a data file and a kernel to what a fit needs."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

from kernelreg.data.atomic import PathLike
from kernelreg.data.domains import Vectors
from kernelreg.data.samples import Array, Samples, is_sparse
from kernelreg.errors import InputError
from kernelreg.kernels.kernel import Kernel
from kernelreg.tables.columns.layout import Layout, first_index, form_of
from kernelreg.tables.columns.roles import Role, Roles, assign_roles
from kernelreg.tables.columns.scaling import WAYS, Scaler, scaling_ways
from kernelreg.tables.columns.targets import (
    CLASSIFICATION,
    ONE_CLASS,
    choose_target,
    choose_task,
    gap_hint,
    read_target,
)
from kernelreg.tables.reading.readers import read_table
from kernelreg.tables.reading.table import Reading, Table, listing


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
    unlabelled: Array

    def scaled(self) -> Samples:
        """The samples as a kernel gets them from a fit on all rows."""
        return replace(self.scaler).fit(self.X).transform(self.X) if self.scaler else self.X


@dataclass(frozen=True)
class TrainingFile:
    """A training file's rows and target, which are the same for every kernel."""

    table: Table
    roles: Roles
    task: str
    layout: Layout
    y: Any  # an array, or None for one-class
    unlabelled: Array  # the lines that were left out for want of a target

    @classmethod
    def read(cls, path: PathLike, roles: Roles, reading: Reading, task: str | None = None) -> Self:
        table = read_table(path, replace(reading, expected=[roles.target] if roles.target else []))
        table = table.without_blank_rows()
        target = choose_target(table, roles, task)
        task = task or choose_task(table, str(target))
        labels, y, known = read_target(table, str(target), task)
        unlabelled = table.lines[~known]
        if len(unlabelled):
            hint = gap_hint(table, str(target), ~known) * (task == CLASSIFICATION)
            count, where = len(unlabelled), listing(unlabelled.tolist(), 5)
            rows, lines = ("1 row", table.unit) if count == 1 else (f"{count} rows", f"{table.unit}s")
            warnings.warn(f"Left out {rows} with no {target!r}, at {lines} {where}.{hint}", stacklevel=2)
        layout = Layout(target=target, labels=labels, missing=list(reading.missing), dialect=table.dialect)
        return cls(table if known.all() else table.rows(known), roles, task, layout, y, unlabelled)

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
    data = TrainingFile.read(path, Roles(target), Reading(), ONE_CLASS).dataset(kernel, scale)
    return data.kernel, data.scaled()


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
        ways = ["category" if layout.columns[name] else way for name, way in zip(names, ways, strict=True)]
        done = {name: WAYS[way] for name, way in zip(names, ways, strict=True)}
    elif layout.sparse and scale in ("standard", "minmax"):
        done = {name: f"{text} but for the shift" for name, text in done.items()}
    for name, role in roles.items():
        if role.kind == "number":
            detail = role.detail.replace("missing", "missing, filled with the median")
            roles[name] = replace(role, detail="; ".join(filter(None, (done[name], detail))))
    return Scaler(ways), roles
