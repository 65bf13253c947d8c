"""The five support vector machines as instances of the one QP. `weights` are positive, one for each row."""

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.errors import InputError
from kernelreg.solver.problem import Problem


def c_classification(rows: Array, sign: Array, weights: Array, C: float) -> Problem:
    bound = sign * weights * C
    return Problem(rows, sign, np.minimum(bound, 0), np.maximum(bound, 0), np.zeros(len(rows)))


def nu_classification(rows: Array, sign: Array, weights: Array, nu: float) -> Problem:
    # A fold of a feasible problem can fall just short of ν.
    half = min(nu * weights.sum() / 2, weights[sign > 0].sum(), weights[sign < 0].sum())
    start = np.zeros(len(rows))
    for side in (1, -1):
        start[sign == side] = side * _pour(half, weights[sign == side])
    bound = sign * weights
    lower, upper, group = np.minimum(bound, 0), np.maximum(bound, 0), (sign < 0).astype(np.int8)
    return Problem(rows, np.zeros(len(rows)), lower, upper, start, group=group, free_margin=True)


def check_nu(nu: float, class_weights: Array) -> None:
    """Each class of a pair must be heavy enough to carry half of ν."""
    lightest, heaviest = class_weights.min(), class_weights.max()
    largest = 2 * lightest / (lightest + heaviest)
    if nu > largest * (1 + 1e-12):
        shown = float(f"{largest:.4g}")
        shown = shown if shown <= largest * (1 + 1e-12) else shown - 10 ** (np.floor(np.log10(largest)) - 3)
        raise InputError(f"The specified nu is infeasible: with these classes it can be at most {shown:.4g}.")


def epsilon_regression(rows: Array, target: Array, weights: Array, C: float, epsilon: float) -> Problem:
    return Problem(rows, target, -C * weights, C * weights, np.zeros(len(rows)), float(epsilon))


def nu_regression(rows: Array, target: Array, weights: Array, C: float, nu: float) -> Problem:
    """Each row has a variable above zero and one below. The tube's width is their groups' difference."""
    if np.isinf(C):
        raise InputError(
            "NuSVR needs a finite C, since nu fixes the sum of its coefficients as a share of C."
        )
    bound, zeros = C * weights, np.zeros(len(rows))
    start = _pour(nu * bound.sum() / 2, bound)
    lower, upper, group = np.append(zeros, -bound), np.append(bound, zeros), np.repeat([0, 1], len(rows))
    return Problem(
        np.tile(rows, 2),
        np.tile(target, 2),
        lower,
        upper,
        np.append(start, -start),
        group=group.astype(np.int8),
    )


def one_class(rows: Array, weights: Array, nu: float) -> Problem:
    zeros = np.zeros(len(rows))
    return Problem(rows, zeros, zeros, weights, _pour(nu * weights.sum(), weights))


def _pour(total: float, capacity: Array) -> Array:
    """Fill the capacities one after another, in an order that is spread over the rows."""
    order = np.argsort(np.arange(len(capacity)) * 0.6180339887498949 % 1)
    left = total - (np.cumsum(capacity[order]) - capacity[order])
    poured = np.empty(len(capacity))
    poured[order] = np.where(
        left > capacity[order] - 1e-13 * total, capacity[order], left * (left > 1e-13 * total)
    )
    return poured
