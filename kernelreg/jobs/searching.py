"""Tuning on a data file: one search for each kernel, since each has its own columns and scaling."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.pipeline import Pipeline

from kernelreg.errors import InputError, InvalidKernelError, KernelregError, suggestion
from kernelreg.estimators.checks import check_parameters
from kernelreg.estimators.tuning.folds import ALONG_A_PATH
from kernelreg.estimators.tuning.grids import default_grid
from kernelreg.estimators.tuning.search import Tuned, searched
from kernelreg.jobs.folds import Folds
from kernelreg.jobs.prediction import Predictor, in_terms_of
from kernelreg.jobs.training import Trainer, check_kernel_options
from kernelreg.tables.columns.targets import ONE_CLASS, REGRESSION, row_weights
from kernelreg.tables.reading.table import Table

Grid = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Comparison:
    """`trials` are ranked, and name their parameters as the user would. Refused ones score None."""

    trainer: Trainer
    model: Pipeline
    trials: list[dict[str, Any]]
    edges: list[str]


def search(trainers: Mapping[str, Trainer], grid: Grid, folds: Folds, scoring: str) -> Comparison:
    """The best setting over all kernels, refitted. `trainers` has one for each kernel's spec."""
    _check(list(trainers.values()), grid, scoring)
    trials: list[dict[str, Any]] = []
    outcomes, refusal = [], None
    for spec, trainer in trainers.items():
        try:
            tuned = _tune(trainer, grid, folds, scoring)
        except InvalidKernelError as error:
            refusal = refusal or error
            trials.append(
                {"params": {"kernel": spec}, "score": None, "std": None, "verdict": str(error.report.verdict)}
            )
        else:
            trials += _trials(spec, trainer, tuned.cv_results_)
            outcomes.append((trainer, tuned))
    if refusal and not outcomes:
        raise refusal
    trainer, tuned = max(outcomes, key=lambda outcome: outcome[1].best_score_)
    trials.sort(key=lambda trial: np.inf if trial["score"] is None else -trial["score"])
    return Comparison(
        trainer, trainer.completed(tuned.best_estimator_), trials, list(map(_short, tuned.edges_))
    )


def usual_scoring(trainer: Trainer) -> str:
    """Class weights say that the small classes matter as much, so the score must say so too."""
    if trainer.data.task == REGRESSION:
        return "r2"
    return "balanced_accuracy" if "class_weight" in trainer.params else "accuracy"


def baseline_of(trainer: Trainer, scoring: str) -> float | None:
    """The score of always answering the commonest class, or the mean."""
    data, rows = trainer.data, np.zeros((len(trainer.data.y), 1))
    dummy = DummyRegressor() if data.task == REGRESSION else DummyClassifier()
    return _scored(scoring, dummy.fit(rows, data.y, data.source.weights), rows, data.y, data.source.weights)


def score_on(test: Table, model: Pipeline, scoring: str) -> float | None:
    """By the score that the search chose by. A label that training never saw is a class of its own."""
    predictor = Predictor(model)
    X, truth = predictor.read(test)
    assert truth is not None
    weights = row_weights(test, model[0].weight and test.find(model[0].weight))
    known = np.flatnonzero(~np.isnan(truth) if truth.dtype.kind == "f" else truth >= 0)
    if (classes := getattr(model[-1], "classes_", None)) is not None:
        truth = np.append(classes, "(other)" if classes.dtype.kind == "U" else classes.max() + 1)[truth]
    return _scored(scoring, model[1:], X[known], truth[known], None if weights is None else weights[known])


def _scored(scoring: str, model: Any, X: Any, y: Any, weights: Any) -> float | None:
    with suppress(ValueError, AttributeError), warnings.catch_warnings(action="ignore"):
        score = get_scorer(scoring)(model, X, y, **{} if weights is None else {"sample_weight": weights})
        return float(score) if np.isfinite(score) else None
    return None


def _check(trainers: list[Trainer], grid: Grid, scoring: str) -> None:
    if trainers[0].data.task == ONE_CLASS:
        raise InputError("tune needs a target to score against, so it cannot do one-class.")
    if scoring not in get_scorer_names():
        raise InputError(f"Unknown score {scoring!r}.{suggestion(scoring, get_scorer_names())}")
    check_kernel_options(trainers)
    for name in grid:
        for value in grid[name] if name in ALONG_A_PATH else ():
            check_parameters({name: value})
        if name in trainers[0].params or any(name in each.data.kernel.given for each in trainers):
            raise InputError(f"{name} is given twice: as one value, and in --grid.")
        if not any(_full_name(name, trainer) for trainer in trainers):
            known = dict.fromkeys(
                [*ALONG_A_PATH, *(name for each in trainers for name in each.data.kernel.params)]
            )
            raise InputError(f"--grid: there is no parameter {name!r}. There are: {', '.join(known)}.")


def _full_name(name: str, trainer: Trainer) -> str | None:
    if name in ALONG_A_PATH:
        return name
    return f"kernel__{name}" if trainer.kernel_has(name) else None


def _short(name: str) -> str:
    return name.removeprefix("svm__").removeprefix("kernel__")


def _tune(trainer: Trainer, grid: Grid, folds: Folds, scoring: str) -> Tuned:
    data, chosen = trainer.data, {name: grid[name][0] for name in ALONG_A_PATH if name in grid}
    pipeline = replace(trainer, params=trainer.params | chosen).pipeline()
    with in_terms_of(data.table, data.layout):
        samples = data.scaled() if data.layout.form == "gram" else data.kernel.domain.check(data.scaled())
    ranges = {full: list(values) for name, values in grid.items() if (full := _full_name(name, trainer))}
    if not grid:
        relative = data.task == REGRESSION and trainer.scaled
        ranges = default_grid(pipeline[-1], samples, data.y / (np.std(data.y) or 1) if relative else data.y)
        fixed = {*trainer.params, *(["epsilon"] if relative else [])}
        ranges = {name: values for name, values in ranges.items() if name not in fixed}
    if "C" in ranges:
        ranges["C"] = [cost * trainer.unit for cost in ranges["C"]]
    # With nothing left to vary, an empty grid would bring the default one back.
    ranges = ranges or {"tol": [pipeline[-1].tol]}
    # An ε in the user's grid is in the target's own units.
    rescaling = replace(trainer, params=trainer.params | chosen).rescaling
    try:
        with in_terms_of(data.table, data.layout):
            named, weights = {f"svm__{name}": values for name, values in ranges.items()}, data.source.weights
            return searched(pipeline, data.X, data.y, named, folds.splits, scoring, None, weights, rescaling)
    except (ValueError, AttributeError) as error:
        if isinstance(error, KernelregError):
            raise
        hint = " Add --probability." if "predict_proba" in str(error) else ""
        raise InputError(f"--scoring {scoring} does not suit this model: {error}{hint}") from None


def _trials(spec: str, trainer: Trainer, results: Mapping[str, Any]) -> list[dict[str, Any]]:
    trials = []
    columns = (results[name] for name in ("params", "mean_test_score", "std_test_score", "verdict", "error"))
    for setting, score, spread, verdict, error in zip(*columns, strict=True):
        params: dict[str, Any] = {"kernel": spec}
        params |= {_short(name): value for name, value in setting.items() if name != "svm__tol"}
        if "C" in params:
            params["C"] = trainer.given_cost(params["C"])
        scores = (
            {"score": None, "std": None} if np.isnan(score) else {"score": float(score), "std": float(spread)}
        )
        trials.append(
            {"params": params, **scores, "verdict": f"failed: {error}" if verdict == "failed" else verdict}
        )
    return trials
