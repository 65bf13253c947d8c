"""Rules that fit a scale parameter to the data."""

from collections.abc import Callable

import numpy as np

from kernelreg.core.data.samples import Array, Samples, is_sparse, spans
from kernelreg.core.parameters import Rule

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
    else:
        spread = 0.0
        for rows in spans(n, max(1, 2**15 // width)):  # pieces that stay in the processor's cache
            centred = X[rows] - mean
            spread += share[rows] @ np.einsum("ij,ij->i", centred, centred)
    # A spread at the rounding level of the mean is constant data.
    return float(1 / spread) if width * (1e-15 * mean) ** 2 + 1e-300 < spread < np.inf else 1.0


def inverse_mean_distance(distances: Callable[[Samples, Samples], Array]) -> Rule:
    """A rule: 1 / the mean of `distances` between two rows, estimated on a sample of the rows."""

    def rule(X: Samples, weights: Array | None = None) -> float:
        share = np.ones(X.shape[0]) if weights is None else weights
        rows = np.flatnonzero(share)
        if len(rows) > SAMPLE_SIZE:
            rows = np.random.default_rng(0).choice(rows, SAMPLE_SIZE, replace=False)
        share = share[rows] / share[rows].sum()
        mean = share @ distances(X[rows], X[rows]) @ share
        return float(1 / mean) if 1e-300 < mean < np.inf else 1.0

    return rule
