"""A model's predictions and scores on the rows of a data file, wherever the model was trained."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from kernelreg.data.domains import Vectors
from kernelreg.data.samples import Array, Samples, is_sparse, objects
from kernelreg.errors import InputError, RowError
from kernelreg.jobs.scores import Confusion, Errors, Outliers
from kernelreg.tables.columns.layout import Layout, form_of
from kernelreg.tables.columns.targets import true_labels
from kernelreg.tables.reading.grids import as_text
from kernelreg.tables.reading.table import Table


@contextmanager
def in_terms_of(table: Table, layout: Layout) -> Iterator[None]:
    """An error about a row and column of the samples names the file's line and column instead."""
    try:
        yield
    except RowError as error:
        names, column = layout.feature_names, error.column
        column = names[column] if names and isinstance(column, int) else column
        raise RowError(error.row, error.fault, column, error.reason, table.place(error.row)) from None


class Predictor:
    """Predicts table after table, and keeps the score of the rows that have true values."""

    def __init__(self, model: Any, target: str | None = None) -> None:
        steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
        self.layout = steps.pop(0) if isinstance(steps[0], Layout) else _implied_layout(steps[0], steps[-1])
        *self.scalers, self.svm = steps
        self.target = target
        self.score: Confusion | Errors | Outliers = (
            Confusion(self.layout.labels)
            if is_classifier(self.svm)
            else Errors()
            if is_regressor(self.svm)
            else Outliers()
        )

    def predict(self, table: Table, probabilities: bool = False, decisions: bool = False) -> dict[str, Array]:
        """Named columns: the prediction, then any that were asked for."""
        if probabilities and not hasattr(self.svm, "predict_proba"):
            raise InputError("This model has no probabilities: train a classifier with --probability.")
        if decisions and is_regressor(self.svm):
            raise InputError("A regression model has no decision values beside its predictions.")
        X, labels = self.layout.samples(table, self.target), self.layout.labels
        with in_terms_of(table, self.layout), warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "X does not have valid feature names"
            )  # the layout matched them
            for scaler in self.scalers:
                X = scaler.transform(X)
            columns = {"prediction": self.spelled(self.svm.predict(X))}
            if probabilities:
                columns |= zip(
                    (f"probability {label}" for label in labels), self.svm.predict_proba(X).T, strict=True
                )
            if decisions:
                columns |= self._decisions(X)
        self.tally(table, columns["prediction"])
        return columns

    def spelled(self, predicted: Array) -> Array:
        if not is_classifier(self.svm):
            return predicted
        return objects(self.layout.labels)[np.searchsorted(self.svm.classes_, predicted)]

    def tally(self, table: Table, predicted: Array) -> None:
        _, target = self.layout.locate(table, self.target)
        if isinstance(self.score, Outliers):
            self.score.add(predicted, predicted)
        elif target and isinstance(self.score, Confusion):
            self.score.add(true_labels(table, target, self.layout.labels), predicted)
        elif target:
            self.score.add(table.numbers(target), predicted)

    def _decisions(self, X: Samples) -> dict[str, Array]:
        values, names = self.svm.decision_function(X), self.layout.labels
        if values.ndim == 1:
            return {"decision": values}
        if self.svm.decision_function_shape == "ovo":
            names = [f"{first} against {second}" for first, second in combinations(names, 2)]
        return {f"decision {name}": column for name, column in zip(names, values.T, strict=True)}


def _implied_layout(first: Any, svm: Any) -> Layout:
    """The layout of a model that was fitted in Python."""
    width = getattr(first, "n_features_in_", 0)
    layout = Layout(form_of(Vectors() if width else svm.kernel_.domain), width=width)
    names = list(getattr(first, "feature_names_in_", ()))
    labels = list(map(as_text, getattr(svm, "classes_", np.empty(0)).tolist()))
    columns: dict[str, list[str]] = {name: [] for name in names}
    sparse = is_sparse(svm.support_vectors_)
    return replace(layout, columns=columns, header=names, named=bool(names), labels=labels, sparse=sparse)
