"""`tune` as an estimator, for pipelines and nested cross-validation."""

from copy import deepcopy
from typing import Any, Self

from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from kernelreg.estimators.tuning.search import tune


def _of_the_best(name: str) -> Any:
    def method(self: "TuneCV", X: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)(X)

    method.__name__, method.__doc__ = name, f"The best estimator's `{name}`."
    return available_if(lambda self: hasattr(getattr(self, "best_estimator_", self.estimator), name))(method)


class TuneCV(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Runs `tune` in `fit`, takes on its attributes, and predicts with the best model."""

    best_estimator_: Any

    def __init__(self, estimator: Any, grid: Any = None, cv: Any = 5, scoring: Any = None) -> None:
        self.estimator, self.grid, self.cv, self.scoring = estimator, grid, cv, scoring

    def __sklearn_tags__(self) -> Any:
        return deepcopy(get_tags(self.estimator))

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        self.__dict__.update(
            vars(tune(self.estimator, X, y, self.grid, self.cv, self.scoring, groups, sample_weight))
        )
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """By `scoring`."""
        check_is_fitted(self)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(check_scoring(self.best_estimator_, self.scoring)(self.best_estimator_, X, y, **weights))

    predict, decision_function = _of_the_best("predict"), _of_the_best("decision_function")
    predict_proba, predict_log_proba = _of_the_best("predict_proba"), _of_the_best("predict_log_proba")

    classes_ = property(lambda self: self.best_estimator_.classes_)
    n_features_in_ = property(lambda self: self.best_estimator_.n_features_in_)
    feature_names_in_ = property(lambda self: self.best_estimator_.feature_names_in_)
