"""Novelty detection."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from kernelreg.data.samples import Array
from kernelreg.errors import InputError
from kernelreg.estimators import checks
from kernelreg.estimators.base import BaseSVM, Training, only_column
from kernelreg.kernels.combining.landmarks import Centered
from kernelreg.solver import formulations
from kernelreg.solver.problem import Problem, Solution
from kernelreg.solver.routing import Settings


class OneClassSVM(OutlierMixin, BaseSVM):  # type: ignore[misc]
    """A region that holds all but a share `nu` of the rows, like `sklearn.svm.OneClassSVM`."""

    _may_centre = False

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        solver: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        return super().fit(X, None, sample_weight)

    def _targets(self, y: Any, weights: Array) -> tuple[Array, Array, Array]:
        checks.refuse_negative(weights)
        return np.zeros(len(weights)), weights, weights

    def _problems(self, training: Training) -> list[Callable[[], Problem]]:
        if any(isinstance(node, Centered) for node in training.solver.admitted.kernel.nodes):
            raise InputError(
                "centered() moves the origin that OneClassSVM separates the data from. Use clip() instead."
            )
        return [partial(formulations.one_class, np.arange(len(training.kept)), training.weights, self.nu)]

    def _settings(self, **use: bool) -> Settings:
        """Half of tol is for the solver, and half for keeping the rows on the boundary inside."""
        return replace(super()._settings(**use), tol=self.tol / 2)

    def _store(self, training: Training, solutions: list[Solution]) -> tuple[Array, Array]:
        stored = super()._store(training, solutions)
        # Rows on the boundary count as inside. Each is found only to the gap, and predicted with rounding.
        (solution,) = solutions
        rounding = 1e-12 * abs(solution.intercept) + solution.tol / 2
        self.intercept_ += min(abs(solution.gap), self.tol) + rounding + 1e-300
        return stored

    @property
    def offset_(self) -> Array:
        return -self.intercept_

    def decision_function(self, X: Any) -> Any:
        """Positive inside the region, and negative outside."""
        return self._decide(X, only_column)

    def score_samples(self, X: Any) -> Any:
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Any:
        """1 inside the region, and -1 outside."""
        return self._decide(X, lambda values: np.where(values[:, 0] > 0, 1, -1))
