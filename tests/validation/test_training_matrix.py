"""A kernel that is not proved is tested on the training rows: faults are refused, and rounding is not."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score

import kernelreg
from kernelreg import SVC, Gram, InvalidKernelError, OneClassSVM, kernel, validate
from kernelreg.kernels.function import bare
from kernelreg.validation.gate import Admitted

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 4))
y = (X[:, 0] * X[:, 1] > 0).astype(int)
BITS = (rng.random((300, 64)) < rng.uniform(0.05, 0.5, (300, 1))).astype(float)
BITS[:, 0] = 1


def refusal(model, *data):
    with pytest.raises(InvalidKernelError) as caught:
        model.fit(*data)
    return caught.value.report


def kulczynski(A, B):
    shared = A @ B.T
    return (shared / A.sum(axis=1)[:, None] + shared / B.sum(axis=1)) / 2


def local_alignment(s, t):
    best, above = 0, [0] * (len(t) + 1)
    for a in s:
        row = [0]
        for j, b in enumerate(t):
            row.append(max(0, above[j] + (4 if a == b else -1), above[j + 1] - 3, row[j] - 3))
        best, above = max(best, *row), row
    return best


@pytest.mark.parametrize("similarity", [kulczynski, lambda A, B: 2 * kulczynski(A, B) - 1])
def test_an_indefinite_matrix_is_refused_however_it_comes(similarity):
    labels, K = BITS[:, 1], similarity(BITS, BITS)
    for k, data in [(similarity, BITS), ("precomputed", K)]:
        report = refusal(SVC(kernel=k), data, labels)
        assert report.verdict == "not_psd"
        assert "centered" not in str(report)
        assert len(report.rows) <= 12
        assert np.linalg.eigvalsh(K[np.ix_(report.rows, report.rows)])[0] < -1e-4
    assert SVC(kernel=kernelreg.clip(similarity)).fit(BITS, labels).score(BITS, labels) > 0.6


def test_an_alignment_score_is_refused():
    peptides = ["".join(rng.choice(list("ACDEFGHIKL"), 7)) for _ in range(150)]
    report = refusal(SVC(kernel=kernel(local_alignment, domain="string")), peptides, y)
    K = [[local_alignment(s, t) for t in report.witness] for s in report.witness]
    assert np.linalg.eigvalsh(K)[0] < -1e-3


def test_centring_is_advised_only_where_it_trains():
    def negative_distance(A, B):
        return -cdist(A, B)

    assert "centered(" in str(refusal(SVC(kernel=negative_distance), X, y))
    assert SVC(kernel=kernelreg.centered(negative_distance), C=10).fit(X, y).score(X, y) > 0.9
    assert "centered(" not in str(refusal(OneClassSVM(kernel=negative_distance), X))


@pytest.mark.parametrize("width", [384, 768, 1536])
def test_float32_cosine_trains_at_any_width(width):
    def cosine(A, B):
        A, B = (np.float32(Z) / np.linalg.norm(np.float32(Z), axis=1, keepdims=True) for Z in (A, B))
        return A @ B.T

    embeddings = (rng.normal(size=(150, width)) + 0.3 * y[:, None]).astype(np.float32)
    assert SVC(kernel=cosine).fit(embeddings, y).score(embeddings, y) > 0.95
    guarded = kernel(lambda A, B: cosine(A + 1e-3, B + 1e-3), block=True, dim=width)
    assert SVC(kernel=guarded).fit(embeddings, y).score(embeddings, y) > 0.95


@pytest.mark.parametrize("stored", [np.float32, lambda K: K.round(4)], ids=["float32", "four decimals"])
@pytest.mark.parametrize("n", [20, 150, 1200])
def test_a_stored_matrix_trains(stored, n):
    points = rng.normal(size=(n, 3))[rng.integers(n, size=n)]  # with duplicates
    for K in (rbf_kernel(points, gamma=0.05), points @ points.T):
        assert SVC(kernel="precomputed").fit(stored(K), np.arange(n) % 2).report_.tested_rows == n


def test_a_value_may_be_a_tensor_of_no_dimensions():
    class Tensor:
        shape, ndim = (), 0

        def __init__(self, value):
            self.value = value

        def __float__(self):
            return self.value

        def __array__(self, dtype=None, copy=None):
            return np.array(self.value, dtype)

    k = kernel(lambda a, b: Tensor(float(np.exp(-np.sum((a - b) ** 2)))))
    expected = SVC(kernel="rbf(gamma=1)").fit(X[:40], y[:40]).decision_function(X[40:50])
    assert SVC(kernel=k).fit(X[:40], y[:40]).decision_function(X[40:50]) == pytest.approx(expected, abs=5e-3)


def test_a_measured_matrix_trains_by_the_repair_that_its_refusal_names(tmp_path):
    noise = rng.normal(scale=0.02, size=(150, 150))
    K = rbf_kernel(X) + (noise + noise.T) / 2
    assert "clip(precomputed)" in str(refusal(SVC(kernel="precomputed"), K, y))
    model = SVC(kernel="clip(precomputed)", C=10).fit(K[:100, :100], y[:100])
    values, vectors = np.linalg.eigh(K[:100, :100])
    projection = vectors[:, values > 0] @ vectors[:, values > 0].T
    reference = SVC(kernel="precomputed", C=10).fit(K[:100, :100] @ projection, y[:100])
    expected = reference.decision_function(K[100:, :100] @ projection)
    kernelreg.save(model, tmp_path / "model")
    for each in (model, kernelreg.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert each.decision_function(K[100:, :100]) == pytest.approx(expected, abs=0.02)
    assert cross_val_score(SVC(kernel="clip(precomputed)", C=10), K, y, cv=3).mean() > 0.7


def test_a_costly_kernel_is_asked_for_each_pair_about_once():
    asked = []

    def costly(A, B):
        asked.append(len(A) * len(B))
        return rbf_kernel(A, B)

    SVC(kernel=costly).fit(X[:60], y[:60])
    assert sum(asked) < 1.5 * 60**2
    asked.clear()
    kernelreg.tune(SVC(kernel=costly), X[:60], y[:60], grid={"C": [0.1, 1, 10, 100]})
    assert sum(asked) < 1.5 * 60**2


def one_bad_triple(A, B):
    """Valid but for the rows marked 1, 2 and 3, and with no entry out of bounds."""
    a, b = A[:, -1:], B[:, -1]
    K = rbf_kernel(A[:, :-1], B[:, :-1]) * (a + b == 0)
    return np.where(a * b > 0, np.where(a == b, 1, -0.6), K)


def test_above_the_limit_support_vectors_are_tested_first():
    points = np.column_stack([rng.normal(size=(5000, 2)), np.zeros(5000)])
    labels = points[:, 0] > 0
    assert SVC(kernel=one_bad_triple).fit(points, labels).report_.tested_rows == 2000
    points[[1001, 2003, 4007], -1], labels[[1001, 2003, 4007]] = [1, 2, 3], True
    model = SVC(kernel=one_bad_triple)
    assert {1001, 2003, 4007} <= set(refusal(model, points, labels).rows)
    assert not hasattr(model, "support_")


def test_the_solver_hands_back_rows_on_which_it_meets_negative_curvature(monkeypatch):
    def one_bad_pair(A, B):
        return rbf_kernel(A[:, :2], B[:, :2]) + 5 * (A[:, 2:] * B[:, 2] == -35)

    monkeypatch.setattr(Admitted, "confirm", lambda *_: None)
    points = np.column_stack([rng.normal(size=(3000, 2)), np.zeros(3000)])
    labels = points[:, 0] > 0
    points[1001:1021, 2], points[2003:2023, 2] = 5, -7
    labels[1001:1021], labels[2003:2023] = ~labels[1001:1021], ~labels[2003:2023]
    Admitted(bare(one_bad_pair), points)  # the checks before solving miss them
    assert {5, -7} <= set(points[list(refusal(SVC(kernel=one_bad_pair), points, labels).rows), 2])


def test_validate_tests_rows_from_all_over_the_data():
    points = np.column_stack([rng.normal(size=(6000, 2)), np.zeros(6000)])
    assert validate(one_bad_triple, points).tested_rows == 2000
    points[-60:, -1] = rng.integers(1, 1000, 60)
    assert max(validate(one_bad_triple, points).rows) >= 5940


def test_a_shared_gram_matrix_is_tested_whole():
    points = np.column_stack([X, np.zeros(150)])
    points[[5, 70, 149], -1] = [1, 2, 3]
    with pytest.raises(InvalidKernelError, match="149"):
        Gram(one_bad_triple).fit_transform(points)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: np.exp(-np.sum(np.where((a == -999) | (b == -999), 0, a - b) ** 2)),
        lambda a, b: (
            np.exp(-np.sum((a - b) ** 2)) * (1 + (min(a[0], b[0]) < 1e7 < max(a[0], b[0])) * 9)
            + (max(a[0], b[0]) > 1e7)
        ),
    ],
    ids=["missing-value code", "branch"],
)
def test_a_fault_at_a_constant_is_found(function):
    assert not validate(function_kernel := kernel(function)).ok
    assert not refusal(SVC(kernel=function_kernel), X, y).ok


def test_a_fault_along_one_of_many_columns_is_found():
    weights = np.where(np.arange(40) == 37, -0.05, 1)
    assert not validate(kernel(lambda a, b: np.exp(-weights @ (a - b) ** 2), dim=40)).ok


def test_a_radial_kernel_beyond_its_dimension_is_found():
    def askey(a, b):
        return max(0, 1 - np.linalg.norm(a - b)) ** 2

    assert validate(kernel(askey, dim=3)).ok
    assert validate(kernel(askey, dim=5)).verdict == "not_psd"


def test_a_round_diagonal_does_not_pass_for_a_printed_matrix():
    rows, fault = rng.normal(size=(2000, 5)), rng.choice([-1.0, 1.0], 2000)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    K = 0.0201 * rows @ rows.T - 1e-6 * np.outer(fault, fault)  # an eigenvalue of about -0.002
    np.fill_diagonal(K, 0.0201)
    with pytest.raises(InvalidKernelError):
        SVC(kernel="precomputed").fit(K, rows[:, 0] > 0)
