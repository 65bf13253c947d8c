"""Checks of what users hand to an estimator."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from kernelreg.data.frames import Records
from kernelreg.data.samples import Array, Samples, count, is_sparse
from kernelreg.errors import InputError, RowError
from kernelreg.evaluation.evaluator import PRECISIONS
from kernelreg.kernels.parameters import Parameter, choice, integer, nonnegative, positive
from kernelreg.solver.routing import ROUTES

# What scikit-learn, from 1.9, leaves `probability` at.
UNSET = "deprecated"
_FLAG = choice(False, True)
_RANGES: dict[str, Parameter] = {
    "C": positive(1),
    "nu": positive(0.5, high=1),
    "epsilon": nonnegative(0.1),
    "gamma": positive(1, per_column=True),
    "degree": integer(3, low=0),
    "coef0": Parameter(0.0, float),
    "tol": positive(1e-3),
    "cache_size": positive(200),
    "max_iter": integer(-1, low=-1),
    "n_jobs": Parameter(1, int),
    "shrinking": _FLAG,
    "probability": _FLAG,
    "break_ties": _FLAG,
    "learn_weights": _FLAG,
    "decision_function_shape": choice("ovr", "ovo"),
    "solver": choice(*ROUTES),
}
_ALSO_ALLOWED = {"C": (np.inf,), "gamma": ("scale", "auto"), "n_jobs": (None,), "probability": (UNSET,)}
# The square of anything larger is not a float64.
LARGEST_VALUE = 1e150


def check_parameters(params: Mapping[str, Any]) -> None:
    for name, allowed in _RANGES.items():
        if name in params and not (
            isinstance(params[name], str | float | None) and params[name] in _ALSO_ALLOWED.get(name, ())
        ):
            allowed.check(params[name], name)


def wants_probabilities(estimator: Any) -> bool:
    return getattr(estimator, "probability", False) not in (False, UNSET)


def check_magnitude(X: Samples) -> None:
    for part in X.parts.values() if isinstance(X, Records) else ():
        check_magnitude(part)
    if X.ndim != 2:
        return
    values = X.data if is_sparse(X) else X.ravel()
    with np.errstate(over="ignore"):  # the sum of squares is the quickest way to see that all is well
        suspect = not values @ values < LARGEST_VALUE**2
    if suspect and np.abs(values).max() > LARGEST_VALUE:
        row, column = divmod(int(abs(X).argmax()), X.shape[1])
        reason = "scale the columns. The dual coefficients or intercepts are not finite for data this large"
        raise RowError(row, f"reaches {abs(X).max():.3g}", column, reason)


def sample_weights(weights: Any, n: int) -> Array:
    """Negative weights are left for `refuse_negative`, after the errors that say more."""
    if weights is None:
        return np.ones(n)
    weights = np.asarray(weights, dtype=np.float64)
    weights = np.full(n, weights) if not weights.ndim else weights
    if weights.shape != (n,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n} samples.")
    if not np.isfinite(weights).all():
        raise RowError(int(np.isfinite(weights).argmin()), "has a sample weight that is NaN or infinite")
    if not (weights > 0).any():
        raise InputError(
            "Invalid input - all samples have zero or negative weights. Some weight must be above zero."
        )
    return np.asarray(weights)


def refuse_negative(weights: Array) -> None:
    if weights.min() < 0:
        raise RowError(int(weights.argmin()), f"has a negative weight, {weights.min():g}")


def target_column(estimator: Any, y: Any, n: int) -> Array:
    if y is None:
        raise InputError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"):
        y = column_or_1d(y, warn=True)
    if len(y) != n:
        raise InputError(f"X has {n} samples, but y has {len(y)}.")
    if y.dtype.kind == "O":
        missing = np.array(
            [not isinstance(label, str) and (label is None or str(label) in ("nan", "<NA>")) for label in y]
        )
    else:
        missing = ~np.isfinite(y) if y.dtype.kind == "f" else np.zeros(1, bool)
    if missing.any():
        raise RowError(int(missing.argmax()), "has a y that is NaN, infinite or missing")
    return np.asarray(y)


def check_state(state: Mapping[str, Any]) -> None:
    """Compiled code trusts these shapes."""
    sizes, support = state["n_support_"], len(state["support_"])
    classes = max(2, len(sizes))
    outputs, primal = classes * (classes - 1) // 2, state["primal_"]
    vectors = state["support_vectors_"]
    consistent = (
        sizes.min() >= 0
        and sizes.sum() == support
        and len(sizes) == len(state.get("classes_", sizes))
        and len(sizes) == len(state.get("decision_weight_", sizes))
        and state["dual_coef_"].shape == (classes - 1, support)
        and state["intercept_"].shape == (outputs,)
        and (state["kernel_"] is None or primal is not None or count(vectors) == support)
        and (state["kernel_"] is None or vectors.ndim == 1 or vectors.shape[1] == state["n_features_in_"])
        and (primal is None or primal.shape[1:] == (outputs,))
        and state["precision_"] in PRECISIONS
    )
    if not consistent:
        raise InputError("The parts of the fitted model do not fit together.")
