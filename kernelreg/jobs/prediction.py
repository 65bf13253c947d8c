"""A model's predictions and scores on the rows of a data file, wherever the model was trained."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from kernelreg.data.domains import Vectors
from kernelreg.data.frames import Records
from kernelreg.data.samples import Array, Samples, is_sparse, objects
from kernelreg.errors import InputError, RowError
from kernelreg.estimators.kernel_choice import is_pairwise
from kernelreg.jobs.scores import Confusion, Errors, Outliers
from kernelreg.tables.columns.encoding import Encoding, Notices
from kernelreg.tables.columns.layout import Layout, form_of
from kernelreg.tables.columns.targets import row_weights, true_classes
from kernelreg.tables.columns.values import ANY_UNIT, numbers
from kernelreg.tables.reading.cells import as_text, listing
from kernelreg.tables.reading.table import MOST_FAULTS, BadRows, Table


@contextmanager
def in_terms_of(table: Table, layout: Layout) -> Iterator[None]:
    """An error about a row and column of the samples names the file's line and column instead."""
    try:
        yield
    except RowError as error:
        names, column = layout.feature_names, error.column
        column = names[column] if names and isinstance(column, int) and not layout.parts else column
        raise RowError(error.row, error.fault, column, error.reason, table.place(error.row)) from None


def predicted(svm: Any, X: Samples) -> tuple[Array, Array | None]:
    """The values or each class's place in `classes_`, and with two classes the decision values."""
    if not is_classifier(svm):
        return svm.predict(X), None
    if len(svm.classes_) > 2:
        return np.searchsorted(svm.classes_, svm.predict(X)), None
    decisions = svm.decision_function(X)
    return svm._winners(decisions[:, None]), decisions


class Predictor:
    """Predicts table after table, and keeps the score of the rows that have true values."""

    def __init__(self, model: Any, target: str | None = None) -> None:
        steps = [
            step for _, step in getattr(model, "steps", [(None, model)]) if step not in (None, "passthrough")
        ]
        self.layout = steps.pop(0) if isinstance(steps[0], Layout) else _implied_layout(steps[0], steps[-1])
        *self.scalers, self.svm = steps
        self.target, self.notices = target, Notices()
        self.score: Confusion | Errors | Outliers = (
            Confusion(self.layout.labels)
            if is_classifier(self.svm)
            else Errors()
            if is_regressor(self.svm)
            else Outliers()
        )

    def take_text_from(self, column: str, table: Table) -> None:
        if self.layout.form not in ("string", "set"):
            raise InputError("--text is for a model that takes one column of text.")
        name = table.choose(column)
        target = self.layout.target if table.headed else None
        self.layout = replace(
            self.layout, columns={name: []}, header=table.names, named=table.headed, target=target
        )

    def stream(self, tables: Iterable[Table], text: str | None, **options: Any) -> Iterator[dict[str, Array]]:
        """After a bad row nothing more is predicted, but the rest of the file is searched for others."""
        faults: list[RowError] = []
        for table in tables:
            if text:
                self.take_text_from(text, table)
            try:
                X, truth = self.read(table)
            except BadRows as error:
                faults += error.faults
            if len(faults) > MOST_FAULTS:
                break
            if not faults:
                yield self._predict(table, X, truth, **options)
        if faults:
            raise BadRows(faults)

    def read(self, table: Table) -> tuple[Samples, Array | None]:
        with table.gathering():
            found = self.layout.samples(table, self.target, self.notices), self.truth(table)
        return found

    def truth(self, table: Table) -> Array | None:
        _, target = self.layout.locate(table, self.target)
        if not target or isinstance(self.score, Outliers):
            return None
        if isinstance(self.score, Confusion):
            classes = true_classes(table, target, self.layout.labels)
            # These formats need a label, so a file to predict has a placeholder or a name there.
            unknown = table.form in ("libsvm", "string") and (classes == len(self.layout.labels)).all()
            return None if unknown else classes
        if len(table.parse(target).words) == len(table):  # a placeholder
            return None
        return numbers(table, target, self.layout.units.get(str(self.layout.target), ANY_UNIT))

    def _predict(
        self,
        table: Table,
        X: Samples,
        truth: Array | None,
        probabilities: bool = False,
        decisions: bool = False,
        keep: Sequence[str] = (),
    ) -> dict[str, Array]:
        """Named columns: any that are kept, the prediction, then any that were asked for."""
        if probabilities and not hasattr(self.svm, "predict_proba"):
            raise InputError("This model has no probabilities: train a classifier with --probability.")
        if decisions and is_regressor(self.svm):
            raise InputError("A regression model has no decision values beside its predictions.")
        labels, kept = (
            self.layout.labels,
            {name: objects(table.text(name, raw=True)) for name in map(table.choose, keep)},
        )
        with in_terms_of(table, self.layout), warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "X does not have valid feature names"
            )  # the layout matched them
            for scaler in self.scalers:
                try:
                    X = scaler.transform(X)
                except (ValueError, TypeError) as error:
                    raise InputError(
                        f"{table.source} does not suit {type(scaler).__name__}: {error}"
                    ) from None
            values, margins = predicted(self.svm, X)
            columns = {"prediction": objects(labels)[values] if is_classifier(self.svm) else values}
            if probabilities:
                columns |= zip(
                    (f"probability {label}" for label in labels), self.svm.predict_proba(X).T, strict=True
                )
            if decisions:
                columns |= self._decisions(X)
        weights = (
            row_weights(table, self.layout.weight and table.find(self.layout.weight))
            if truth is not None
            else None
        )
        self.tally(truth, values, weights, margins)
        return {
            name + (" (kept)" if name in columns else ""): cells for name, cells in kept.items()
        } | columns

    def tally(self, truth: Array | None, values: Array, weights: Array | None, margins: Array | None) -> None:
        if truth is not None or isinstance(self.score, Outliers):
            known = values if truth is None else truth
            self.score.add(known, values, np.ones(len(values)) if weights is None else weights, margins)

    def warn(self, source: str) -> None:
        """Of all that was odd in the rows so far."""
        for oddity in dict.fromkeys(oddity for oddity, _ in +self.notices):
            counts = Counter({name: rows for (kind, name), rows in (+self.notices).items() if kind == oddity})
            columns = [
                f"{rows} {'row' if rows == 1 else 'rows'} in {name!r}" for name, rows in counts.most_common()
            ]
            warnings.warn(f"{source}: predicted in spite of {oddity}: {listing(columns)}.", stacklevel=2)

    def _decisions(self, X: Samples) -> dict[str, Array]:
        values, names = self.svm.decision_function(X), self.layout.labels
        if values.ndim == 1:
            return {"decision": values}
        if self.svm.decision_function_shape == "ovo":
            names = [f"{first} against {second}" for first, second in combinations(names, 2)]
        return {f"decision {name}": column for name, column in zip(names, values.T, strict=True)}


def _implied_layout(first: Any, svm: Any) -> Layout:
    """The layout of a model that was fitted in Python."""
    width, vectors = getattr(first, "n_features_in_", 0), svm.support_vectors_
    names = list(getattr(first, "feature_names_in_", ()))
    layout = Layout(header=names, named=bool(names), width=width, sparse=is_sparse(vectors))
    classes = getattr(svm, "classes_", np.empty(0))
    layout.labels = list(
        map(as_text, (classes.astype(str).astype(float) if classes.dtype.kind == "f" else classes).tolist())
    )
    if hasattr(svm, "first_index_"):
        layout.open_ended, layout.first_index = True, svm.first_index_
    if is_pairwise(svm.kernel):
        return replace(layout, form="gram")
    if first is not svm and not type(first).__name__.endswith("Scaler"):
        form = "frame" if names else "vectors" if width else "string"
        return replace(layout, form=form, columns={name: [] for name in names}, sparse=False)
    domain = svm.kernel_.domain
    if not isinstance(vectors, Records) and form_of(domain) != "categories":
        return replace(
            layout, form=form_of(Vectors() if width else domain), columns={name: [] for name in names}
        )
    width = width or len(vectors[0])
    layout.header = names = names or [f"column {position + 1}" for position in range(width)]
    if not isinstance(vectors, Records):
        return replace(layout, **asdict(_implied_encoding("categories", names, vectors)))
    for use in domain.uses:
        own = [column if isinstance(column, str) else names[column] for column in use.columns]
        layout.parts[use.key] = asdict(_implied_encoding(form_of(use.domain), own, vectors.parts[use.key]))
        layout.columns |= {name: [] for name in own}
    return replace(layout, form="table")


def _implied_encoding(form: str, names: list[str], vectors: Samples) -> Encoding:
    """A file's text is matched to the categories that the support vectors hold, whatever their type."""
    seen = zip(*vectors, strict=True) if form == "categories" else [()] * len(names)
    return Encoding(form, {name: list(set(own) - {None}) for name, own in zip(names, seen, strict=True)})
