"""One Gram matrix for all the folds of a search."""

from contextlib import suppress
from typing import Any

from sklearn.base import clone

from kernelreg.data.samples import Array, count
from kernelreg.errors import KernelregError
from kernelreg.estimators.kernel_choice import (
    DEFAULTS,
    is_pairwise,
    with_estimator_params,
)
from kernelreg.estimators.tuning.pipelines import steps_of, svm_of
from kernelreg.kernels.precomputed import Precomputed, row_numbers
from kernelreg.kernels.profile import is_all_formula
from kernelreg.validation.gate import Admitted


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
        if is_all_formula(kernel) or 2 * gram_bytes > svm.cache_size * 2**20 or kernel.fit(X) != kernel:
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
