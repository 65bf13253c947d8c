"""What `validate` says, and the faults that lie in a kernel's forms, parameters or maps."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import kernelreg
from kernelreg import Kernel, between, choice, integer, kernel, validate
from tests.validation.cases import gauss


def test_a_refusal_gives_the_fewest_roundest_samples_and_a_repair():
    report = validate("sigmoid")
    assert [x.tolist() for x in report.witness] == [[1], [2]]
    assert report.message.splitlines() == [
        "sigmoid(gamma=1, coef0=0) is not positive semi-definite.",
        "  On x₁ = [1], x₂ = [2] its Gram matrix is [[0.762, 0.964], [0.964, 0.999]], "
        "with eigenvalue -0.091.",
        "  To train on the nearest valid kernel, use clip(sigmoid(gamma=1, coef0=0)).",
    ]
    assert not report


def test_a_pass_says_how_much_was_tried():
    report = validate(kernel(lambda X, Y: X @ Y.T, block=True, feature_map=lambda X: X))
    assert f"no violation in {report.probes:,} probes" in str(report)
    assert "tested, not proved" in str(report)
    assert (report.proved, report.proof) == (False, None)
    assert report.map_checked


def test_a_refusal_survives_pickling():
    error = pickle.loads(pickle.dumps(kernelreg.InvalidKernelError(validate("sigmoid(gamma=2)"))))
    assert error.report.verdict == "not_psd"
    assert "sigmoid(gamma=2" in str(error)


def test_the_repairs_that_refusals_name_pass():
    distance = kernel(lambda X, Y: -cdist(X, Y), block=True, name="distance", dim=2)
    assert "centered(distance)" in str(validate(distance))
    assert validate(kernelreg.centered(distance)).ok
    assert validate("clip(sigmoid)").ok
    assert validate("nystroem(sigmoid)").verdict == "not_psd"


def test_the_data_fixes_the_width():
    periodic = kernel(lambda X, Y: np.exp(-2 * np.sin(np.pi * cdist(X, Y)) ** 2), block=True)
    assert validate(periodic, [[0], [1]]).ok
    assert validate(periodic, [[0, 0], [1, 0], [0, 1]]).verdict == "not_psd"


def test_a_fault_that_only_the_data_shows_names_its_row():
    odd = kernel(lambda x, y: np.nan if x[0] * y[0] * 4 == 23870.25 else gauss(x, y), dim=1)
    X = np.arange(500.0)[:, None] / 4
    report = validate(odd, X)
    assert (report.verdict, report.rows) == ("non_finite", [309])
    assert "row 309" in str(report)


def test_every_letter_of_the_alphabet_is_tried():
    def score(s, t):
        return sum(1.0 if a == b else 1.5 * ({a, b} == {"W", "Y"}) for a in s for b in t)

    assert validate(kernel(score, domain=kernelreg.strings("ACGT"))).ok
    assert sorted(validate(kernel(score, domain=kernelreg.strings("ACGTWY"))).witness) == ["W", "Y"]
    assert not validate(kernel(score, domain="string"), ["ACGTW", "GGY"]).ok


def test_a_domain_without_examples_needs_data():
    least = kernel(min, domain=kernelreg.Domain("numbers"))
    with pytest.raises(kernelreg.InputError, match="no example samples"):
        validate(least)
    assert validate(least, [1, 2, 3]).ok
    assert not validate(least, [-1, 2, 3]).ok


def test_declared_ranges_are_swept_but_only_the_defaults_are_judged():
    @kernel(block=True, dim=1)
    def stable(X, Y, *, power=between(1, 0.5, 4), sign=choice(1, -1), repeats=integer(1)):  # noqa: B008
        return sign * np.exp(-repeats * cdist(X, Y) ** power)

    report = validate(stable)
    assert report.ok
    failing = [(name, value) for name, value, _ in report.failing_parameters]
    assert failing == [("power", 2.25), ("power", 3.125), ("power", 4), ("sign", -1)]
    assert "With power = 2.25, 3.125, 4 it is not_psd" in str(report)
    assert not validate(stable.with_params(power=3)).ok


class TwoForms(Kernel):
    dim = 2

    def __call__(self, x, y):
        return gauss(x, y)

    def block(self, A, B):
        return np.exp(-cdist(A, B, "sqeuclidean"))


class WrongBlock(TwoForms):
    def block(self, A, B):
        return super().block(A, B) ** 1.001


class InvalidBlockOnly(TwoForms):
    def block(self, A, B):
        return super().block(A, B) * (cdist(A, B) < 3)


class WrongDiagonal(TwoForms):
    def diagonal(self, A):
        return np.zeros(len(A))


class ScalesByBatch(TwoForms):
    __call__ = Kernel.__call__

    def prepare(self, X):
        return X - X.mean(axis=0)


@pytest.mark.parametrize(
    ("faulty", "verdict"),
    [
        (WrongBlock, "block_mismatch"),
        (InvalidBlockOnly, "block_mismatch"),
        (WrongDiagonal, "block_mismatch"),
        (ScalesByBatch, "batch_dependent"),
        (
            kernel(lambda X, Y: np.exp(-cdist(X, Y) / (1e-9 + cdist(X, Y).mean())), block=True),
            "batch_dependent",
        ),
        (kernel(lambda X, Y: X @ Y.T + 1e-3 * np.eye(len(X), len(Y)), block=True), "batch_dependent"),
        (kernel(lambda X, Y: X @ X.T, block=True), "wrong_type"),
        (kernel(lambda X, Y: np.abs(X, out=X) @ np.abs(Y).T, block=True), "alters_arguments"),
        (kernel(lambda a, b: a.pop() * 0 + 1 if a else 2, prepare=lambda x: [0] * 20), "nondeterministic"),
    ],
)
def test_forms_must_agree(faulty, verdict):
    assert validate(faulty).verdict == verdict


def test_forms_that_agree_pass():
    assert validate(TwoForms).ok


@pytest.mark.parametrize(
    ("feature_map", "words"),
    [
        (lambda x: [1, x[0], x[0] ** 2], "k(x₁, x₁) = 4, but φ(x₁)·φ(x₁) = 3."),
        (lambda x: np.array([1, 2**0.5 * x[0], x[0] ** 2]) / 2, "constant factor of 4 "),
        (lambda x: [2**0.5 * x[0], x[0] ** 2], "constant offset of 1 "),
        (lambda x: [x[1]], "IndexError"),
    ],
)
def test_a_wrong_map_is_explained(feature_map, words):
    report = validate(kernel(lambda X, Y: (1 + X @ Y.T) ** 2, block=True, dim=1, feature_map=feature_map))
    assert report.verdict == "feature_map_mismatch"
    assert words in str(report)


def test_a_huge_map_is_never_built():
    report = validate("polynomial(degree=9, coef0=1)", np.eye(40))
    assert report.ok
    assert "was not checked" in str(report)


def random_features(gamma, dim, length, seed, paired):
    rng = np.random.default_rng(seed)
    frequencies = rng.normal(0, (2 * gamma) ** 0.5, (length, dim))
    phases = rng.uniform(0, 2 * np.pi, length)
    if paired:
        frequencies, phases = (
            frequencies[: length // 2].repeat(2, axis=0),
            np.tile([0, np.pi / 2], length // 2),
        )
    return kernel(
        lambda X, Y: np.exp(-cdist(X, Y, "sqeuclidean")),
        block=True,
        dim=dim,
        feature_map=lambda x: (2 / length) ** 0.5 * np.cos(frequencies @ x + phases),
        approximate_map=True,
    )


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(("dim", "length"), [(1, 2000), (3, 500), (20, 100)])
def test_an_approximate_map_gets_a_statistical_test(dim, length, paired, monkeypatch):
    monkeypatch.setattr("kernelreg.validation.thorough.FULL", kernelreg.validation.search.Budget(block=5000))
    for seed in range(10):
        assert validate(random_features(1, dim, length, seed, paired), seed=seed).ok
        assert validate(random_features(1, dim, 8, seed, paired), seed=seed).ok
        report = validate(random_features(0.5, dim, length, seed, paired), seed=seed)
        assert report.verdict == "feature_map_mismatch"
        assert "false-alarm rate of 1e-06" in str(report)


def test_the_testing_helper_fails_with_the_witness():
    kernelreg.testing.check(kernelreg.get_kernel("linear"))
    with pytest.raises(AssertionError, match=r"x₁ = \[1\]"):
        kernelreg.testing.check(kernelreg.get_kernel("linear"), kernelreg.get_kernel("sigmoid(gamma=1)"))
