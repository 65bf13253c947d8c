"""Any registered kernel, for other estimators that accept a precomputed one."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kernelreg.data.samples import Array, count, own_copy
from kernelreg.errors import InputError, RowError
from kernelreg.estimators.kernel_choice import KernelUser, is_precomputed
from kernelreg.parallel.threads import limited
from kernelreg.validation.gate import Admitted


class Gram(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelUser):  # type: ignore[misc]
    """Turns samples into their kernel values against the training samples. `fit` validates the kernel."""

    def __init__(self, kernel: Any = "rbf", *, n_jobs: int | None = None) -> None:
        self.kernel, self.n_jobs = kernel, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        if is_precomputed(self.kernel):
            raise InputError('Gram computes kernel values, so its kernel cannot be "precomputed".')
        kernel, X = self._training_samples(X)
        with limited(self.n_jobs):
            admitted = Admitted(kernel.fit(X), X)
            admitted.confirm(np.empty(0, np.intp))
        self.kernel_, self.report_, self.samples_ = (
            admitted.kernel,
            admitted.report,
            own_copy(X.copy()),
        )
        self._n_features_out = count(X)
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self, "kernel_")
        with limited(self.n_jobs), np.errstate(over="ignore", invalid="ignore"):
            gram = self.kernel_.gram(self._new_samples(self.kernel_, X, self.samples_), self.samples_)
        if not (finite := np.isfinite(gram).all(axis=1)).all():
            raise RowError(int(finite.argmin()), f"makes {self.kernel_!r} overflow, or is undefined for it")
        return gram
