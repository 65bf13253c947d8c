"""Cross-validated search that shares between its fits what does not change."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils import indexable

from kernelreg.errors import InputError, InvalidKernelError
from kernelreg.estimators.base import BaseSVM
from kernelreg.estimators.checks import check_parameters, sample_weights
from kernelreg.estimators.kernel_choice import as_kernel
from kernelreg.estimators.tuning import grids
from kernelreg.estimators.tuning.folds import ALONG_A_PATH, Cell, CostPath, Rescaling
from kernelreg.estimators.tuning.pipelines import prefix_of, steps_of, svm_of
from kernelreg.estimators.tuning.shared_gram import shared_gram
from kernelreg.parallel.cluster import across_cluster, on_cluster
from kernelreg.parallel.progress import current_watcher, only
from kernelreg.parallel.threads import limited, spread
from kernelreg.validation.gate import Admitted

MOST_CANDIDATES = 100_000
Grid = Mapping[str, Sequence[Any]]


@dataclass(frozen=True, repr=False)
class Tuned:
    """The outcome of `tune`, under `GridSearchCV`'s names."""

    best_estimator_: Any
    best_params_: dict[str, Any]
    best_score_: float
    best_index_: int
    cv_results_: dict[str, Any]
    edges_: list[str]  # the parameters whose best value lies on an edge of the grid

    def predict(self, X: Any) -> Any:
        return self.best_estimator_.predict(X)

    def __repr__(self) -> str:
        edges = f", on the grid's edge in {', '.join(self.edges_)}" if self.edges_ else ""
        return f"<best score {self.best_score_:.4g} at {self.best_params_}{edges}>"


def tune(
    estimator: Any,
    X: Any,
    y: Any,
    grid: Grid | Sequence[Grid] | None = None,
    cv: Any = 5,
    scoring: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
) -> Tuned:
    """Score each setting of the grid by cross-validation, and refit the best on all the data.

    `estimator` is one of our classifiers or regressors, or a Pipeline that ends in one. Without a grid,
    or with one that lists only kernels, ranges are chosen from the kernels' declarations and the data.
    `sample_weight` weighs the rows in each fit of the SVM, and in each score.
    """
    return searched(estimator, X, y, grid, cv, scoring, groups, sample_weight)


def searched(
    estimator: Any,
    X: Any,
    y: Any,
    grid: Any,
    cv: Any,
    scoring: Any,
    groups: Any,
    sample_weight: Any,
    rescaling: Rescaling | None = None,
) -> Tuned:
    svm = svm_of(estimator)
    if not isinstance(svm, BaseSVM) or not (is_classifier(svm) or is_regressor(svm)):
        raise InputError(f"tune takes SVC, NuSVC, SVR or NuSVR from kernelreg, not {type(svm).__name__}.")
    if isinstance(scoring, list | tuple | set | dict):
        raise InputError("tune ranks by one score: give one name or one scorer.")
    X, y, groups = indexable(X, y, groups)
    weights = None if sample_weight is None else sample_weights(sample_weight, len(y))
    given = [grid or {}] if grid is None or isinstance(grid, Mapping) else list(grid)
    subgrids = [filled for each in given for filled in _filled(estimator, each, X, y)]
    if not 0 < len(ParameterGrid(subgrids)) <= MOST_CANDIDATES:
        raise InputError(f"A grid must have between 1 and {MOST_CANDIDATES} settings.")
    candidates = [(params, subgrid) for subgrid in subgrids for params in ParameterGrid(subgrid)]
    settings = [params for params, _ in candidates]
    splits = list(check_cv(cv, y, classifier=is_classifier(svm)).split(X, y, groups))
    with limited(svm.n_jobs):
        cells, known = _search(estimator, settings, X, y, weights, splits, scoring, rescaling)

    results = _results(settings, cells)
    if np.isnan(results["mean_test_score"]).all():
        errors = (cell.error for row in cells for cell in row if cell.error)
        raise next(errors, InputError("Every setting scored NaN."))
    best = int(np.nanargmax(results["mean_test_score"]))
    model = _configured(estimator, settings[best])
    if best in known:
        svm_of(model)._fit(X, y, weights, known[best])
    else:
        model.fit(X, y, **{} if weights is None else {f"{prefix_of(model)}sample_weight": weights})
    edges = grids.edges(*candidates[best], svm_of(model))
    if edges and subgrids != given:
        message = f"The best setting is on the default grid's edge in {', '.join(edges)}. Try a wider grid."
        warnings.warn(message, stacklevel=3)
    return Tuned(model, settings[best], float(results["mean_test_score"][best]), best, results, edges)


def _filled(estimator: Any, grid: Grid, X: Any, y: Any) -> list[Grid]:
    """The grid itself or, if it names nothing but kernels, a default grid for each."""
    prefix = prefix_of(estimator)
    if set(grid) - {f"{prefix}kernel"}:
        return [grid]
    steps = steps_of(clone(estimator))
    X = steps.fit_transform(X, y) if steps else X
    filled: list[Grid] = []
    for choice in ParameterGrid(dict(grid)):
        ranges = grids.default_grid(svm_of(_configured(estimator, choice)), X, y)
        filled.append({n: [v] for n, v in choice.items()} | {prefix + n: v for n, v in ranges.items()})
    return filled


def _configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    return clone(estimator).set_params(**clone(dict(params), safe=False))


def _paths(estimator: Any, settings: list[dict[str, Any]]) -> list[tuple[Any, dict[int, dict[str, Any]]]]:
    """Settings that differ only in C, ν or ε, with the model that they share. Mistakes raise here."""
    prefix = prefix_of(estimator)
    grouped: dict[Any, dict[int, dict[str, Any]]] = defaultdict(dict)
    for index, params in enumerate(settings):
        learns = params.get(f"{prefix}learn_weights", svm_of(estimator).learn_weights)  # anew for each C
        along = {
            name: params[prefix + name] for name in ALONG_A_PATH if prefix + name in params and not learns
        }
        check_parameters(along)
        shared = tuple((n, id(v)) for n, v in params.items() if n.removeprefix(prefix) not in along)
        grouped[shared, tuple(along)][index] = along
    paths = [(_configured(estimator, settings[min(members)]), members) for members in grouped.values()]
    for model, _ in paths:
        check_parameters(vars(svm_of(model)))
        as_kernel(svm_of(model).kernel)
    return paths


def _search(
    estimator: Any,
    settings: list[dict[str, Any]],
    X: Any,
    y: Any,
    weights: Any,
    splits: list[Any],
    scoring: Any,
    rescaling: Rescaling | None,
) -> tuple[list[list[Cell]], dict[int, Admitted]]:
    """A cell for each setting and fold, and the shared values of the best settings that had any."""
    cells: list[list[Cell]] = [[] for _ in settings]
    by_accuracy = is_classifier(estimator) and scoring in (None, "accuracy")
    scorer, watcher = _accuracy if by_accuracy else check_scoring(estimator, scoring), current_watcher()
    done: list[int] = []

    def run(jobs: list[tuple[CostPath, Any]], X: Any) -> None:
        def one(job: tuple[CostPath, Any]) -> dict[int, Cell]:
            found = job[0].walk(X, y, weights, job[1], scorer)
            done.extend(found)
            if watcher:
                watcher("tuning", len(done), len(settings) * len(splits))
            return found

        with only("compiling"):  # the single fits' own progress would drown the search's
            if on_cluster():
                kernels = dict.fromkeys(str(svm_of(path.model).kernel) for path, _ in jobs)
                results = across_cluster(
                    partial(_walk_all, X, y, weights, scorer, jobs), len(jobs), " or ".join(kernels)
                )
            else:
                results = spread(one, jobs)
        for found in results:
            for index, cell in found.items():
                cells[index].append(cell)

    waiting, known, highest = [], dict[int, Admitted](), -np.inf
    for model, members in _paths(estimator, settings):
        # A scorer of the user's own may look at the samples, so it must get them and not row numbers.
        shared = shared_gram(model, X) if isinstance(scoring, str | None) and not on_cluster() else None
        if shared:
            run([(CostPath(shared[0], members, rescaling), split) for split in splits], shared[1])
            top = max(
                np.nan_to_num(np.mean([cell.score for cell in cells[at]]), nan=-np.inf) for at in members
            )
            if top > highest:
                known, highest = dict.fromkeys(members, shared[2]), top
        else:
            waiting += [(CostPath(model, members, rescaling), split) for split in splits]
    run(waiting, X)
    return cells, known


def _accuracy(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """scikit-learn's own spends as long checking the labels as a small fit takes."""
    return float(np.average(model.predict(X) == np.ravel(y), weights=sample_weight))


def _walk_all(
    X: Any, y: Any, weights: Any, scorer: Any, jobs: Sequence[tuple[CostPath, Any]], share: slice
) -> dict[int, dict[int, Cell]]:
    return {at: path.walk(X, y, weights, split, scorer) for at, (path, split) in [*enumerate(jobs)][share]}


def _results(settings: list[dict[str, Any]], cells: list[list[Cell]]) -> dict[str, Any]:
    scores = np.array([[cell.score for cell in row] for row in cells])
    results: dict[str, Any] = {"params": settings}
    for name in dict.fromkeys(name for params in settings for name in params):
        values = np.fromiter((params.get(name) for params in settings), object)
        results[f"param_{name}"] = np.ma.MaskedArray(values, [name not in params for params in settings])
    results |= {f"split{fold}_test_score": column for fold, column in enumerate(scores.T)}
    means = scores.mean(axis=1)
    errors = [next((cell.error for cell in row if cell.error), None) for row in cells]
    return results | {
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(np.nan_to_num(-means, nan=np.inf), method="min").astype(np.int32),
        "mean_fit_time": np.array([np.mean([cell.seconds for cell in row]) for row in cells]),
        "verdict": [_verdict(error) for error in errors],
        "error": [str(error or "") for error in errors],
    }


def _verdict(error: Exception | None) -> str:
    if isinstance(error, InvalidKernelError):
        return str(error.report.verdict)
    return "failed" if error else "valid"
