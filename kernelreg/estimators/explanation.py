"""What a fitted model relies on."""

from collections import Counter
from typing import Any

from sklearn.utils.validation import check_is_fitted

from kernelreg.data.samples import count, dense
from kernelreg.errors import InputError
from kernelreg.estimators.base import BaseSVM
from kernelreg.estimators.tuning.pipelines import steps_of, svm_of

# The most weights that are listed.
MOST_WEIGHTS = 2**24


def feature_weights(model: Any) -> dict[str, Any]:
    """The weight of each feature of the kernel's exact map. Features that no support vector has are left out.

    A decision value is the intercept plus the sum of weight × feature. With more than two classes, a weight
    is an array with an entry for each pair of classes, in the order of `intercept_`.
    """
    model = getattr(model, "best_estimator_", model)
    svm, steps = svm_of(model), steps_of(model)
    if not isinstance(svm, BaseSVM):
        raise InputError(f"feature_weights takes one of kernelreg's estimators, not {type(svm).__name__}.")
    check_is_fitted(svm)
    if svm.kernel_ is None:
        raise InputError("A precomputed matrix has no features to weigh.")
    expansion = svm._expansion
    if not count(expansion.vectors):
        if len(svm.support_):
            raise InputError("The model's support vectors are on a cluster. Its weights are `primal_`.")
        return {}
    if svm.kernel_.has_features and expansion.vectors.ndim == 2:
        size = svm.kernel_.feature_count(expansion.vectors) * len(svm.intercept_)
        if size > MOST_WEIGHTS:
            raise InputError(
                f"{svm.kernel_!r} has {size:.3g} weights here, and the limit is {MOST_WEIGHTS:,}."
            )
    # The feature route's own w is the more exact, and for vectors it is in the same columns.
    own = svm.primal_ is not None and expansion.vectors.ndim == 2
    table, names = svm.kernel_.named_features(
        expansion.vectors[: 1 if own else None], _column_names(svm, steps)
    )
    weights: Any = svm.primal_ if own else dense(expansion.weights.T @ table).T
    return dict(
        zip(_distinct(names), weights[:, 0].tolist() if weights.shape[1] == 1 else weights, strict=True)
    )


def _column_names(svm: Any, steps: Any) -> list[str]:
    vectors = svm._expansion.vectors
    width = getattr(svm, "n_features_in_", len(x) if isinstance(x := next(iter(vectors[:1])), tuple) else 0)
    names = getattr(svm, "feature_names_in_", ())
    if not len(names) and steps and all(hasattr(step, "get_feature_names_out") for step in steps):
        names = steps.get_feature_names_out()
    return list(map(str, names)) if len(names) else [f"x{position}" for position in range(width)]


def _distinct(names: list[str]) -> list[str]:
    """Two parts of a sum may have a feature of one name."""
    seen = Counter[str]()
    for at, name in enumerate(names if len(set(names)) < len(names) else ()):
        seen[name] += 1
        names[at] += f" ({seen[name]})" if seen[name] > 1 else ""
    return names
