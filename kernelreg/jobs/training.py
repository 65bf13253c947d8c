"""From a data set and the user's options to a trained pipeline and its scores."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline

from kernelreg.data.samples import Array
from kernelreg.errors import InputError, among, suggestion
from kernelreg.estimators.classifiers import SVC, NuSVC
from kernelreg.estimators.one_class import OneClassSVM
from kernelreg.estimators.regressors import SVR, NuSVR
from kernelreg.jobs.dataset import Dataset
from kernelreg.jobs.prediction import Predictor, in_terms_of
from kernelreg.parallel.progress import report
from kernelreg.tables.columns.levels import positions
from kernelreg.tables.columns.targets import CLASSIFICATION, ONE_CLASS, REGRESSION
from kernelreg.tables.reading.cells import is_missing, number
from kernelreg.tables.reading.readers import read_table
from kernelreg.tables.reading.table import Reading, Table

# For each task: the estimator, and the one that `nu` picks.
ESTIMATORS: dict[str, tuple[Any, Any]] = {
    CLASSIFICATION: (SVC, NuSVC),
    REGRESSION: (SVR, NuSVR),
    ONE_CLASS: (OneClassSVM, OneClassSVM),
}
# Files are often sorted, so folds are shuffled: always in the same way, as are those behind probabilities.
SEED = 0
Folds = list[tuple[Array, Array]]


@dataclass
class Trainer:
    """`params` are the estimator's, as the user gave them. With `scaled`, so is a regression's target."""

    data: Dataset
    params: dict[str, Any] = field(default_factory=dict)
    scaled: bool = True

    @property
    def unit(self) -> float:
        """Multiplying C, ε and tol by the target's spread gives the fit of a standardised target."""
        if self.data.task != REGRESSION or not self.scaled:
            return 1.0
        return float(f"{np.std(self.data.y):.2g}") or 1.0

    def given_cost(self, C: float) -> float | str:
        """An estimator's C as the user would give it. JSON has no infinity."""
        return float(f"{C / self.unit:.12g}") if np.isfinite(C) else "inf"

    def kernel_has(self, parameter: str) -> bool:
        return any(f"__{own}".endswith(f"__{parameter}") for own in self.data.kernel.params)

    def pipeline(self) -> Pipeline:
        """The steps that learn from rows, unfitted."""
        svm = ESTIMATORS[self.data.task]["nu" in self.params](kernel=self.data.kernel)
        defaults = svm.get_params(deep=False)
        for name in self.params.keys() - defaults.keys():
            option = "-C" if name == "C" else "--" + name.replace("_", "-")
            with_nu = " with --nu" * ("nu" in self.params and name in ("C", "epsilon"))
            raise InputError(f"{option} does not apply to {self.data.task}{with_nu}.")
        svm.set_params(**self.params)
        if self.data.task == CLASSIFICATION:
            svm.set_params(class_weight=self._class_weight(svm.class_weight or ()), random_state=SEED)
        if self.data.task == REGRESSION:
            relative = {"C", "tol"} | ({"epsilon"} & defaults.keys() - self.params.keys())
            svm.set_params(
                **{name: getattr(svm, name) * self.unit for name in relative if getattr(svm, name) > 0}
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
            return self.completed(self.pipeline().fit(self.data.X, self.data.y))

    def completed(self, fitted: Pipeline) -> Pipeline:
        """With the step in front that reads files and data frames."""
        return Pipeline([("columns", self.data.layout), *fitted.steps])

    def folds(self, number: int) -> Folds:
        rows, y = len(self.data.table), self.data.y
        classified = self.data.task == CLASSIFICATION
        sizes = np.unique(y, return_counts=True)[1] if classified else np.array([rows])
        if number > sizes.max():
            kind = " of one class" * classified
            raise InputError(f"{number} folds need {number} rows{kind}, not {sizes.max()}.")
        if classified and sizes.min() == 1 and (len(sizes) == 2 or "class_weight" in self.params):
            lone = self.data.layout.labels[sizes.argmin()]
            raise InputError(f"Cross-validation needs a second row of the class {lone!r}.")
        splitter = (StratifiedKFold if classified else KFold)(number, shuffle=True, random_state=SEED)
        with warnings.catch_warnings():  # a rare class is absent from some folds, and no harm comes of it
            warnings.filterwarnings("ignore", "The least populated class")
            return list(splitter.split(np.arange(rows), y))

    def read_test(self, path: str | None, reading: Reading) -> Table | None:
        """The test file, checked against the training file before any time goes into training."""
        if path is None:
            return None
        layout = self.data.layout
        table = read_table(path, layout.reading(reading), testing=True)
        layout.samples(table)
        _, target = layout.locate(table)
        if self.data.task != ONE_CLASS and not (target and not all(map(is_missing, table.column(target)))):
            raise InputError(f"{table.source} has no values of {layout.target!r} to test against.")
        return table

    def _scores(self, model: Pipeline, folds: Folds | None, test: Table | None) -> dict[str, Any]:
        with in_terms_of(self.data.table, self.data.layout):
            predictions = {"training": model[1:].predict(self.data.X)}
            if folds:
                predictions["cross_validation"] = self._cross_validated(folds)
        predictors = {kind: Predictor(model) for kind in predictions}
        for kind, predictor in predictors.items():
            predictor.tally(self.data.table, predictor.spelled(predictions[kind]))
        if test:
            predictors["test"] = Predictor(model)
            predictors["test"].predict(test)
        return {kind: predictor.score.result() for kind, predictor in predictors.items()}

    def _cross_validated(self, folds: Folds) -> Array:
        """Every row is predicted by a model, and a scaling, that never saw it."""
        X, y, predicted = self.data.X, self.data.y, []
        for done, (inside, held_out) in enumerate(folds):
            report("cross-validating", done, len(folds))
            known = None if y is None else y[inside]
            # A regression's unit, too, comes from the rows inside the fold.
            trainer = (
                replace(self, data=replace(self.data, y=known)) if self.data.task == REGRESSION else self
            )
            with among(inside):
                model = trainer.pipeline().fit(X[inside], known)
            with among(held_out):
                predicted.append(model.predict(X[held_out]))
        return np.concatenate(predicted)[np.argsort(np.concatenate([held_out for _, held_out in folds]))]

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
            "unlabelled_lines": data.unlabelled.tolist(),
            "task": data.task,
            "target": data.layout.target,
            "classes": data.layout.labels,
            "columns": [
                {"name": n, "role": role.kind, "detail": role.detail} for n, role in data.columns.items()
            ],
            "kernel": repr(svm.kernel_),
            "verdict": str(svm.report_.verdict),
            "proved": svm.report_.proved,
            "probes": svm.report_.probes,
            "tested_rows": svm.report_.tested_rows,
            "estimator": type(svm).__name__,
            "parameters": params,
            "target_unit": self.unit,
            "support_vectors": len(svm.support_),
            "optimality_gap": svm.duality_gap_,
            "scores": self._scores(model, folds, test),
        }


def check_kernel_options(trainers: Sequence[Trainer]) -> None:
    """The estimators, as scikit-learn's do, would let rbf ignore a degree."""
    for name in ("gamma", "degree", "coef0"):
        if name in trainers[0].params and not any(trainer.kernel_has(name) for trainer in trainers):
            kernels = " or ".join(repr(trainer.data.kernel) for trainer in trainers)
            raise InputError(f"--{name} does not apply to {kernels}. Choose a --kernel that has it.")
