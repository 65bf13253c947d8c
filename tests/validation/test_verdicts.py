"""The verdict on each known kernel, and its witness checked from the bare function."""

import json

import numpy as np
import pytest

import kernelreg
from kernelreg.validation import thorough
from kernelreg.validation.gate import Admitted
from kernelreg.validation.probes import boxes, space_for
from kernelreg.validation.search import Budget
from tests.validation.cases import CASES

# These search in full. The others of their verdicts stop early, which keeps the suite quick.
IN_FULL = {"single_expanded", "exponential_remainder", "negative_square", "ten_columns_only"}
NEVER_SETTLED = {"valid", "conditionally_psd", "feature_map_mismatch"}
BY_NAME = {case.name: case for case in CASES}


def gram(k, points):
    return np.array([[k(x, y) for y in points] for x in points], dtype=float)


def assert_shown(case, points):
    if isinstance(points, boxes.Box):
        weights = boxes._weights(points.side, points.axes, points.alternating)
        values = [case.k(points[0], points[1] * m**0.5) for m in range(len(weights))]
        assert weights @ values < -1e-9
        return
    if case.verdict in ("wrong_type", "alters_arguments"):
        assert 1 <= len(points) <= 2
        return
    if case.verdict == "raises":
        with pytest.raises((ArithmeticError, LookupError, ValueError)):
            gram(case.k, points)
        return
    K = gram(case.k, points)
    clear = 1e-9 * np.abs(K).max()
    match case.verdict:
        case "non_finite":
            assert not np.isfinite(K).all()
        case "nondeterministic":
            assert any((gram(case.k, points) != K).any() for _ in range(10_000))
        case "asymmetric":
            assert np.abs(K - K.T).max() > clear
        case "conditionally_psd":
            assert np.linalg.eigvalsh(K)[0] < -clear * len(K)
        case "not_psd":
            centring = np.eye(len(K)) - 1 / len(K)
            assert np.linalg.eigvalsh(centring @ K @ centring)[0] < -clear * len(K)
        case "feature_map_mismatch":
            features = [case.feature_map(x) for x in points]
            assert len(set(map(len, features))) > 1 or not np.abs(K - gram(np.dot, features)).max() <= clear


@pytest.mark.parametrize(("seed", "case"), list(enumerate(CASES)), ids=[case.name for case in CASES])
@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_verdict_and_witness(seed, case, monkeypatch):
    if case.verdict in NEVER_SETTLED and case.name not in IN_FULL and case.domain != "binary":
        monkeypatch.setattr(thorough, "FULL", Budget(scalar=24_000))
        monkeypatch.setattr(thorough, "WIDTHS", (1 + seed % 3,) if case.verdict == "valid" else (2,))
    report = kernelreg.validate(case.kernel, seed=seed)
    assert report.verdict == case.verdict, report
    assert report.ok == (report.witness is None) == (case.verdict == "valid")
    json.dumps(report.to_dict(), allow_nan=False)
    if not report.ok:
        with np.errstate(all="ignore"):
            assert_shown(case, report.witness)


@pytest.mark.parametrize(
    "name",
    [
        "generalised_cauchy",
        "box",
        "gaussian_cut_late",
        "three_decimals",
        "cone_2d",
        "cone_3d",
        "absolute_dot",
        "clipped_dot",
        "laplace_on_edits",
        "any_shared",
        "sets_meet",
        "hausdorff_gaussian",
        "cauchy_less_a_little",
        "skew_of_a_billionth",
        "seven_digit_root",
        "no_root_two",
        "chi_square",
        "faint_noise",
        "text",
        "subtracts",
    ],
)
def test_the_gate_refuses_within_its_budget(name):
    case = BY_NAME[name]
    X = space_for(case.kernel.domain, np.empty((0, case.dim or 3)) if case.domain != "set" else None)
    samples = X.cloud(1) if case.domain != "string" else np.array(["ab"], dtype=object)
    with pytest.raises(kernelreg.InvalidKernelError) as refusal:
        Admitted(case.kernel, samples)
    assert refusal.value.report.verdict == case.verdict


def test_a_seed_fixes_the_report():
    kernel = BY_NAME["hurst_above_one"].kernel
    X = np.zeros((1, 6))
    assert kernelreg.validate(kernel, X, seed=4).to_dict() == kernelreg.validate(kernel, X, seed=4).to_dict()


@pytest.mark.parametrize("alternating", [1, 2, 3])
def test_a_box_sum_is_the_quadratic_form_of_its_recipe(alternating):
    box = boxes.Box(side=5, axes=3, spacing=0.4, alternating=alternating, width=4)
    steps = np.array(list(box))[:, :3] / 0.4
    v = (-1) ** steps[:, :alternating].sum(axis=1).round() * np.sin(np.pi * (steps + 1) / 6).prod(axis=1)
    K = gram(lambda x, y: max(0, 1 - np.linalg.norm(x - y)), list(box))
    weights = boxes._weights(5, 3, alternating)
    values = np.maximum(0, 1 - 0.4 * np.sqrt(np.arange(len(weights))))
    assert weights @ values == pytest.approx(v @ K @ v / (v @ v))
