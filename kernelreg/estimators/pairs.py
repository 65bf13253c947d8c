"""One-versus-one bookkeeping. Pairs of classes go by `pair_number`."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kernelreg.data.samples import Array, dense
from kernelreg.solver.problem import pair_number


@lru_cache(maxsize=8)
def members(classes: int) -> tuple[Array, ...]:
    """The first and the second class of each pair."""
    return np.triu_indices(classes, 1)


def class_count(pairs: int) -> int:
    return math.isqrt(2 * pairs) + 1


def both(marked: Array) -> Array:
    first, second = members(len(marked))
    return np.asarray(marked[first] & marked[second])


def differences(values: Array) -> Array:
    first, second = members(len(values))
    return np.asarray(values[first] - values[second])


@lru_cache(maxsize=8)
def _incidence(pairs: int) -> Any:
    """Classes × pairs: 1 for a pair's first class and -1 for its second."""
    places = np.concatenate(members(class_count(pairs))), np.tile(np.arange(pairs), 2)
    matrix = csr_array((np.repeat([1.0, -1.0], pairs), places))
    return matrix.toarray() if pairs < 1000 else matrix


def votes(first_wins: Array) -> Array:
    """Rows × classes. Class c is second in c pairs, and has their votes unless it loses them."""
    incidence = _incidence(first_wins.shape[1])
    return np.asarray((incidence @ first_wins.T.astype(np.float64)).T + np.arange(incidence.shape[0]))


def class_scores(values: Array) -> Array:
    """The votes, with ties broken by summed decision values squeezed into (−⅓, ⅓), as scikit-learn does."""
    confidence = (_incidence(values.shape[1]) @ values.T).T
    return np.asarray(votes(values >= 0) + confidence / (3 * (np.abs(confidence) + 1)))


def unpack(dual_coef: Any, n_support: Array) -> Any:
    """scikit-learn's `dual_coef_` as a CSR matrix of support vectors × outputs.

    There a support vector has one coefficient against each class but its own, in order.
    """
    packed, classes = dense(dual_coef).T, len(n_support)
    vectors, against = np.nonzero(packed)
    own = np.repeat(np.arange(classes), n_support)[vectors]
    other = against + (against >= own)
    first, second = np.minimum(own, other), np.maximum(own, other)
    outputs = pair_number(first, second, classes)
    starts = np.searchsorted(vectors, np.arange(len(packed) + 1))
    shape = len(packed), max(1, classes * (classes - 1) // 2)
    return csr_array((packed[vectors, against], outputs, starts), shape)
