"""A weight for each part of a sum, by ℓ₂-norm multiple kernel learning (Kloft and others, 2011).

Each part is first scaled to unit variance in its feature space. The method then alternates between an SVM
and the update θₘ ∝ ‖wₘ‖^(2/3), which is closed form. It never reaches zero, so the SVM is fitted to each half
of the rows, and a part that tells nothing about the other half is dropped.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kernelreg.data.samples import Array, Samples, count
from kernelreg.errors import InputError, NotSeparableError, PrecisionError, RowError, among
from kernelreg.estimators import pairs
from kernelreg.evaluation.precision import Ladder
from kernelreg.kernels.combining.algebra import Scaled, Shifted, Sum
from kernelreg.kernels.combining.columns import On
from kernelreg.kernels.kernel import Kernel

# Rows that the weights are learnt from. With many more, further rounds cost little beside the final fit.
MOST_ROWS, MOST_ROUNDS = 10_000, 3
VARIANCE_ROWS = 128
# A part stays if its held-out evidence is this many standard errors above none. Both halves see the
# same chance likeness between them, so for a useless part this is about 2.8 true ones.
EVIDENCE = 4.0
# The mean variance of a weighted part: about rbf's, so that C keeps its meaning.
VARIANCE = 0.75

# Fits an estimator with this kernel to these rows.
Fit = Callable[[Kernel, Array], Any]


def summands(kernel: Kernel) -> list[Kernel]:
    """The parts of a sum, without any weights that they have."""
    if type(kernel) in (Sum, Scaled, Shifted):
        return [each for part in kernel.parts for each in summands(part)]
    if type(kernel) is On:
        return [kernel._with_parts([part]) for part in summands(kernel.inner)]
    return [kernel]


def weighted_sum(parts: list[Kernel], weights: Array) -> Kernel:
    terms = [Scaled(part, weight=weight) for part, weight in zip(parts, weights, strict=True) if weight]
    return Sum(*terms) if len(terms) > 1 else terms[0]


class _Part:
    """One fitted part's values on the rows that are learnt from."""

    def __init__(self, kernel: Kernel, X: Samples) -> None:
        rows = kernel.prepare(X)
        plan, terms = kernel._plan(count(X) ** 2 // 2, rows).terms(rows)
        self.evaluator = plan.exact(terms)
        if plan.formula and count(X) > 600:
            self.evaluator = next(Ladder(plan, terms, plan.diagonal(terms)).rungs()).evaluator
        few = self.evaluator.rows[np.arange(0, count(X), count(X) // VARIANCE_ROWS + 1)]
        gram = self.evaluator.fill(few, few).astype(np.float64)
        self.variance = gram.diagonal().mean() - gram.mean()
        if not self.variance > 1e-6 * np.abs(gram).max():  # it may be flat, or have just a few rare values
            self.variance = np.abs(plan.diagonal(terms)).max() or 1.0

    def sums(self, support: Array, weights: Any) -> Array:
        own: Any = self.evaluator
        return np.asarray(own.sums(own.rows[support], own.encode_weights(weights), own.rows))


def learnt_weights(kernels: list[Kernel], X: Samples, y: Array, weights: Array, fit: Fit) -> Array:
    """`y` holds class numbers or a regression's targets, and `weights` are the rows' in the loss."""
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    rows = rows[np.argsort(y[rows], kind="stable")]  # so that every other row makes a stratified half
    with among(rows), np.errstate(all="ignore"):
        parts = [_Part(kernel, X[rows]) for kernel in kernels]
    variances = np.nan_to_num([part.variance for part in parts], nan=1.0, posinf=1.0)
    shares: Array = np.ones(len(parts))
    targets = y[rows, None] if y.dtype.kind == "f" else y[rows, None] == np.arange(y.max() + 1)
    # With too few rows to fit a half, the parts stay equal. Any real fault shows again in the final fit.
    with suppress(_TooFew):
        for step in range(min(MOST_ROUNDS, max(1, (len(y) // MOST_ROWS) ** 2))):
            scales = VARIANCE * shares / variances
            held_out, norms = _by_halves(weighted_sum(kernels, scales), parts, scales, rows, targets, fit)
            kept: Array = shares > 0 if step else _telling(held_out, targets, weights[rows])
            if (norms * kept).any():
                shares = np.cbrt(norms * variances) * kept
                shares /= shares[shares > 0].mean()
    return np.array([float(f"{weight:.3g}") for weight in VARIANCE * shares / variances])


class _TooFew(Exception):
    """A half of the rows cannot be fitted."""


def _by_halves(
    kernel: Kernel, parts: list[_Part], scales: Array, rows: Array, targets: Array, fit: Fit
) -> tuple[Array, Array]:
    """Each part's score of each row and class from the half that lacks the row, and each part's ‖w‖²."""
    held_out, norms = np.zeros((len(parts), *targets.shape)), np.zeros(len(parts))
    for half in (0, 1):
        try:
            with among(rows[half::2]):
                model = fit(kernel, rows[half::2])
        except RowError:
            raise
        except (InputError, NotSeparableError, PrecisionError):
            raise _TooFew from None
        support, coefficients = half + 2 * model.support_, model._expansion.weights
        if hasattr(model, "classes_"):  # a class's w is the sum over its pairs
            sides = pairs.differences(np.eye(targets.shape[1])[model.classes_])
            coefficients = coefficients @ csr_array(-sides if len(model.classes_) == 2 else sides)
        for at in np.flatnonzero(scales) if len(support) else ():
            values = scales[at] * parts[at].sums(support, coefficients)
            norms[at] += scales[at] * max(0, np.vdot(coefficients.toarray(), values[support]))
            held_out[at, 1 - half :: 2] = values[1 - half :: 2] - values[1 - half :: 2].mean(axis=0)
    return held_out, norms


def _telling(scores: Array, targets: Array, weights: Array) -> Array:
    """Which parts bear on the targets, alone or beside the others. The weakest goes first."""
    roots = np.sqrt(weights)[:, None]
    scores, targets = scores * roots, (targets - np.average(targets, 0, weights)) * roots
    sizes = np.sqrt(np.einsum("pij,pij->p", scores, scores))
    kept = [at for at, size in enumerate(sizes) if size > 1e-6 * sizes.max()]
    while len(kept) > 1:
        own = scores[kept] / sizes[kept, None, None]
        alone = np.einsum("pij,ij->pi", own, targets)
        inverse = np.linalg.pinv(np.tensordot(own, own, ((1, 2), (1, 2))), hermitian=True)
        slopes = inverse @ alone.sum(axis=1)
        influence = inverse @ np.einsum("pij,ij->pi", own, targets - np.tensordot(slopes, own, 1))
        evidence = np.maximum(
            alone.sum(axis=1) / (np.linalg.norm(alone, axis=1) + 1e-300),
            slopes / (np.linalg.norm(influence, axis=1) + 1e-300),
        )
        if evidence.min() > EVIDENCE:
            break
        if evidence.max() < EVIDENCE and len(kept) == 2:  # nothing tells, so nothing is known to be useless
            return np.asarray(sizes > 0)
        del kept[evidence.argmin()]
    return np.isin(np.arange(len(scores)), kept)
