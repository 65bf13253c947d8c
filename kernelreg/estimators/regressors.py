"""Support vector regression."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from kernelreg.data.samples import Array
from kernelreg.errors import InputError
from kernelreg.estimators import checks
from kernelreg.estimators.base import BaseSVM, Training, only_column
from kernelreg.solver import formulations
from kernelreg.solver.problem import Problem


class BaseRegressor(RegressorMixin, BaseSVM):  # type: ignore[misc]
    def _targets(self, y: Any, weights: Array) -> tuple[Array, Array, Array]:
        checks.refuse_negative(weights)
        y = checks.target_column(self, y, len(weights))
        try:
            y = y.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"Regression needs numbers in y: {error}") from None
        return checks.target_column(self, y, len(weights)), weights, weights

    def _problems(self, training: Training) -> list[Callable[[], Problem]]:
        return [partial(self._problem, np.arange(len(training.kept)), training.targets, training.weights)]

    def _problem(self, rows: Array, target: Array, weights: Array) -> Problem:
        raise NotImplementedError

    def predict(self, X: Any) -> Any:
        return self._decide(X, only_column)


class SVR(BaseRegressor):
    """Regression that ignores errors below `epsilon`. Takes the place of `sklearn.svm.SVR`."""

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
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
        learn_weights: bool = False,
    ) -> None:
        self._keep(locals())

    def _problem(self, rows: Array, target: Array, weights: Array) -> Problem:
        return formulations.epsilon_regression(rows, target, weights, self.C, self.epsilon)


class NuSVR(BaseRegressor):
    """Regression with at most a share `nu` of the rows outside its tube, like `sklearn.svm.NuSVR`."""

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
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
        learn_weights: bool = False,
    ) -> None:
        self._keep(locals())

    def _problem(self, rows: Array, target: Array, weights: Array) -> Problem:
        return formulations.nu_regression(rows, target, weights, self.C, self.nu)
