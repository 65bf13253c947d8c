"""What is proved however it is spelled, and that nothing false ever is."""

import math

import numpy as np
import pytest
from scipy import special

import kernelreg
from kernelreg.validation.proofs.kernels import prove
from tests.builtin.samples import samples
from tests.validation.cases import CASES

rng = np.random.default_rng(0)
W, ROOT = np.array([0.5, 0, 2]), rng.normal(size=(3, 3))
FULL, SINGULAR = ROOT @ ROOT.T, np.outer(ROOT[0], ROOT[0])


def r2(x, y):
    return np.sum((x - y) ** 2)


def r(x, y):
    return np.linalg.norm(x - y)


def unit(x):
    size = np.linalg.norm(x)
    return x / size if size else x


def chi2_loop(x, y):
    total = 0.0
    for a, b in zip(x, y, strict=True):
        if a + b > 0:
            total += (a - b) ** 2 / (a + b)
    return math.exp(-total)


def cosine(x, y):
    if not x.any() or not y.any():
        return 0.0
    return x @ y / (np.linalg.norm(x) * np.linalg.norm(y))


def tanimoto(x, y):
    either = x @ x + y @ y - x @ y
    return x @ y / either if either else 1.0


def matern(x, y, nu=3.7):
    s = math.sqrt(2 * nu) * r(x, y)
    return 2 ** (1 - nu) / special.gamma(nu) * s**nu * special.kv(nu, s) if s > 0 else 1.0


PROVED = {
    "real": [
        lambda x, y: np.exp(-0.3 * r2(x, y)),
        lambda x, y: math.exp(-(r(x, y) ** 2) / 2),
        lambda x, y: np.exp(-(x @ x - 2 * x @ y + y @ y)),
        lambda x, y: np.exp(-np.sqrt(np.maximum(x @ x + y @ y - 2 * np.dot(x, y), 0))),
        lambda x, y: np.exp(-x @ x) * np.exp(2 * x @ y) / np.exp(y @ y),
        lambda x, y: np.prod(np.exp(-(abs(y - x) ** 1.5))),
        lambda x, y: 2.0 ** -sum(abs(a - b) for a, b in zip(x, y, strict=True)),
        lambda x, y: 0.5 ** np.sqrt(np.abs(x - y).sum()),
        lambda x, y: np.exp(-np.dot(W * (x - y), x - y)),
        lambda x, y: np.exp(-np.sum(((x - y) / (1 + W)) ** 2)) + 0.1 * (W * x) @ y + 2,
        lambda x, y: np.exp(-np.linalg.norm(x - y, 1.5)),
        lambda x, y: np.exp(-0.5 * (x - y) @ FULL @ (x - y)),
        lambda x, y: np.exp(-np.sqrt((x - y) @ SINGULAR @ (x - y))),
        lambda x, y: (x @ SINGULAR @ y + 1) ** 3,
        lambda x, y: (1 + r(x, y) ** 1.99) ** -0.15,
        lambda x, y: 1 / np.sqrt(r2(x, y) + 4),
        lambda x, y: 1 / np.prod(1 + (x - y) ** 2),
        lambda x, y: np.exp(-r2(x, y) / (3 + r2(x, y))),
        lambda x, y: np.exp(-np.log1p(r(x, y)) - (1 - np.exp(-r2(x, y)))),
        lambda x, y: np.prod(1 / np.cosh(x - y)) + 1 / math.cosh(r(x, y)),
        lambda x, y: np.prod(2 * (e := np.exp(-np.abs(x - y) / 1.5)) / (1 + e**2)),
        lambda x, y: (1 + math.sqrt(3) * r(x, y)) * math.exp(-math.sqrt(3) * r(x, y)),
        lambda x, y: (
            (1 + math.sqrt(5) * r(x, y) + 5 * r2(x, y) / 3) * math.exp(-math.sqrt(5) * r(x, y)) * (x @ y)
        ),
        lambda x, y: np.prod((1 + (s := abs(x - y)) + s**2 / 3) * np.exp(-s)),
        lambda x, y: np.exp(-2 * np.sum(np.sin(np.pi * (x - y) / (1 + W)) ** 2)),
        lambda x, y: np.prod(np.cos((x - y) / 2) ** 2) + np.cos(W @ (x - y)),
        lambda x, y: np.mean(x == y) + np.exp(-np.count_nonzero(x != y)) + 1 - np.mean(x != y),
        lambda x, y: (1.0 if x[0] == y[0] else 0.3) * np.exp(-r2(x[1:], y[1:])),
        lambda x, y: np.exp(-r(x, y)) + 0.1 * np.array_equal(x, y),
        lambda x, y: 1.5 if r(x, y) == 0 else math.exp(-r(x, y)),
        lambda x, y: np.sinh(x @ y) + np.cosh(np.tanh(x) @ np.tanh(y)),
        lambda x, y: np.arcsin(2 * x @ y / np.sqrt((1 + 2 * x @ x) * (1 + 2 * y @ y))),
        lambda x, y: 1 - np.arccos(np.clip(x @ y / np.sqrt((x @ x + 1) * (y @ y + 1)), -1, 1)) / np.pi,
        lambda x, y: 1 / (1 - 0.5 * np.exp(-r2(x, y))) - np.log(1 - 0.9 * np.cos(x[0] - y[0])),
        lambda x, y: np.exp(unit(x) @ unit(y)),
        lambda x, y: np.minimum(abs(x), abs(y)).sum() + np.exp(-np.maximum(x, y).sum()),
        lambda x, y: np.exp(-np.mean((x[:, None] > x) != (y[:, None] > y))),
        lambda x, y: np.argsort(x) @ np.argsort(y) + np.sum((x > 0) & (y > 0)),
        lambda x, y: x[0] * x[1] * y[0] * y[1] + np.sum(np.exp(-((x - y) ** 2))) ** 2,
        lambda x, y: np.exp(-np.sum(np.sin(np.pi * abs(x - y) / 3) ** 2)) + np.prod(np.cos(2 * abs(x - y))),
        lambda x, y: np.exp(-np.where(x > y, x - y, y - x).sum() + np.where(x <= y, x - y, y - x).sum() / 2),
        *(cosine, tanimoto, matern),
    ],
    "nonnegative": [
        lambda x, y: sum(min(a, b) for a, b in zip(x, y, strict=True)),
        lambda x, y: np.minimum(x**0.7, y**0.7).sum() * np.sqrt(x * y).sum(),
        lambda x, y: np.exp(-np.sum((x - y) ** 2 / (x + y + 1e-10))),
        lambda x, y: np.exp(-np.sum((x - y)[x + y > 0] ** 2 / (0.5 * (x + y)[x + y > 0]))),
        lambda x, y: np.sum(np.where(x + y == 0, 0, 2 * x * y / (x + y))),
        lambda x, y: np.minimum(x, y).sum() / np.maximum(x, y).sum() if np.maximum(x, y).sum() else 1.0,
        lambda x, y: 1 / (1 + x.sum() + y.sum()),
        chi2_loop,
    ],
    "unit_interval": [lambda x, y: np.prod(1 / (1 - 0.9 * x * y)), lambda x, y: np.arcsin(np.mean(x * y))],
    "binary": [lambda x, y: x @ y / u if (u := x.sum() + y.sum() - x @ y) > 0 else 1.0],
}
NEAR_MISSES = {
    "real": [
        lambda x, y: np.exp(-(r(x, y) ** 2.001)),
        lambda x, y: np.exp(-r2(x, y)) - 1e-13,
        lambda x, y: np.exp(-r2(x, y)) - 1e-13 * (x @ y),
        lambda x, y: np.exp(-r2(x, y)) if r2(x, y) < 1e7 else 0.5,
        lambda x, y: x @ y if x[0] < 1e7 else -(x @ y),
        lambda x, y: np.minimum(x, y).sum(),
        lambda x, y: 1.0 * ((x[0] == y[0]) + (x[1] == y[1])),
        lambda x, y: np.exp(-(x - y) @ np.diag([1e8, -1e-9, 1]) @ (x - y)),
        lambda x, y: x @ (FULL + np.triu(FULL) * 1e-9) @ y,
        lambda x, y: np.sum((W - 1e-13) * x * y),
        lambda x, y: (np.exp(1j * x[0]) * np.exp(1j * y[0])).real,
        lambda x, y: (1 + 1.0000000001 * r(x, y)) * np.exp(-r(x, y)),
        lambda x, y: 0.999 if r(x, y) == 0 else math.exp(-r(x, y)),
        lambda x, y: 1 / (1 - x @ y),
        lambda x, y: abs(x @ y),
        lambda x, y: np.cos(r(x, y)),
        lambda x, y: np.cos(abs(x - y).sum()) + np.cos(abs(x[0] - y[0]) + 0.1),
        lambda x, y: np.cos(abs(x[0] - y[0]) * abs(x[1] - y[1])),
        lambda x, y: np.exp(-np.sum(np.sin(abs(x - y)))),
        lambda x, y: np.exp(-np.where(x < y, x - y, y - x).sum()),
        lambda x, y: np.exp(-np.where(x > 2 * y, x - y, y - x).sum()),
        lambda x, y: np.exp(-(np.sum(np.sqrt(abs(x - y))) ** 2.5)),
        lambda x, y: np.exp(-np.max(abs(x - y))),
        lambda x, y: x[::-1] @ y,
        lambda x, y: np.exp(-np.sum((x - y) ** 2 / (x + y + 1))),
        lambda x, y: 1 / r2(x, y) if r2(x, y) else 0.0,
        lambda x, y: x @ y / r2(x, y) if r2(x, y) else 0.0,
        lambda x, y: np.sum(x.astype(np.uint8) * np.uint8(3)) * 1.0 * np.sum(y.astype(np.uint8)),
    ],
    "nonnegative": [
        lambda x, y: np.maximum(x, y).sum(),
        lambda x, y: np.exp(-np.sum((x - y) ** 2 / (x**2 + y**2 + 1) ** 2)),
    ],
    "unit_interval": [lambda x, y: 1 / (2.9 - x @ y), lambda x, y: -np.log(2 - x[0] * y[0])],
}
FOLDS = {
    "real": np.positive,
    "nonnegative": np.abs,
    "unit_interval": lambda X: np.abs(X) % 1,
    "binary": lambda X: 1.0 * (X > 0),
}


def proof(func, domain):
    return prove(kernelreg.kernel(func, domain=domain), FOLDS[domain](rng.normal(size=(12, 3))))


@pytest.mark.parametrize(("domain", "func"), [(d, f) for d, funcs in PROVED.items() for f in funcs])
def test_a_valid_kernel_is_proved(domain, func):
    assert proof(func, domain)


@pytest.mark.parametrize(("domain", "func"), [(d, f) for d, funcs in NEAR_MISSES.items() for f in funcs])
def test_a_near_miss_is_not(domain, func):
    assert not proof(func, domain)


def test_no_kernel_that_is_known_to_be_indefinite_is_proved():
    for case in CASES:
        if case.verdict in ("not_psd", "conditionally_psd", "asymmetric") and case.domain in FOLDS:
            widths = [case.dim] if case.dim else [1, 2, 3, 5, 10, 24]
            assert not all(
                prove(case.kernel, FOLDS[case.domain](rng.normal(size=(12, w)))) for w in widths
            ), case.name


@pytest.mark.parametrize("name", sorted(set(kernelreg.list_kernels()) - {"sigmoid"}))
def test_every_built_in_is_proved(name):
    kernel = kernelreg.get_kernel(name)
    assert prove(kernel, kernel.domain.check(samples(kernel.domain.name)))


def test_a_proof_reads_step_by_step():
    assert str(proof(lambda x, y: np.exp(-np.sqrt(np.abs(x - y).sum())), "real")).splitlines() == [
        "|xⱼ − yⱼ| is of negative type: |u − v|ᵖ and |sin(u − v)|ᵖ for p ≤ 2 (Schoenberg).",
        "‖x − y‖₁ is of negative type: a sum of such over the columns.",
        "√‖x − y‖₁ is of negative type: Nᵃ for N ≥ 0 and a ≤ 1 (Schoenberg).",
        "exp(−√‖x − y‖₁) is positive semi-definite: exp(−N) (Schoenberg).",
    ]


def test_a_kernel_cannot_vouch_for_itself():
    rbf, linear = kernelreg.get_kernel("rbf"), kernelreg.get_kernel("linear")

    class Difference(type(rbf + linear)):
        def combine(self, a, b):
            return a - b

    class Negative(kernelreg.Embedding):
        def profile(self, dot):
            return -dot

    class Dented(type(kernelreg.get_kernel("matern"))):
        def profile(self, r2):
            return super().profile(r2) - 0.5 * np.exp(-9 * r2)

    X = rng.normal(size=(40, 3))
    for kernel in (Difference(rbf, linear), Negative(), Dented()):
        assert not prove(kernel, X)
        with pytest.raises(kernelreg.InvalidKernelError):
            kernelreg.SVC(kernel=kernel).fit(X, X[:, 0] > 0)


# Random formulas. Each list is mostly of what the rules allow, with near misses among it.
QUANTITIES = [
    "{}",
    "{}",
    "{}",
    "abs({})",
    "np.tanh({})",
    "W * {}",
    "({} - 0.5)",
    "1.0 * ({} > 0.3)",
    "np.sort({})",
]
GAPS = [
    "({u} - {v}) ** 2",
    "abs({u} - {v}) ** {p}",
    "np.sin({u} - {v}) ** 2",
    "np.maximum({u}, {v})",
    "1.0 * ({u} != {v})",
]
GAPS += [
    "({u} + {v})",
    "({u} - {v}) ** 2 / ({u} + {v} + {c})",
    "np.where({u} + {v} > 0, ({u} - {v}) ** 2 / ({u} + {v}), {z})",
]
LIKES = ["{u} * {v}", "np.minimum({u}, {v})", "np.cos({u} - {v})", "1.0 * ({u} == {v})", "np.cos({u} + {v})"]
LIKES += [
    "np.where({u} + {v} != 0, {u} * {v} / ({u} + {v}), {z})",
    "np.sqrt({u} * {v})",
    "(W - {z}) * {u} * {v}",
]
NEGATIVE = [
    "np.sum({gap})",
    "np.sum({gap})",
    "({N} + {N})",
    "{c} * {N}",
    "({N}) ** {a}",
    "np.log({c} + {N})",
    "-({P})",
]
NEGATIVE += [
    "(1 - np.exp(-({N})))",
    "(n := {N}) / ({c} + n)",
    "({N} + {c})",
    "np.max({gap})",
    "abs({N})",
    "np.arccos({P})",
]
POSITIVE = [
    "np.sum({like})",
    "np.prod({like})",
    "np.mean({like})",
    "({P} + {P})",
    "({P}) * ({P})",
    "({P}) ** {k}",
]
POSITIVE += [
    "np.exp(-({N}))",
    "np.exp({P})",
    "({c} + {N}) ** -{a}",
    "1 / ({c} - {P})",
    "-np.log({c} - {P})",
    "({P} + {z})",
]
POSITIVE += [
    "np.arcsin({P})",
    "1 / np.cosh(({N}) ** {a})",
    "(1 + {c} * (s := np.sqrt({N}))) * np.exp(-s)",
    "np.sinh({P})",
]
POSITIVE += [
    "({P} if {N} != 0 else {c})",
    "(np.sum({like}) / d if (d := {N}) != 0 else {z})",
    "({P} if {N} < 1e7 else 0)",
]
POSITIVE += [
    "({P} if x[0] > 0.5 and y[0] > 0.5 else {z})",
    "({P} if x[0] > 0.5 or y[0] > 0.5 else {z})",
    "max({P}, {z})",
]
NUMBERS = {
    "p": [0.5, 1, 2, 2.001, 3],
    "a": [0.5, 1, 1.001, 0.3, 2],
    "c": [1, 1, 0.5, 2, 0, -0.1],
    "k": [2, 3, 1.5, -1],
}
NUMBERS["z"] = [0, 0, 0, 1, -1e-13, -0.1]


def drawn(rng, kind, depth):
    if kind in NUMBERS:
        return f"({rng.choice(NUMBERS[kind])})"
    choices = {
        "gap": GAPS,
        "like": LIKES,
        "N": NEGATIVE if depth else NEGATIVE[:1],
        "P": POSITIVE if depth else POSITIVE[:3],
    }
    quantity, pieces = rng.choice(QUANTITIES), str(rng.choice(choices[kind])).replace("}", "{").split("{")
    sides = {"u": quantity.format("x"), "v": quantity.format("y")}
    pieces[1::2] = (f"({sides.get(name) or drawn(rng, name, max(depth - 1, 0))})" for name in pieces[1::2])
    return "".join(pieces)


def witnesses(rng, domain):
    """Clouds and lattices at many scales, with zeros, ties and both signs."""
    lattice = np.indices((3, 3, 3)).reshape(3, -1).T - 1.0
    for scale in (0.03, 0.3, 1, 4, 3e3):
        cloud = rng.normal(size=(14, 3)) * (rng.random((14, 3)) < 0.8)
        yield FOLDS[domain](scale * np.vstack([lattice, cloud, np.outer(np.arange(8) / 3, [1, 0, 0])]))


@pytest.mark.parametrize("seed", range(8))
def test_no_random_formula_has_both_a_proof_and_a_witness(seed):
    rng, proved = np.random.default_rng(seed), 0
    for _ in range(400):
        text, domain = drawn(rng, "P", int(rng.integers(1, 4))), str(rng.choice(list(FOLDS)))
        kernel = kernelreg.kernel(
            eval(f"lambda x, y: {text}", {"np": np, "W": W, "__name__": "drawn"}), domain=domain
        )
        X = FOLDS[domain](rng.normal(size=(4, 3)))
        if not prove(kernel, X):
            continue
        proved, formula = proved + 1, kernel.for_pairs(0, X).formula
        for points in witnesses(rng, domain):
            K = formula.block(*[formula.terms(points)] * 2)
            kept = np.isfinite(K.diagonal())
            kept &= np.isfinite(K[:, kept]).all(axis=1)
            if kept.any() and 1e-100 < (top := np.abs(K := K[np.ix_(kept, kept)]).max()) < 1e100:
                assert np.abs(K - K.T).max() < 1e-6 * top, (text, domain)
                assert np.linalg.eigvalsh(K)[0] > -1e-6 * max(top, 1e-6), (text, domain)
    assert 40 < proved < 300
