"""Rules that fit a scale parameter to the data."""

from collections.abc import Callable

import numpy as np

from kernelreg.data.geometry import row_sums, squared_norms
from kernelreg.data.samples import Array, Samples, is_sparse, spans

Rule = Callable[[Samples, Array | None], float]

# Enough rows to know a mean distance to a few per cent.
SAMPLE_SIZE = 256


def inverse_variance(X: Samples, weights: Array | None = None) -> float:
    """1 / (columns × variance of all entries), scikit-learn's gamma="scale", with weighted rows."""
    n, width = X.shape
    share = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    mean = share @ (X.sum(axis=1) if is_sparse(X) else X @ np.ones(width)) / width
    if is_sparse(X):
        stored = np.diff(X.indptr)
        spread = np.repeat(share, stored) @ (X.data - mean) ** 2 + share @ (width - stored) * mean**2
    elif (spread := share @ squared_norms(X) - width * mean**2) < width * mean**2:  # it lost digits
        spread = 0.0
        for rows in spans(n, max(1, 2**15 // width)):  # pieces that stay in the processor's cache
            centred = X[rows] - mean
            spread += share[rows] @ squared_norms(centred)
    # A spread at the rounding level of the mean is constant data.
    return float(1 / spread) if width * (1e-15 * mean) ** 2 + 1e-300 < spread < np.inf else 1.0


def inverse_mean_distance(distances: Callable[[Samples, Samples], Array]) -> Rule:
    """A rule: 1 / the mean of `distances` between two rows, estimated on a sample of the rows."""

    def rule(X: Samples, weights: Array | None = None) -> float:
        rows, share = _summary(X, np.ones(X.shape[0]) if weights is None else weights)
        mean = share @ distances(X[rows], X[rows]) @ share
        return float(1 / mean) if 1e-300 < mean < np.inf else 1.0

    return rule


def _summary(X: Samples, weights: Array) -> tuple[Array, Array]:
    """A few rows and their shares, which depend on neither the rows' order nor how weights are spelled.

    The distinct rows are lined up along one direction, and picked at even steps of their summed weight.
    """
    if is_sparse(X):
        places = row_sums(type(X)((X.data * np.cos(X.indices + 1.0), X.indices, X.indptr), shape=X.shape))
    else:
        places = np.einsum("ij,j->i", X, np.cos(np.arange(X.shape[1]) + 1.0))
    rows = np.flatnonzero(weights)
    _, first, distinct = np.unique(places[rows], return_index=True, return_inverse=True)
    rows, shares = rows[first], np.bincount(distinct, weights[rows])
    if len(rows) > SAMPLE_SIZE:
        steps = (np.arange(SAMPLE_SIZE) + 0.5) * (shares.sum() / SAMPLE_SIZE)
        picked, shares = np.unique(np.searchsorted(shares.cumsum(), steps), return_counts=True)
        rows = rows[picked]
    return rows, shares / shares.sum()


def drawn(weights: Array, most: int, seed: int) -> Array:
    """Row numbers, in order: at most this many of the rows that the weights stand for."""
    rng, rows = np.random.default_rng(seed), np.flatnonzero(weights)
    copies = weights[rows]
    if (copies == copies.round()).all() and len(rows) < copies.sum() < 1e9:
        counts = rng.multivariate_hypergeometric(copies.astype(np.int64), int(min(most, copies.sum())))
        return rows.repeat(counts)
    shares = None if (copies == copies[:1]).all() else copies / copies.sum()
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False, p=shares))
