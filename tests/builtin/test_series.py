import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kernelreg import get_kernel
from tests.builtin.samples import by_definition, samples


def log_alignments(x, y, sigma):
    local = -(np.subtract.outer(x, y) ** 2) / (2 * sigma**2)
    local -= np.log(2 - np.exp(local))
    table = np.full((len(x) + 1, len(y) + 1), -np.inf)
    table[0, 0] = 0
    for i, j in np.ndindex(local.shape):
        table[i + 1, j + 1] = local[i, j] + np.logaddexp.reduce(
            [table[i, j], table[i + 1, j], table[i, j + 1]]
        )
    return table[-1, -1]


@pytest.mark.parametrize("sigma", [0.2, 1, 30])
def test_global_alignment(sigma):
    X = samples("series", 6)
    logs = by_definition(lambda x, y: log_alignments(x, y, sigma), X)
    expected = np.exp(logs - np.add.outer(np.diag(logs), np.diag(logs)) / 2)
    assert_allclose(get_kernel("global_alignment", sigma=sigma).gram(X), expected, rtol=1e-10, atol=1e-300)


@pytest.mark.parametrize(("n", "m"), [(406, 406), (406, 700), (5000, 4900)])
def test_long_constant_series_give_the_ratio_of_delannoy_numbers(n, m):
    def log_paths(a, b):
        term = total = 1
        for k in range(1, min(a, b)):
            term = term * 2 * (a - k) * (b - k) // k**2
            total += term
        return math.log(total)

    expected = math.exp(log_paths(n, m) - (log_paths(n, n) + log_paths(m, m)) / 2)
    assert get_kernel("global_alignment")(np.ones(n), np.ones(m)) == pytest.approx(expected, rel=1e-9, abs=0)


def test_values_far_apart_give_zero():
    assert get_kernel("global_alignment").gram([[0, 1e200], [-1e200]]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.filterwarnings("ignore")
def test_matches_tslearn():
    metrics = pytest.importorskip("tslearn.metrics")
    X = samples("series", 5)
    expected = by_definition(lambda x, y: metrics.gak(x, y, sigma=2), X)
    assert_allclose(get_kernel("global_alignment(sigma=2)").gram(X), expected)
