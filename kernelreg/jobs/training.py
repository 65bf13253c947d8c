"""From a data set and the user's options to a trained pipeline and its scores."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from kernelreg.data.samples import Array, Samples
from kernelreg.errors import InputError, among, suggestion
from kernelreg.estimators.classifiers import SVC, NuSVC
from kernelreg.estimators.one_class import OneClassSVM
from kernelreg.estimators.part_weights import summands
from kernelreg.estimators.regressors import SVR, NuSVR
from kernelreg.jobs.dataset import Dataset
from kernelreg.jobs.folds import SEED, Folds, folds_of
from kernelreg.jobs.prediction import Predictor, in_terms_of, predicted
from kernelreg.jobs.strongest import strongest_features
from kernelreg.kernels.precomputed import Precomputed
from kernelreg.parallel.progress import report
from kernelreg.tables.columns.levels import positions
from kernelreg.tables.columns.targets import CLASSIFICATION, ONE_CLASS, REGRESSION
from kernelreg.tables.reading.cells import is_missing, listing, number
from kernelreg.tables.reading.readers import read_table
from kernelreg.tables.reading.settings import Reading
from kernelreg.tables.reading.table import Table

# For each task: the estimator, and the one that `nu` picks.
ESTIMATORS: dict[str, tuple[Any, Any]] = {
    CLASSIFICATION: (SVC, NuSVC),
    REGRESSION: (SVR, NuSVR),
    ONE_CLASS: (OneClassSVM, OneClassSVM),
}


@dataclass
class Trainer:
    """`params` are the estimator's, as the user gave them. With `scaled`, so is a regression's target."""

    data: Dataset
    params: dict[str, Any] = field(default_factory=dict)
    scaled: bool = True

    def unit_of(self, y: Array) -> float:
        """Multiplying C, ε and tol by the target's spread gives the fit of a standardised target."""
        return float(f"{np.std(y):.2g}") or 1.0 if self.data.task == REGRESSION and self.scaled else 1.0

    @cached_property
    def unit(self) -> float:
        return self.unit_of(self.data.y)

    def rescaling(self, y: Any) -> dict[str, float]:
        """The factors that bring a model's parameters to the unit of these targets, as a fold needs."""
        names = ["C", "tol", *(["epsilon"] if self.params.keys().isdisjoint({"epsilon", "nu"}) else [])]
        return dict.fromkeys(names, self.unit_of(y) / self.unit) if self.data.task == REGRESSION else {}

    def given_cost(self, C: float) -> float | str:
        """An estimator's C as the user would give it. JSON has no infinity."""
        return float(f"{C / self.unit:.12g}") if np.isfinite(C) else "inf"

    def kernel_has(self, parameter: str) -> bool:
        return any(f"__{own}".endswith(f"__{parameter}") for own in self.data.kernel.params)

    def pipeline(self) -> Pipeline:
        """The steps that learn from rows, unfitted."""
        svm = ESTIMATORS[self.data.task]["nu" in self.params](
            kernel="precomputed" if type(self.data.kernel) is Precomputed else self.data.kernel
        )
        defaults = svm.get_params(deep=False)
        for name in self.params.keys() - defaults.keys():
            option = "-C" if name == "C" else "--" + name.replace("_", "-")
            with_nu = " with --nu" if "nu" in self.params and name in ("C", "epsilon") else ""
            raise InputError(f"{option} does not apply to {self.data.task}{with_nu}.")
        svm.set_params(**self.params)
        if self.data.task == CLASSIFICATION:
            svm.set_params(class_weight=self._class_weight(svm.class_weight or ()), random_state=SEED)
        if self.data.task == REGRESSION:
            vars(svm).update(
                {
                    name: getattr(svm, name) * self.unit
                    for name in self.rescaling(self.data.y)
                    if getattr(svm, name) > 0
                }
            )
        scaling = [("scale", clone(self.data.scaler))] if self.data.scaler else []
        return Pipeline([*scaling, ("svm", svm)])

    def _class_weight(self, given: Sequence[str]) -> Any:
        if not given or list(given) == ["balanced"]:
            return given[0] if given else None
        labels = self.data.layout.labels
        values = np.unique(self.data.y).tolist()
        weights = {}
        for label, equals, weight in (item.rpartition("=") for item in given):
            if not equals or number(weight) is None:
                raise InputError(
                    f"--class-weight takes balanced or LABEL=WEIGHT, not {label + equals + weight!r}."
                )
            if (at := positions([label], labels)[0]) < 0:
                raise InputError(f"--class-weight: there is no class {label!r}.{suggestion(label, labels)}")
            weights[values[at]] = number(weight)
        return weights

    def fit(self) -> Pipeline:
        check_kernel_options([self])
        with in_terms_of(self.data.table, self.data.layout):
            return self.completed(
                self.pipeline().fit(self.data.X, self.data.y, svm__sample_weight=self.data.source.weights)
            )

    def completed(self, fitted: Pipeline) -> Pipeline:
        """With the step in front that reads files and data frames."""
        return Pipeline([("columns", self.data.layout), *fitted.steps])

    def folds(self, number: int) -> Folds:
        if self.data.task == CLASSIFICATION:
            sizes = np.unique(self.data.y, return_counts=True)[1]
            if (
                sizes.min() == 1
                and number <= sizes.max()
                and (len(sizes) == 2 or "class_weight" in self.params)
            ):
                lone = self.data.layout.labels[sizes.argmin()]
                raise InputError(f"Cross-validation needs a second row of the class {lone!r}.")
        return folds_of(self.data.source, number)

    def read_test(self, path: str | None, reading: Reading) -> Table | None:
        """The test file, checked against the training file before any time goes into training."""
        if path is None:
            return None
        layout = self.data.layout
        table = read_table(path, replace(layout.reading(reading), testing=True))
        layout.samples(table)
        _, target = layout.locate(table)
        if self.data.task != ONE_CLASS and not (
            target and not all(map(is_missing, table.distinct(target)[0]))
        ):
            raise InputError(f"{table.source} has no values of {layout.target!r} to test against.")
        if self.is_training_data(table) and table.form == "vectors":
            raise InputError(
                f"{table.source} has no X_test, and its X is the training data. Use --cv instead."
            )
        return table

    def is_training_data(self, test: Table) -> bool:
        own = self.data.table
        test = test.without_blank_rows()
        test = test.rows(self.data.source.kept) if len(test) == len(self.data.source.kept) else test
        if len(test) != len(own) or not test.cells.equals(own.cells) or test.form != own.form:
            return False
        A, B = test.samples, own.samples
        if A is None or B is None or A.ndim == 1:
            return A is B or test.source == own.source
        return bool(A.shape == B.shape and not (A != B).sum())

    def _scores(self, model: Pipeline, folds: Folds | None, test: Table | None) -> dict[str, Any]:
        data, everything = self.data, np.arange(len(self.data.table))
        with in_terms_of(data.table, data.layout):
            scorers = {"training": Predictor(model)}
            self._tally(scorers["training"], model[1:], data.X, everything)
            if folds:
                scorers["cross_validation"] = self._cross_validated(model, folds)
        if test:
            scorers["test"] = Predictor(model)
            list(scorers["test"].stream([test], None))
            scorers["test"].warn(test.source)
            if scorers["test"].score.result() is None:
                raise InputError(f"{test.source} has none of the classes {listing(data.layout.labels)}.")
            if self.is_training_data(test):
                warnings.warn(
                    f"{test.source} holds the training rows, so it gives no held-out score.", stacklevel=2
                )
                del scorers["test"]
        return {kind: scorer.score.result() for kind, scorer in scorers.items()}

    def _tally(self, scorer: Predictor, model: Pipeline, X: Samples, rows: Array) -> None:
        svm, truth, weights = model[-1], self.data.y, self.data.source.weights
        with among(rows):
            values, margins = predicted(svm, model[0].transform(X) if len(model) > 1 else X)
        if self.data.task == CLASSIFICATION:  # a fold's model may lack a class
            classes = scorer.svm.classes_
            values, truth = (
                np.searchsorted(classes, svm.classes_)[values],
                np.searchsorted(classes, truth[rows]),
            )
            margins = margins if len(classes) == 2 else None
        elif truth is not None:
            truth = truth[rows]
        scorer.tally(truth, values, None if weights is None else weights[rows], margins)

    def _cross_validated(self, model: Pipeline, folds: Folds) -> Predictor:
        """Each held-out row is predicted by a model, a scaling and a unit that never saw it."""
        X, y, weights, scorer = self.data.X, self.data.y, self.data.source.weights, Predictor(model)
        for done, (inside, held_out) in enumerate(folds.splits):
            report("cross-validating", done, len(folds.splits))
            own, known = clone(model[1:]), None if y is None else y[inside]
            vars(own[-1]).update(
                {name: getattr(own[-1], name) * by for name, by in self.rescaling(known).items()}
            )
            columns = X[:, inside] if self.data.layout.form == "gram" else X
            with among(inside):
                own.fit(
                    columns[inside], known, svm__sample_weight=None if weights is None else weights[inside]
                )
            self._tally(scorer, own, columns[held_out], held_out)
        return scorer

    def summary(
        self, model: Pipeline, folds: Folds | None = None, test: Table | None = None
    ) -> dict[str, Any]:
        """What was done with the file, and what came of it, in JSON's types."""
        data, svm = self.data, model[-1]
        params = {name: getattr(svm, name) for name in ("C", "nu", "epsilon") if hasattr(svm, name)}
        if "C" in params:
            params["C"] = self.given_cost(svm.C)
        return {
            "data": data.table.source,
            "rows": len(data.table),
            "unlabelled_lines": data.source.unlabelled.tolist(),
            "task": data.task,
            "target": data.layout.target,
            "classes": data.layout.labels,
            "columns": [
                {"name": n, "role": role.kind, "detail": role.detail} for n, role in data.columns.items()
            ],
            "kernel": repr(svm.kernel_) if svm.kernel_ else svm.kernel,
            "verdict": str(svm.report_.verdict),
            "proved": svm.report_.proved,
            "probes": svm.report_.probes,
            "tested_rows": svm.report_.tested_rows,
            "estimator": type(svm).__name__,
            "parameters": params,
            "target_unit": self.unit,
            "support_vectors": len(svm.support_),
            "optimality_gap": svm.duality_gap_,
            "part_weights": self._part_weights(svm),
            "strongest_features": strongest_features(model),
            "weighted_by": data.layout.weight,
            "class_weighted": "class_weight" in self.params,
            "folds": folds and folds.description,
            "scores": self._scores(model, folds, test),
        }

    def _part_weights(self, svm: Any) -> list[dict[str, Any]]:
        weights = getattr(svm, "part_weights_", np.empty(0)).tolist()
        parts = summands(self.data.given) if weights else []
        return [{"part": repr(part), "weight": weight} for part, weight in zip(parts, weights, strict=True)]


def check_kernel_options(trainers: Sequence[Trainer]) -> None:
    """The estimators, as scikit-learn's do, would let rbf ignore a degree."""
    for name in ("gamma", "degree", "coef0"):
        if name in trainers[0].params and not any(trainer.kernel_has(name) for trainer in trainers):
            kernels = " or ".join(repr(trainer.data.kernel) for trainer in trainers)
            raise InputError(f"--{name} does not apply to {kernels}. Choose a --kernel that has it.")
