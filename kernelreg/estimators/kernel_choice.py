"""From an estimator's `kernel`, `gamma`, `degree` and `coef0` to one Kernel."""

import re
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import validate_data

from kernelreg.data.domains import (
    GramRows,
    Mixed,
    RowNumbers,
    Series,
    Undeclared,
    Vectors,
    is_table,
    numeric_table,
    refuse_times,
)
from kernelreg.data.frames import Frame, Records, is_frame, positions
from kernelreg.data.passed import Passed
from kernelreg.data.samples import Samples, count, is_sparse
from kernelreg.errors import InputError
from kernelreg.kernels.function import bare
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.precomputed import Precomputed
from kernelreg.registry import get_kernel

DEFAULTS = {"gamma": "scale", "degree": 3, "coef0": 0.0}
# scikit-learn lets these kernels ignore parameters that they lack, and grids rely on it.
LENIENT = ("linear", "polynomial", "rbf", "sigmoid", "precomputed", "clipped_gram")


def is_precomputed(kernel: Any) -> bool:
    return isinstance(kernel, str) and kernel == "precomputed"


def is_pairwise(kernel: Any) -> bool:
    """Whether X has a column for each training row."""
    if isinstance(kernel, str):
        return re.fullmatch(r"precomputed|\s*clip\s*\(\s*precomputed\b.*", kernel, re.DOTALL) is not None
    return isinstance(getattr(kernel, "domain", None), GramRows)


def as_kernel(kernel: Any) -> Kernel:
    if is_precomputed(kernel):
        return Precomputed()
    if isinstance(kernel, str | Kernel | type):
        return get_kernel(kernel)
    if callable(kernel):
        return bare(kernel)
    raise InputError(f'kernel must be a spec, a Kernel, a function f(X, Y) or "precomputed", not {kernel!r}.')


def with_estimator_params(kernel: Kernel, params: dict[str, Any], X: Samples) -> Kernel:
    """Pass on each of gamma, degree and coef0 that is not at the estimator's default."""
    changes, given = {}, kernel.given
    for name, default in DEFAULTS.items():
        value = params[name]
        if not np.isscalar(value) and np.ndim(value):  # one for each column
            value = tuple(value)
        if value == default:
            continue
        value = 1 / X.shape[1] if value == "auto" and X.ndim == 2 else value
        targets = [full for full in kernel.params if full.rpartition("__")[2] == name]
        if not targets and kernel.name not in LENIENT:
            raise InputError(
                f"{name}={value!r} was given, but the kernel {kernel!r} has no parameter {name}."
            )
        for target in targets:
            if given.get(target, value) != value:
                raise InputError(f"{name} is set twice: to {value!r} in the estimator, and in {kernel!r}.")
            changes[target] = value
    return kernel.with_params(**changes) if changes else kernel


def _in_form_of(known: Samples, X: Any) -> Any:
    """A bare callable gets its two arguments in one kind of container."""
    if not isinstance(known, Passed):
        return numeric_table(X)
    if isinstance(known.rows, np.ndarray) and known.rows.dtype != object and not is_sparse(X):
        return (X := np.asarray(X)).astype(np.result_type(X, known.rows), copy=False)
    return type(known.rows)(X) if is_sparse(known.rows) and is_sparse(X) else X


class KernelUser(BaseEstimator):  # type: ignore[misc]
    """An estimator with a `kernel`, whose parameters it exposes as kernel__NAME."""

    kernel: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        if deep and isinstance(self.kernel, Kernel):
            params |= {f"kernel__{name}": value for name, value in self.kernel.params.items()}
        return params

    def set_params(self, **params: Any) -> Any:
        nested = {n.removeprefix("kernel__"): params.pop(n) for n in list(params) if n.startswith("kernel__")}
        super().set_params(**params)
        if nested and hasattr(self.kernel, "set_params"):  # one of scikit-learn's
            self.kernel = clone(self.kernel).set_params(**nested)
        elif nested:
            self.kernel = as_kernel(self.kernel).with_params(**nested)
        return self

    def _training_samples(self, X: Any) -> tuple[Kernel, Samples]:
        """The kernel, not yet fitted, and the checked samples. Records the data's width and names."""
        kernel = as_kernel(self.kernel)
        X = self._as_table(kernel, X, reset=True)
        if hasattr(self, "feature_names_in_"):
            kernel = kernel.with_column_names(list(self.feature_names_in_))
        X = kernel.domain.check(X)
        if not count(X):
            raise InputError("There are no samples to fit.")
        return kernel, X

    def _new_samples(self, kernel: Kernel, X: Any, known: Samples) -> Samples:
        """`known` are some of the training samples."""
        X = self._as_table(kernel, X, reset=False)
        X = kernel.domain.like(known).check(_in_form_of(known, X) if type(kernel.domain) is Undeclared else X)
        kernel.require_familiar(X)
        return X

    def _as_table(self, kernel: Kernel, X: Any, reset: bool) -> Any:
        if kernel.domain.uses and (chosen := self._as_frame(kernel, X, reset)) is not None:
            return chosen
        if not isinstance(kernel.domain, Vectors | RowNumbers):
            return self._as_objects(kernel, X, reset)
        plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"
        if plain and not hasattr(self, "feature_names_in_"):  # scikit-learn's checks outlast a small job
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        refuse_times(X)
        options = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}
        try:
            table = validate_data(self, X, reset=reset, **options)
        except (ValueError, TypeError) as error:
            if "string to float" in str(error) or (is_frame(X) and "feature" not in str(error)):
                numeric_table(X)  # which names the cell
            raise
        return Frame(table, X.columns) if is_frame(X) else table

    def _as_frame(self, kernel: Kernel, X: Any, reset: bool) -> Any:
        """For a kernel that reads only some columns. None for rows that are as well taken as numbers."""
        mixed, names = isinstance(kernel.domain, Mixed), getattr(self, "feature_names_in_", None)
        if isinstance(X, Records):
            return X
        if not mixed and (is_sparse(X) or getattr(X, "dtype", np.dtype("O")).kind in "fiubc"):
            return None
        frame = Frame(X)
        if reset or names is None or not is_frame(X):
            validate_data(self, frame.table, reset=reset, skip_check_array=True)
            return frame if reset else Frame(frame, names)
        # Only the columns that are read must be there, and they may come in any order.
        used = set(positions(names, [column for use in kernel.domain.uses for column in use.columns]))
        if frame.columns == list(names):
            return frame
        cells = np.zeros((len(frame), len(names)), object)
        for position in used:
            cells[:, position] = frame.take([names[position]]).cells(0)
        return Frame(cells, names)

    def _as_objects(self, kernel: Kernel, X: Any, reset: bool) -> Any:
        """Samples that are not converted. Where they are rows of a table, its columns must stay the same."""
        bare = isinstance(kernel.domain, Undeclared)
        if reset:
            self.__dict__.pop("n_features_in_", None)
            self.__dict__.pop("feature_names_in_", None)
        if bare:
            columns_count = len(getattr(X, "shape", ())) == 2 or is_table(X)
        else:  # one column is a list, and series may have any length
            names = getattr(X, "columns", ())
            columns_count = len(names) > 1 and (
                reset or not isinstance(kernel.domain, Series) or self._has(names)
            )
        if columns_count and (reset or hasattr(self, "n_features_in_")):
            validate_data(self, X, reset=reset, skip_check_array=True)
        return X

    def _has(self, names: Any) -> bool:
        return set(names) == set(getattr(self, "feature_names_in_", ()))
