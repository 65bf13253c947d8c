"""From a data file to a kernel's samples."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from kernelreg.data.atomic import PathLike
from kernelreg.data.domains import Domain
from kernelreg.data.samples import Array, Samples, is_sparse
from kernelreg.errors import InputError
from kernelreg.kernels.kernel import Kernel
from kernelreg.tables.columns.encoding import Encoding
from kernelreg.tables.columns.layout import Layout, form_of
from kernelreg.tables.columns.matrices import first_index, serial_numbers, whole_samples
from kernelreg.tables.columns.roles import Role, assign_roles
from kernelreg.tables.columns.scaling import WAYS, Scaler, scaling_ways
from kernelreg.tables.columns.targets import (
    CLASSIFICATION,
    ONE_CLASS,
    REGRESSION,
    choose_target,
    choose_task,
    gap_hint,
    read_target,
    row_weights,
)
from kernelreg.tables.columns.values import usual_unit
from kernelreg.tables.reading.cells import listing
from kernelreg.tables.reading.readers import read_table
from kernelreg.tables.reading.settings import Reading, Roles
from kernelreg.tables.reading.table import Table

# For a file that holds samples of one kind.
DEFAULT_KERNELS = {
    "string": "normalized(spectrum)",
    "series": "global_alignment",
    "graph": "normalized(weisfeiler_lehman)",
}


@dataclass(frozen=True)
class TrainingFile:
    """A training file's rows and target, which are the same for every kernel."""

    table: Table
    roles: Roles
    task: str
    layout: Layout
    y: Any  # an array, or None for one-class
    weights: Array | None
    kept: Array  # which of the file's rows these are
    unlabelled: Array  # the lines that were left out for want of a target

    @classmethod
    def read(cls, path: PathLike, roles: Roles, reading: Reading, task: str | None = None) -> Self:
        table = read_table(path, replace(reading, expected=[roles.target] if roles.target else []))
        table = table.without_blank_rows()
        with table.gathering(raising=False):  # bad rows wait for those that the columns will show
            found = cls._of(table, roles, task)
        return found

    @classmethod
    def _of(cls, table: Table, roles: Roles, task: str | None) -> Self:
        target = choose_target(table, roles, task)
        task = task or choose_task(table, str(target))
        labels, y, kept = read_target(table, str(target), task)
        unlabelled = table.lines[~kept]
        if len(unlabelled) and not table.faults:
            hint = gap_hint(table, str(target), ~kept) * (task == CLASSIFICATION)
            count, where = len(unlabelled), listing(unlabelled.tolist(), 5)
            rows, lines = ("1 row", table.unit) if count == 1 else (f"{count} rows", f"{table.unit}s")
            warnings.warn(f"Left out {rows} with no {target!r}, at {lines} {where}.{hint}", stacklevel=2)
        weight = roles.weight and table.choose(roles.weight)
        layout = Layout(
            target=target,
            labels=labels,
            weight=weight,
            missing=list(table.reading.missing),
            dialect=table.dialect,
        )
        if task == REGRESSION:
            layout.units[str(target)] = usual_unit(table, str(target))
        table = table if kept.all() else table.rows(kept)
        return cls(table, roles, task, layout, y, row_weights(table, weight), kept, unlabelled)

    @property
    def default_kernel(self) -> str:
        return DEFAULT_KERNELS.get(self.table.form, "rbf")

    def dataset(self, kernel: Kernel, scale: str | None = None) -> "Dataset":
        given, layout = (
            kernel,
            replace(self.layout, form=form_of(kernel.domain), units=dict(self.layout.units)),
        )
        layout = replace(layout, columns={}, ranges={}, dates={}, date_orders={}, gaps=[])
        if scale not in (None, "none") and layout.form not in ("vectors", "table"):
            raise InputError(f"--scale {scale} is for rows of numbers, not for {layout.form} samples.")
        with self.table.gathering():
            if self.table.samples is None:
                kernel, roles, ways = self._by_columns(kernel, layout, scale)
            else:
                roles, ways = self._whole(kernel, layout, scale)
            if layout.form == "gram":
                self._find_gram_columns(layout)
            X = layout.samples(self.table)
        return Dataset(self, layout, given, kernel, Scaler(ways) if ways else None, X, self.y, roles)

    def _by_columns(
        self, kernel: Kernel, layout: Layout, scale: str | None
    ) -> tuple[Kernel, dict[str, Role], list[str]]:
        table, given, domain = self.table, self.roles, kernel.domain
        layout.header, layout.named = table.names, table.headed
        names = [name for name in table.names if name != layout.target]
        reasons = {"it groups the folds": given.group, "it weighs the rows": given.weight}
        aside = {table.choose(name): Role("left out", reason) for reason, name in reasons.items() if name}
        roles = dict.fromkeys(names, Role("left out", "the kernel does not read it")) | aside
        may_widen, ways = not any(getattr(node.domain, "dim", None) for node in kernel.nodes), list[str]()

        def learn(encoding: Encoding, columns: list[str], chosen: bool) -> dict[str, Role]:
            found = assign_roles(table, columns, given, encoding.form, chosen)
            for name in (name for name, role in found.items() if role.kind == "date" and not may_widen):
                found[name] = Role("left out", "a date, for which the kernel's width has no room")
            encoding.learn(table, found, may_widen)
            return found

        def named(columns: Any) -> list[str]:
            if any(not isinstance(column, str) and column >= len(names) for column in columns):
                raise InputError(f"The kernel asks for a column beyond the {len(names)} of {table.source}.")
            found = [_exactly(table, c) if isinstance(c, str) else names[c] for c in columns]
            if layout.target in found:
                raise InputError(f"The kernel reads {layout.target!r}, which is the target.")
            return list(dict.fromkeys(found))

        if layout.form == "table":
            for use in domain.uses:
                if use.domain.uses:
                    raise InputError(
                        "For a file of mixed columns, write on(...) around each kernel only once."
                    )
                found = learn(part := Encoding(form_of(use.domain)), named(use.columns), True)
                ways += _scaling(use.domain, part, found, scale) if part.form == "vectors" else []
                layout.parts = layout.parts | {use.key: asdict(part)}
                layout.columns |= {name: [] for name in part.columns}
                roles |= found
            return kernel, roles, ways
        read = [column for use in domain.uses for column in use.columns]
        by_name = bool(read) and all(isinstance(column, str) for column in read)
        found = learn(
            layout, named(read) if by_name else [name for name in names if name not in aside], by_name
        )
        if layout.form == "vectors":
            kernel = kernel.with_column_names(layout.feature_names)
            ways = _scaling(kernel.domain, layout, found, scale)
        return kernel, roles | found, ways

    def _whole(self, kernel: Kernel, layout: Layout, scale: str | None) -> tuple[dict[str, Role], list[str]]:
        table = self.table
        if self.roles != Roles(self.roles.target):
            raise InputError(f"{table.source} holds whole samples, with no text or columns to choose.")
        if layout.form != "gram" and serial_numbers(table) is not None:
            raise InputError(
                f"{table.source} is a Gram matrix, whose rows start 0:SERIAL. Give --kernel precomputed."
            )
        X = whole_samples(table, layout.form, 0, None)
        if X.ndim == 1:
            return {"each sample": Role(table.form)}, []
        if is_sparse(X) and not X.nnz:
            raise InputError(f"{table.source} has no values to learn from.")
        layout.first_index = first_index(table.samples) if table.form == "libsvm" else None
        layout.width = X.shape[1]
        layout.sparse = layout.form == "vectors" and is_sparse(X) and 2 * X.nnz < len(table) * layout.width
        if layout.form != "vectors":
            return {f"all {layout.width}": Role("number")}, []
        ways = scaling_ways(kernel.domain, layout.width, scale, layout.sparse)
        done = " or ".join(WAYS[way] for way in dict.fromkeys(ways))
        done += " but for the shift" if layout.sparse and scale in ("standard", "minmax") else ""
        return {
            f"all {layout.width}": Role("number", done + ("; kept sparse" if layout.sparse else ""))
        }, ways

    def _find_gram_columns(self, layout: Layout) -> None:
        if (columns := serial_numbers(self.table)) is None:
            columns, width = np.flatnonzero(self.kept), len(layout.columns) or layout.width
            if width != len(self.kept):
                raise InputError(
                    f"{self.table.source} is {len(self.kept)}x{width}, but a precomputed matrix is square."
                )
        if not np.array_equal(columns, np.arange(len(layout.columns) or layout.width)):
            layout.gram_columns = columns.tolist()


@dataclass(frozen=True)
class Dataset:
    """`X` still has its gaps and its own units: `scaler` is fitted with the model, on the same rows."""

    source: TrainingFile
    layout: Layout
    given: Kernel
    kernel: Kernel  # with the columns that it names found
    scaler: Scaler | None
    X: Samples
    y: Any
    columns: dict[str, Role]

    @property
    def table(self) -> Table:
        return self.source.table

    @property
    def task(self) -> str:
        return self.source.task

    def scaled(self) -> Samples:
        """The samples as a kernel gets them from a fit on all rows."""
        return replace(self.scaler).fit(self.X).transform(self.X) if self.scaler else self.X


def read_samples(path: PathLike, kernel: Kernel, target: str | None = None) -> tuple[Kernel, Samples]:
    """The kernel with its columns found, and the file's samples as training would give them to it."""
    data = TrainingFile.read(path, Roles(target), Reading(), ONE_CLASS).dataset(kernel, None)
    return data.kernel, data.scaled()


def _exactly(table: Table, name: str) -> str:
    """A kernel's spec is stored, so it must spell a column as the file does."""
    if (found := table.choose(name)) != name:
        raise InputError(f"{table.source} has no column {name!r}. Did you mean {found!r}?")
    return name


def _scaling(domain: Domain, encoding: Encoding, roles: dict[str, Role], scale: str | None) -> list[str]:
    """How each feature is scaled. The roles get to say so."""
    features = encoding.features
    ways = scaling_ways(domain, len(features), scale, False)
    ways += ways[-1:] * (len(features) - len(ways))
    ways = ["category" if flag else way for (_, _, flag), way in zip(features, ways, strict=True)]
    for (name, label, _), way in zip(features, ways, strict=True):
        if name == label:
            filled = "missing, filled with the median" + (" and marked" if name in encoding.gaps else "")
            roles[name] = Role(
                "number", "; ".join(filter(None, (WAYS[way], roles[name].detail.replace("missing", filled))))
            )
    return ways
