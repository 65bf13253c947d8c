"""What the five estimators share: checking, the gate, the solver, and prediction."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from kernelreg.data.domains import Undeclared, numeric_table
from kernelreg.data.passed import Passed
from kernelreg.data.samples import Array, Prepared, Samples, count, dense, is_sparse, own_copy
from kernelreg.errors import InputError, NotSeparableError, PrecisionError, among
from kernelreg.estimators import checks, part_weights
from kernelreg.estimators.expansion import Expansion
from kernelreg.estimators.kernel_choice import (
    DEFAULTS,
    KernelUser,
    is_pairwise,
    is_precomputed,
    with_estimator_params,
)
from kernelreg.evaluation.evaluator import PRECISIONS
from kernelreg.kernels.fingerprint import fingerprint
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.precomputed import Precomputed, row_numbers
from kernelreg.parallel.cluster import is_dask_array
from kernelreg.parallel.threads import limited
from kernelreg.solver.failures import failure
from kernelreg.solver.problem import Problem, Solution, warmed
from kernelreg.solver.routing import NO_MARGIN, Settings, Solver
from kernelreg.solver.scheduling import solve_all
from kernelreg.validation.gate import Admitted
from kernelreg.validation.proofs.kernels import is_built_in


@dataclass
class Training:
    """A checked training set, without its rows of zero weight. It serves any C, ν or ε."""

    solver: Solver
    samples: Samples  # none of them, if they are on a cluster
    kept: Array  # each row's position in the user's data
    targets: Array
    weights: Array  # in the loss
    sample_weights: Array
    latest: list[Solution] = field(default_factory=list)  # the start for a nearby setting


class BaseSVM(KernelUser):
    """A subclass checks its targets, states its problems, and stores their coefficients."""

    tol: float
    cache_size: float
    max_iter: int
    shrinking: bool
    verbose: bool | int
    solver: str
    n_jobs: int | None
    _may_centre = True  # whether centered(k) has the solution of k

    def _keep(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = is_pairwise(self.kernel)
        tags.input_tags.sparse = not is_pairwise(self.kernel)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_expansion" in self.__dict__

    # Fitting

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight)

    def _fit(self, X: Any, y: Any, sample_weight: Any, known: Admitted | None = None) -> Self:
        """`known` is this kernel on this X, if it has been through the gate already."""
        checks.check_parameters(self.__dict__)
        before = dict(self.__dict__)
        for name in (name for name in before if name.endswith("_")):  # all that an earlier model had learnt
            del self.__dict__[name]
        try:
            with limited(self.n_jobs):
                return self._solve(self._admit(X, y, sample_weight, known=known), last=True)
        except BaseException:
            # Half of a new model beside half of an old one would predict wrongly.
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    def _admit(
        self, X: Any, y: Any, sample_weight: Any, known: Admitted | None = None, **use: bool
    ) -> Training:
        """`use` has those of the solver's settings that say what the training set is for."""
        if is_dask_array(X):
            return self._admit_distributed(X, y, sample_weight)
        if is_precomputed(self.kernel) and is_sparse(X):
            raise TypeError("Sparse precomputed kernels are not supported.")
        kernel, X = self._training_samples(X)
        self.shape_fit_ = X.shape
        if is_precomputed(self.kernel):
            if X.shape[0] != X.shape[1]:
                raise InputError(
                    f"Precomputed matrix must be a square matrix, not {X.shape[0]}x{X.shape[1]}."
                )
            kernel, X = Precomputed.of(X), row_numbers(len(X))
        given = checks.sample_weights(sample_weight, count(X))
        targets, weights, kernel_weights = self._targets(y, given)
        kept = np.flatnonzero(weights)
        if is_pairwise(kernel):  # it needs the square matrix
            kernel = kernel.fit(X, kernel_weights * (weights > 0))
        X, known = (X[kept], None) if len(kept) < count(X) else (X, known)
        with among(kept):
            admitted = known or self._gate(kernel, X, kernel_weights[kept], targets[kept], weights[kept])
        solver = Solver(admitted, self._settings(**use))
        return Training(solver, admitted.samples, kept, targets[kept], weights[kept], given[kept])

    def _admit_distributed(self, X: Any, y: Any, sample_weight: Any) -> Training:
        from kernelreg.estimators import dask_arrays

        X = dask_arrays.by_rows(X)
        self.shape_fit_ = X.shape
        y = np.asarray(y) if is_dask_array(y) else y
        given = checks.sample_weights(sample_weight, len(X))
        targets, weights, kernel_weights = self._targets(y, given)
        kept = np.flatnonzero(weights)
        rows = dask_arrays.sample_rows(X, kept)
        with among(rows):
            kernel, sample = self._training_samples(np.asarray(X[rows]))
            admitted = self._gate(kernel, sample, kernel_weights[rows], targets[rows], weights[rows])
        remote = partial(dask_arrays.DistributedFeatures.from_array, admitted.kernel, X, kept)
        solver = Solver(admitted, replace(self._settings(), route="features"), remote=remote)
        return Training(solver, sample[:0], kept, targets[kept], weights[kept], given[kept])

    def _gate(self, kernel: Kernel, X: Samples, weights: Array, targets: Array, in_loss: Array) -> Admitted:
        checks.check_magnitude(X)
        kernel = with_estimator_params(kernel, self.__dict__, X)
        kernel = kernel.fit(X, None if (weights == weights[0]).all() else weights)
        if getattr(self, "learn_weights", False):
            kernel = self._with_learnt_weights(kernel, X, targets, in_loss)
            X = kernel.domain.like(X).check(X)  # without the columns of parts that dropped out
        return Admitted(kernel, X, self._may_centre)

    def _with_learnt_weights(self, kernel: Kernel, X: Samples, targets: Array, weights: Array) -> Kernel:
        if len(parts := part_weights.summands(kernel)) < 2:
            raise InputError(f"learn_weights needs a sum of kernels, such as rbf + linear, not {kernel!r}.")
        kernel.require_familiar(X)
        plain = {
            "learn_weights": False,
            "probability": False,
            "class_weight": None,
            "verbose": False,
            **DEFAULTS,
        }
        settings = {name: plain.get(name, value) for name, value in self.get_params(deep=False).items()}

        def fit(kernel: Kernel, rows: Array) -> Any:
            return type(self)(**settings | {"kernel": kernel}).fit(X[rows], targets[rows], weights[rows])

        self.part_weights_ = part_weights.learnt_weights(parts, X, targets, weights, fit)
        return part_weights.weighted_sum(parts, self.part_weights_)

    def _settings(self, **use: bool) -> Settings:
        max_steps = np.inf if self.max_iter < 0 else self.max_iter
        cache = int(min(self.cache_size, 2**40) * 2**20)
        use = use | {"reused": True} if checks.wants_probabilities(self) else use
        return Settings(
            self.tol, cache, max_steps, bool(self.shrinking), self.solver, bool(self.verbose), **use
        )

    def _targets(self, y: Any, weights: Array) -> tuple[Array, Array, Array]:
        """Numeric targets, each row's weight in the loss, and its weight in fitting the kernel."""
        raise NotImplementedError

    def _problems(self, training: Training) -> Sequence[Callable[[], Problem]]:
        raise NotImplementedError

    def _solve(self, training: Training, last: bool = False) -> Self:
        """`last` says that the training set will not be solved again."""
        problems = self._problems(training)
        # With many pairs of classes a warm start costs more than it saves, and under max_iter it would count.
        if len(training.latest) == 1 and self.max_iter < 0:
            (latest,) = training.latest
            problems = [partial(warmed, problems[0], latest.beta, latest.gradient)]
        with among(training.kept):
            solutions = training.latest = self._confirmed(training, problems)
        if all(solution.route == NO_MARGIN for solution in solutions):
            raise failure(training.solver.admitted, problems[0](), self.tol)
        support, coefficients = self._store(training, solutions)
        prepared = training.solver.prepared(support)
        if last:
            training.solver.release()  # before the support vectors are copied

        admitted, precomputed = training.solver.admitted, is_precomputed(self.kernel)
        self.kernel_ = None if precomputed else admitted.kernel
        self.report_ = admitted.report
        self.support_ = training.kept[support].astype(np.int32)
        vectors = training.samples[support if count(training.samples) else slice(0)]
        self.support_vectors_ = np.empty((0, 0)) if precomputed else _as_attribute(own_copy(vectors))
        self.dual_coef_ = _as_attribute(csr_array(coefficients)) if is_sparse(vectors) else coefficients
        self.solver_ = "+".join(sorted({solution.route for solution in solutions} - {NO_MARGIN}))
        self.precision_ = max((solution.precision for solution in solutions), key=PRECISIONS.index)
        self.duality_gap_ = max(0.0, *(float(solution.gap) for solution in solutions))
        self.fit_status_ = int(
            any(s.steps >= self.max_iter >= 0 and not 0 <= s.gap < self.tol for s in solutions)
        )
        self.primal_ = self._primal(training, solutions) if "features" in self.solver_ else None
        self._expand(prepared if self.primal_ is None else None, lasting=last)
        if self.fit_status_:
            message = (
                f"Solver terminated early (max_iter={self.max_iter}).  Consider pre-processing your data "
                f"with StandardScaler or MinMaxScaler. The optimality gap is {self.duality_gap_:.3g}."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _confirmed(self, training: Training, problems: Sequence[Callable[[], Problem]]) -> list[Solution]:
        """The solutions, once the gate has tested their support vectors."""
        admitted, no_rows = training.solver.admitted, np.empty(0, np.intp)
        try:
            solutions = solve_all(training.solver, problems)
        except (PrecisionError, NotSeparableError):  # of which an indefinite matrix may be the cause
            admitted.confirm(no_rows)
            raise
        if not admitted.proof:
            support = np.unique(np.concatenate([s.rows[s.beta != 0] for s in solutions]))
            admitted.confirm(support if count(training.samples) else no_rows)
        return solutions

    def _store(self, training: Training, solutions: list[Solution]) -> tuple[Array, Array]:
        """Set `intercept_`, `n_support_` and `n_iter_`. Returns the support's rows and `dual_coef_`."""
        (solution,) = solutions
        beta = np.bincount(solution.rows, solution.beta)
        support = np.flatnonzero(beta)
        self.intercept_ = np.array([solution.intercept])
        self.n_support_ = np.array([len(support)], np.int32)
        self.n_iter_: Any = int(solution.steps)
        return support, beta[None, support]

    def _primal(self, training: Training, solutions: list[Solution]) -> Array:
        """w for each output, as columns."""
        by_row = (np.bincount(s.rows, s.beta, len(training.kept)) for s in solutions)
        features = training.solver.features
        return np.column_stack(
            [
                features.transposed_times(beta) if solution.primal is None else solution.primal
                for beta, solution in zip(by_row, solutions, strict=True)
            ]
        )

    # The fitted model

    def _expand(self, prepared: Prepared | None = None, lasting: bool = True) -> None:
        """A `lasting` model may outlive the values that the user's code reads."""
        kernel, vectors = self.kernel_, self._support_samples()
        marks = fingerprint(kernel, vectors) if lasting and kernel and not is_built_in(kernel) else None
        support = self.support_, vectors, self.dual_coef_, self.n_support_
        self._expansion = Expansion(
            kernel, *support, self.intercept_, self.precision_, self.primal_, self.tol, marks, prepared
        )

    def _predict_as_solved(self, training: Training) -> None:
        """For a model that is scored once: making its own evaluators would take as long as the fit did."""
        if self.primal_ is None:
            self._expansion.borrow(training.solver.ladder, np.searchsorted(training.kept, self.support_))

    def _support_samples(self) -> Samples:
        """The support vectors as the kernel takes them."""
        vectors = self.support_vectors_
        if self.kernel_ is not None and type(self.kernel_.domain) is Undeclared:
            return self.kernel_.domain.check(vectors)
        return csr_array(vectors) if is_sparse(vectors) else vectors

    def fitted_state(self) -> dict[str, Any]:
        """Everything that `fit` learnt, for a model file. The validator's report is not part of it."""
        check_is_fitted(self)
        state = {name: v for name, v in self.__dict__.items() if name.endswith("_") and name != "report_"}
        return state | {"support_vectors_": self._support_samples()}

    def restore(self, state: dict[str, Any]) -> Self:
        """Take on a `fitted_state`. ValueError if its parts do not fit together."""
        checks.check_state(state)
        self.__dict__.update({name: _as_attribute(value) for name, value in state.items()})
        self._expand()
        return self

    @property
    def coef_(self) -> Any:
        """The weights of the columns, for the linear kernel only."""
        if not self.__sklearn_is_fitted__() or not self._expansion.is_linear:
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights: Any = self._expansion.in_features.T
        if is_sparse(self.dual_coef_):
            return _as_attribute(csr_array(weights, copy=True))
        weights = dense(weights).copy()
        weights.flags.writeable = False
        return weights

    def _decide(self, X: Any, finish: Callable[[Array], Array]) -> Any:
        """`finish` of the decision values, rows × outputs."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if is_dask_array(X):
            from kernelreg.estimators import dask_arrays

            example = finish(np.empty((0, len(self.intercept_))))
            return dask_arrays.map_rows(partial(self._decide, finish=finish), X, self.kernel_, example)
        expansion = self._expansion
        if "first_index_" in self.__dict__:  # from a LIBSVM file, which does not say how wide the data is
            expansion, X = expansion.at_one_width(numeric_table(X), self.n_features_in_)
        else:
            X = self._new_samples(self.kernel_ or Precomputed(), X, expansion.vectors)
        threadless = count(X) == 1 and expansion.is_ready
        with nullcontext() if threadless else limited(self.n_jobs):
            return expansion.apply(finish, X)


def _as_attribute(value: Any) -> Any:
    """Rows in the container that the user passed, or in the sparse one that scikit-learn would give."""
    if isinstance(value, Passed):
        return value.rows
    return (
        csr_matrix(value) if is_sparse(value) and get_config().get("sparse_interface") != "sparray" else value
    )


def only_column(values: Array) -> Array:
    return values[:, 0]
