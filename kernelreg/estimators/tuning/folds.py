"""The fits of one fold of a search."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags

from kernelreg.data.samples import Array
from kernelreg.errors import KernelregError, among
from kernelreg.estimators.tuning.pipelines import steps_of, svm_of
from kernelreg.parallel.threads import checkpoint, cores

# Settings that differ only in these share the checks, the gate and the kernel's values.
ALONG_A_PATH = ("C", "nu", "epsilon")
# From a fold's targets, a factor for some of the parameters.
Rescaling = Callable[[Any], dict[str, float]]


class Cell(NamedTuple):
    score: float
    seconds: float
    error: Exception | None = None


@dataclass(frozen=True)
class CostPath:
    """Settings that differ only in C, ν or ε, and the model that they share."""

    model: Any
    settings: dict[int, dict[str, Any]]  # by their number in the search
    rescaling: Rescaling | None = None

    def walk(
        self, X: Any, y: Any, weights: Array | None, split: tuple[Array, Array], scorer: Any
    ) -> dict[int, Cell]:
        """Score each setting on one fold, in order of C, each from the solution before it."""
        model, cells, started = clone(self.model), {}, time.perf_counter()
        svm, steps = svm_of(model), steps_of(model)
        (X_train, y_train), (X_test, y_test) = [(_safe_indexing(X, r), _safe_indexing(y, r)) for r in split]
        if get_tags(model).input_tags.pairwise:
            X_train, X_test = (
                _safe_indexing(np.asarray(part), split[0], axis=1) for part in (X_train, X_test)
            )
        in_fit, in_score = (
            (None, {}) if weights is None else (weights[split[0]], {"sample_weight": weights[split[1]]})
        )
        factors = self.rescaling(y_train) if self.rescaling else {}
        vars(svm).update({name: getattr(svm, name) * factor for name, factor in factors.items()})
        svm.cache_size /= cores()  # that many folds run at once
        try:
            with among(split[0]):
                if steps:
                    X_train = steps.fit_transform(X_train, y_train)
                    model.steps[:-1] = steps.steps  # a pipeline with a memory fits clones
                training = svm._admit(X_train, y_train, in_fit, reused=len(self.settings) > 1, in_search=True)
        except KernelregError as error:
            return dict.fromkeys(self.settings, Cell(np.nan, 0.0, error.with_traceback(None)))
        for index, params in sorted(self.settings.items(), key=lambda item: item[1].get("C", 0)):
            checkpoint()
            vars(svm).update({name: value * factors.get(name, 1) for name, value in params.items()})
            try:
                with among(split[0]):
                    svm._solve(training)
                svm._predict_as_solved(training)
                seconds = time.perf_counter() - started
                with among(split[1]):
                    cells[index] = Cell(float(scorer(model, X_test, y_test, **in_score)), seconds)
            except KernelregError as error:
                cells[index] = Cell(np.nan, time.perf_counter() - started, error.with_traceback(None))
            started = time.perf_counter()
        return cells
