"""Checks of a kernel as a piece of code: it returns numbers, the same ones however it is asked."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from kernelreg.data.domains import Undeclared
from kernelreg.data.samples import Array, Samples, count, dense, each, is_sparse, objects
from kernelreg.errors import InputError
from kernelreg.kernels.function import FunctionKernel
from kernelreg.kernels.kernel import Kernel
from kernelreg.validation.fault import Fault, found, gaps, worst
from kernelreg.validation.report import Verdict, plain
from kernelreg.validation.trial import COARSE, DOUBLE, SINGLE, Trial, attempt


def failure(trial: Trial, X: Samples, error: Exception) -> Fault:
    """Find the sample or pair on which the kernel raises."""
    n = count(X)
    for i, j in [*((i, i) for i in range(n)), *product(range(min(n, 64)), repeat=2)]:
        try:
            trial.block(trial.kernel.prepare(X[i : i + 1]), trial.kernel.prepare(X[j : j + 1]))
        except Exception as own:
            return wrong_type(trial, X, [(i, j)]) or raised(X, own).on([i, j])
    return raised(X, error)


def raised(X: Samples, error: Exception) -> Fault:
    if isinstance(error, InputError) and " returned " in str(error):
        return found(Verdict.WRONG_TYPE, X, detail=str(error))
    return found(Verdict.RAISES, X, detail=f"{type(error).__name__}: {error}")


def wrong_type(trial: Trial, X: Samples, pairs: list[tuple[int, int]]) -> Fault | None:
    """A scalar kernel's own results, before numpy turns None or "1" into a float."""
    if trial.kernel.vectorised or isinstance(trial.kernel.domain, Undeclared):
        return None
    for i, j in pairs:
        try:
            value: Any = trial.kernel(*each(copied(X[[i, j]])))
        except Exception:
            return None
        if not _is_a_number(value):
            detail = f"It returned {value!r:.60}, of type {type(value).__name__}."
            return found(Verdict.WRONG_TYPE, X, detail=detail).on([i, j])
    return None


def _is_a_number(value: Any) -> bool:
    if hasattr(value, "__array__"):  # also JAX's and PyTorch's
        array = attempt(np.asarray, value)
        return array is not None and array.dtype.kind in "biuf" and array.size == 1
    return isinstance(value, Real)


def _is_mutable(x: Any) -> bool:
    return isinstance(x, np.ndarray | list | dict | set) or hasattr(x, "adj")


def copied(X: Samples) -> Samples:
    if not isinstance(X, np.ndarray) or X.dtype != object:
        return X.copy()
    return objects(deepcopy(x) if _is_mutable(x) else x for x in X)


def alteration(X: Samples, used: Samples) -> Fault | None:
    """`used` was a copy of X before the kernel had it."""
    if X.dtype == object:
        changed = [x is not y and _content(x) != _content(y) for x, y in zip(X, used, strict=True)]
    else:
        changed = dense((used != X).sum(axis=1)).tolist()
    rows = np.flatnonzero(changed)
    return found(Verdict.ALTERS_ARGUMENTS, X).on(rows[:2]) if len(rows) else None


def _content(x: Any) -> Any:
    return plain(x, describe=type)


def nondeterminism(trial: Trial, X: Samples, K: Array) -> Fault | None:
    """Evaluate again on the same prepared rows, which also shows a kernel that wears them out."""
    rows = trial.kernel.prepare(X)
    top = np.abs(K[np.isfinite(K)]).max(initial=0)
    for _ in range(1 if rows is X else 2):
        again = trial.block(rows, rows)
        gap = gaps(K, again)
        # Sums taken in another order may differ in their last digits.
        if gap.max() > top * DOUBLE and (gap.max() > top * SINGLE or (K.astype(np.float32) != K).any()):
            return found(Verdict.NONDETERMINISTIC, X, K, again).on(worst(gap))
    return None


def disagreement(trial: Trial, X: Samples, K: Array, every_pair: bool = False) -> Fault | None:
    """Compare the Gram matrix with each other way in which its values will be asked for."""
    for verdict, form, other in _forms(trial, X, K, every_pair):
        gap = gaps(K, other)
        # Two forms may work in different precisions.
        if gap.max() > COARSE * np.abs(K).max() and gap.max() > trial.slack(X, K, gap.max()):
            fault = found(verdict, X, K, other, detail=form)
            return fault if verdict == Verdict.BATCH_DEPENDENT else fault.on(worst(gap))
    return None


def _forms(trial: Trial, X: Samples, K: Array, every_pair: bool) -> Iterator[tuple[Verdict, str, Array]]:
    kernel, n = trial.kernel, len(K)
    rows = kernel.prepare(X)
    if n > 1 and (kernel.vectorised or rows is not X):
        other, cut = K.copy(), max(1, n // 3)
        other[:cut, cut:] = trial.block(kernel.prepare(X[:cut]), kernel.prepare(X[cut:]))
        other[cut:, :cut] = trial.block(rows[np.arange(cut, n)], rows[:cut])
        other[-1, -1] = trial.block(kernel.prepare(X[-1:]), kernel.prepare(X[-1:]))[0, 0]
        yield Verdict.BATCH_DEPENDENT, "", other
    other = K.copy()
    np.fill_diagonal(other, kernel.diagonal(rows))
    yield Verdict.BLOCK_MISMATCH, "diagonal", other
    if _has_two_forms(kernel):
        samples, other = list(each(dense(X) if is_sparse(X) else X)), K.copy()
        for i, j in product(range(n), repeat=2):
            if every_pair or (j - i) % n < 2:
                other[i, j] = kernel(samples[i], samples[j])
        yield Verdict.BLOCK_MISMATCH, "scalar form", other


def _has_two_forms(kernel: Kernel) -> bool:
    own_call = type(kernel).__call__ is not Kernel.__call__ and not isinstance(kernel, FunctionKernel)
    return own_call and kernel.vectorised and not isinstance(kernel.domain, Undeclared)
