import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from kernelreg import SVC, RowError, get_kernel, kernel, load, save, series
from tests.builtin.samples import by_definition, samples


def log_alignments(x, y, sigma):
    local = -cdist(np.c_[x], np.c_[y], "sqeuclidean") / (2 * sigma**2)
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


rng = np.random.default_rng(0)
RAGGED = [rng.normal(size=(length, 3)) for length in (9, 12, 4, 12, 7, 10)]
PADDED = np.array([np.pad(x, ((0, 12 - len(x)), (0, 0)), constant_values=np.nan) for x in RAGGED])
LAYOUTS = {
    "tslearn's list": RAGGED,
    "aeon's list": [x.T for x in RAGGED],
    "tslearn's array": PADDED,
    "aeon's array": PADDED.transpose(0, 2, 1),
    "said": series(PADDED.transpose(0, 2, 1), time_axis=2),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_channels_in_any_layout(layout):
    logs = by_definition(lambda x, y: log_alignments(x, y, 2), RAGGED)
    expected = np.exp(logs - np.add.outer(np.diag(logs), np.diag(logs)) / 2)
    assert_allclose(get_kernel("global_alignment(sigma=2)").gram(LAYOUTS[layout]), expected, rtol=1e-10)


def test_one_channel_in_any_layout():
    gram = get_kernel("global_alignment").gram
    for X in (PADDED[:, :, 0], PADDED[:, :, :1], PADDED[:, None, :, 0]):
        assert_allclose(gram(X), gram([x[:, 0] for x in RAGGED]))


def test_a_model_knows_its_channels(tmp_path):
    short, y = rng.normal(size=(8, 2, 5)), [0, 1] * 4  # fewer steps than channels
    save(SVC(kernel="global_alignment").fit(series(short, time_axis=1), y), tmp_path / "model")
    model = load(tmp_path / "model")
    expected = model.decision_function(series(short, time_axis=1))
    for X in (short, short.transpose(0, 2, 1), list(short)):
        assert_allclose(model.decision_function(X), expected)
    with pytest.raises(RowError, match="Row 0 has 3 channels, where the others have 5"):
        model.predict(PADDED)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([np.ones((10, 2)), np.ones((10, 3))], "Row 1 has 3 channels, where the others have 2"),
        ([np.ones((10, 2)), np.ones(10)], "Row 1 has 1 channels"),
        (np.ones((2, 4, 4)), "time_axis"),
        ([[1, 2], [np.nan, np.nan]], "Row 1 has NaN"),
        ([[[1, 2], [3, np.nan], [5, 6]]] * 2, "Row 0 has NaN"),
    ],
)
def test_series_that_do_not_fit_together(X, message):
    with pytest.raises(RowError, match=message):
        SVC(kernel="global_alignment").fit(X, [0, 1])


def test_a_plain_function_gets_time_by_channels():
    means = kernel(lambda x, y: x.mean(axis=0) @ y.mean(axis=0), domain="series")
    model = SVC(kernel=means).fit(LAYOUTS["aeon's array"], [0, 1] * 3)
    table = [x.mean(axis=0) for x in RAGGED]
    expected = SVC(kernel="linear").fit(table, [0, 1] * 3).decision_function(table)
    assert_allclose(model.decision_function(RAGGED), expected, atol=5e-3)
