"""The fits of one fold of a search, and what they share."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from kernelreg.data.samples import Array, count
from kernelreg.errors import KernelregError, among
from kernelreg.estimators.kernel_choice import (
    DEFAULTS,
    is_pairwise,
    with_estimator_params,
)
from kernelreg.kernels.precomputed import Precomputed, row_numbers
from kernelreg.kernels.profile import FormulaKernel, ProfileKernel
from kernelreg.parallel.threads import checkpoint, cores
from kernelreg.validation.gate import Admitted

# Settings that differ only in these share the checks, the gate and the kernel's values.
ALONG_A_PATH = ("C", "nu", "epsilon")
# From a fold's targets, a factor for some of the parameters.
Rescaling = Callable[[Any], dict[str, float]]


def svm_of(model: Any) -> Any:
    return model.steps[-1][1] if isinstance(model, Pipeline) else model


def steps_of(model: Any) -> Any:
    """The pipeline's earlier steps, if there are any."""
    return model[:-1] if isinstance(model, Pipeline) and len(model) > 1 else None


def prefix_of(model: Any) -> str:
    return f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""


class Cell(NamedTuple):
    score: float
    seconds: float
    error: Exception | None = None


@dataclass(frozen=True)
class Path:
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
                X_train = steps.fit_transform(X_train, y_train) if steps else X_train
                training = svm._admit(X_train, y_train, in_fit, reused=len(self.settings) > 1)
        except KernelregError as error:
            return dict.fromkeys(self.settings, Cell(np.nan, 0.0, error.with_traceback(None)))
        for index, params in sorted(self.settings.items(), key=lambda item: item[1].get("C", 0)):
            checkpoint()
            vars(svm).update({name: value * factors.get(name, 1) for name, value in params.items()})
            try:
                with among(split[0]):
                    svm._solve(training)
                if "features" not in svm.solver_:  # making evaluators would take as long as the fit did
                    svm._expansion.borrow(
                        training.solver.ladder, np.searchsorted(training.kept, svm.support_)
                    )
                seconds = time.perf_counter() - started
                with among(split[1]):
                    cells[index] = Cell(float(scorer(model, X_test, y_test, **in_score)), seconds)
            except KernelregError as error:
                cells[index] = Cell(np.nan, time.perf_counter() - started, error.with_traceback(None))
            started = time.perf_counter()
        return cells


def shared_gram(model: Any, X: Any) -> tuple[Any, Array, Admitted] | None:
    """The model on a Gram matrix that all folds share, the row numbers that then stand for X, and its source.

    Only for a kernel that learns nothing from the rows, and is slower to compute than to look up.
    """
    svm = clone(svm_of(model))
    if steps_of(model) or is_pairwise(svm.kernel) or svm.learn_weights:
        return None
    with suppress(KernelregError):  # each fold meets it again, and reports it
        kernel, X = svm._training_samples(X)
        kernel, n = with_estimator_params(kernel, vars(svm), X), count(X)
        gram_bytes = 8 * n**2
        if (
            all(isinstance(leaf, ProfileKernel | FormulaKernel) for leaf in kernel.leaves)
            or 2 * gram_bytes > svm.cache_size * 2**20
            or kernel.fit(X) != kernel
        ):
            return None
        admitted = Admitted(kernel, X)
        plan, terms = admitted.planned
        if not plan.formula or plan.formula.blocks:
            gram = admitted.gram = plan.exact(terms).mirrored() if admitted.gram is None else admitted.gram
            known = admitted.proof or admitted.tested_rows == n
            shared = Precomputed.of(gram, admitted.report if known else None)
            svm.set_params(kernel=shared, cache_size=svm.cache_size - gram_bytes / 2**20, **DEFAULTS)
            return svm, row_numbers(n), admitted
    return None
