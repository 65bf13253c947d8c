"""Classification, with one machine for each pair of classes."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from kernelreg.data.samples import Array, spans
from kernelreg.errors import InputError
from kernelreg.estimators import checks, pairs, probability
from kernelreg.estimators.base import BaseSVM, Training, only_column
from kernelreg.kernels.parameters import nonnegative
from kernelreg.solver import formulations
from kernelreg.solver.problem import Formulation, Pairs, Problem, Solution
from kernelreg.solver.routing import NO_MARGIN

# Pairs grow with the square of the classes. Far more than this is usually a regression target.
MOST_CLASSES = 2000


def _wants_probabilities(classifier: Any) -> bool:
    if not checks.wants_probabilities(classifier):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class BaseClassifier(ClassifierMixin, BaseSVM):  # type: ignore[misc]
    """A pair's decision value is positive for its first class. With two classes, it is for the second."""

    _ONE_CLASS_LEFT = "Invalid input - all samples with positive weights belong to the same class."

    def _targets(self, y: Any, weights: Array) -> tuple[Array, Array, Array]:
        y = checks.target_column(self, y, len(weights))
        if y.dtype.kind not in "biuUS":
            check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("The number of classes has to be greater than one; got 1 class.")
        if len(self.classes_) > MOST_CLASSES:
            raise InputError(f"y has {len(self.classes_)} classes, and the limit is {MOST_CLASSES}.")
        self.class_weight_ = self._class_weights(np.bincount(labels, np.maximum(weights, 0)))
        in_loss = weights * self.class_weight_[labels]
        if np.count_nonzero(np.bincount(labels, in_loss > 0)) < 2:
            raise InputError(self._ONE_CLASS_LEFT)
        checks.refuse_negative(weights)
        return labels, in_loss, weights

    def _class_weights(self, totals: Array) -> Array:
        given, classes = self.class_weight, self.classes_.tolist()
        if given is None:
            return np.ones(len(totals))
        if isinstance(given, str) and given == "balanced":
            return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf))
        if not isinstance(given, Mapping):
            raise InputError(f'class_weight must be "balanced", a dict or None, not {given!r}.')
        unknown = [label for label in given if label not in classes]
        # A fold may lack a class, so a strange key is a mistake only while some class has no weight.
        if unknown and len(given) - len(unknown) < len(classes):
            raise InputError(f"class_weight names {unknown[0]!r}, which is not one of the classes {classes}.")
        return np.array(
            [nonnegative(1).check(given.get(c, 1), f"The class_weight of {c!r}") for c in classes]
        )

    def _problems(self, training: Training) -> Sequence[Callable[[], Problem]]:
        labels, weights = training.targets, training.weights
        if len(self.classes_) == 2:  # in the rows' own order, which spares the solver a copy of them
            return [partial(self._formulation(), np.arange(len(labels)), 1.0 - 2 * labels, weights)]
        return Pairs(labels, weights, self._formulation())

    def _formulation(self) -> Formulation:
        raise NotImplementedError

    def _store(self, training: Training, solutions: list[Solution]) -> tuple[Array, Array]:
        classes, labels = len(self.classes_), training.targets
        present = np.bincount(labels, minlength=classes) > 0
        trained = pairs.both(present)
        # A class whose weights are all zero loses to every other.
        self.intercept_ = pairs.differences(present.astype(np.float64))
        self.intercept_[trained] = [solution.intercept for solution in solutions]
        self.n_iter_ = np.zeros(len(trained), np.int64)
        self.n_iter_[trained] = [solution.steps for solution in solutions]

        packed = np.zeros((classes - 1, len(labels)))
        first, second = (side[trained] for side in pairs.members(classes))
        for part in spans(len(solutions), 1024):
            own, betas, *_ = zip(*solutions[part], strict=True)
            rows, sizes = np.concatenate(own), list(map(len, own))
            left, right = first[part].repeat(sizes), second[part].repeat(sizes)
            packed[np.where(labels[rows] == left, right - 1, left), rows] = np.concatenate(betas)
        support = np.flatnonzero(packed.any(axis=0))
        support = support[np.argsort(labels[support], kind="stable")]
        self.n_support_ = np.bincount(labels[support], minlength=classes).astype(np.int32)

        self.probA_ = self.probB_ = np.empty(0)
        self.decision_weight_ = self.class_weight_
        if checks.wants_probabilities(self):
            self.probA_, self.probB_ = np.zeros(len(trained)), -probability.CERTAIN * self.intercept_
            self.probA_[trained], self.probB_[trained] = probability.calibrate(
                training, solutions, self._formulation(), self.random_state
            )
        if classes == 2:
            self.intercept_, packed = 0 - self.intercept_, 0 - packed
        return support, packed[:, support]

    def _primal(self, training: Training, solutions: list[Solution]) -> Array:
        found = super()._primal(training, solutions)
        primal = np.zeros((len(found), len(self.intercept_)))
        primal[:, pairs.both(np.bincount(training.targets, minlength=len(self.classes_)) > 0)] = found
        return -primal if len(self.classes_) == 2 else primal

    def decision_function(self, X: Any) -> Any:
        """One value a row for two classes; else one for each class ("ovr") or each pair ("ovo")."""
        check_is_fitted(self)
        if len(self.classes_) == 2:
            return self._decide(X, only_column)
        return self._decide(X, pairs.class_scores if self.decision_function_shape == "ovr" else np.asarray)

    def predict(self, X: Any) -> Any:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'")
        return self._decide(X, self._labels)

    def _labels(self, values: Array) -> Any:
        return self.classes_[self._winners(values)]

    def _winners(self, values: Array) -> Any:
        if len(self.probA_):
            return (self._probabilities(values) * self.decision_weight_).argmax(axis=1)
        if len(self.classes_) == 2:
            return (values[:, 0] >= 0).astype(np.intp)
        merits = pairs.class_scores(values) if self.break_ties else pairs.votes(values > 0) + self._tie_breaks
        return merits.argmax(axis=1)

    @property
    def _tie_breaks(self) -> Any:
        """Less than a vote. In a model from LIBSVM, the class that its file lists first wins a tie."""
        order = getattr(self, "tie_order_", None)
        return 0.0 if order is None or (np.diff(order) > 0).all() else -order / (2 * len(order))

    def _probabilities(self, values: Array) -> Array:
        values = -values if len(self.classes_) == 2 else values
        return probability.couple(-(self.probA_ * values + self.probB_))

    @available_if(_wants_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """One column for each of `classes_`. `predict` is the argmax of class weight × probability."""
        check_is_fitted(self)
        if not len(self.probA_):
            raise NotFittedError("predict_proba is not available when fitted with probability=False")
        return self._decide(X, self._probabilities)

    @available_if(_wants_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        return np.log(self.predict_proba(X))


class SVC(BaseClassifier):
    """Classification with a cost `C` for each violation of the margin, like `sklearn.svm.SVC`."""

    def __init__(
        self,
        *,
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
        probability: bool = False,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    def _formulation(self) -> Formulation:
        return partial(formulations.c_classification, C=self.C)


class NuSVC(BaseClassifier):
    """Classification with at most a share `nu` of margin violations, like `sklearn.svm.NuSVC`."""

    _ONE_CLASS_LEFT = "The specified nu is infeasible: all samples with positive weights are of one class."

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
        learn_weights: bool = False,
        probability: bool = False,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    def _targets(self, y: Any, weights: Array) -> tuple[Array, Array, Array]:
        labels, in_loss, _ = super()._targets(y, weights)
        return labels, in_loss, in_loss  # here class weights are sample weights in every way

    def _problems(self, training: Training) -> Sequence[Callable[[], Problem]]:
        totals = np.bincount(training.targets, training.weights)
        formulations.check_nu(self.nu, totals[totals > 0])
        return super()._problems(training)

    def _store(self, training: Training, solutions: list[Solution]) -> tuple[Array, Array]:
        for solution in solutions:
            if solution.route == NO_MARGIN:
                first, second = self.classes_[np.unique(training.targets[solution.rows])].tolist()
                message = f"At nu={self.nu:g} the classes {first!r} and {second!r} have no margin. Raise nu."
                warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return super()._store(training, solutions)

    def _formulation(self) -> Formulation:
        return partial(formulations.nu_classification, nu=self.nu)
