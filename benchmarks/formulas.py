"""Custom kernels beside the built-in rbf, and beside a vectorised Gram matrix into scikit-learn."""

import math
import time

import numpy as np
from scipy import special
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.stats import gmean
from sklearn import svm
from sklearn.metrics import pairwise
from sklearn.preprocessing import minmax_scale

import kernelreg
from benchmarks import data
from benchmarks.measure import row, seconds, shown, table


def custom_kernels(X):
    """Each kernel, and its Gram matrix by the quickest vectorised code that we know."""
    width, rng = X.shape[1], np.random.default_rng(0)
    g = kernelreg.inverse_variance(X)
    w, half = g * rng.uniform(0.5, 1.5, width), width // 2
    root = (np.eye(width) + 0.3 * rng.normal(size=(width, width)) / width**0.5) * g**0.5
    metric = root @ root.T
    per_column = 1 / cdist(*[csr_array(X[:200]).toarray()] * 2, "cityblock").mean()

    def r2(A, B):
        return pairwise.euclidean_distances(A, B, squared=True)

    def l1(A, B):
        return cdist(A, B, "cityblock")

    def shared(A, B):
        return (A.sum(1)[:, None] + B.sum(1) - l1(A, B)) / 2

    def with_an_if(x, y):
        r = math.sqrt(g * np.sum((x - y) ** 2))
        return (1 + r) * math.exp(-r) if r > 0 else 1.0

    def with_a_loop(x, y):
        total = 0.0
        for j in range(len(x)):
            total += abs(x[j] - y[j])
        return math.exp(-per_column * total)

    def plain(function):
        return kernelreg.kernel(function, domain="nonnegative")

    return {
        "rbf + 0.1*linear": (None, lambda A, B: np.exp(-g * r2(A, B)) + 0.1 * A @ B.T),
        "rbf*poly(degree=2, coef0=1)": (None, lambda A, B: np.exp(-g * r2(A, B)) * (g * A @ B.T + 1) ** 2),
        "on(rbf, ...)*on(laplacian, ...)": (
            f"on(rbf(gamma={g}), range({half}))*on(laplacian(gamma={per_column}), range({half}, {width}))",
            lambda A, B: np.exp(
                -g * r2(A[:, :half], B[:, :half]) - per_column * l1(A[:, half:], B[:, half:])
            ),
        ),
        "normalized(poly(coef0=1))": (
            None,
            lambda A, B: (
                ((g * A @ B.T + 1) / np.outer(*(np.sqrt(g * (V * V).sum(1) + 1) for V in (A, B)))) ** 3
            ),
        ),
        "chi2": (f"chi2(gamma={per_column})", lambda A, B: pairwise.chi2_kernel(A, B, gamma=per_column)),
        "minmax": (None, lambda A, B: (s := shared(A, B)) / (A.sum(1)[:, None] + B.sum(1) - s + 1e-300)),
        "arccos": (None, None),
        "a Cauchy kernel": (
            plain(lambda x, y: 1 / (1 + g * sum((x - y) ** 2))),
            lambda A, B: 1 / (1 + g * r2(A, B)),
        ),
        "a weight for each column": (
            plain(lambda x, y: np.exp(-np.sum(w * (x - y) ** 2))),
            lambda A, B: np.exp(-r2(A * w**0.5, B * w**0.5)),
        ),
        "an `if`": (plain(with_an_if), lambda A, B: (1 + (r := np.sqrt(g * r2(A, B)))) * np.exp(-r)),
        "a loop over columns": (plain(with_a_loop), lambda A, B: np.exp(-per_column * l1(A, B))),
        "a matrix": (
            plain(lambda x, y: np.exp(-(x - y) @ metric @ (x - y))),
            lambda A, B: np.exp(-r2(A @ root, B @ root)),
        ),
        "each sample transformed": (
            plain(lambda x, y: np.exp(-g * np.sum((np.log1p(x) - np.log1p(y)) ** 2))),
            lambda A, B: np.exp(-g * r2(np.log1p(A), np.log1p(B))),
        ),
        "a real Tanimoto": (
            plain(lambda x, y: (x @ y + 1) / (x @ x + y @ y - x @ y + 1)),
            lambda A, B: ((d := A @ B.T) + 1) / ((A * A).sum(1)[:, None] + (B * B).sum(1) - d + 1),
        ),
        "a powered exponential": (
            plain(lambda x, y: math.exp(-((g**0.5 * np.linalg.norm(x - y)) ** 1.3))),
            lambda A, B: np.exp(-((g * r2(A, B)) ** 0.65)),
        ),
    }


def sech(x, y):
    decay = np.exp(-np.abs(x - y) / 1.5)
    return np.prod(2 * decay / (1 + decay**2))


def whittle(x, y):
    r = 3 * np.linalg.norm(x - y)
    return r * special.kv(1, r) if r else 1.0


SPECIAL = {"anova": "anova", "matern(nu=1)": "matern(nu=1)", "sech": sech, "a Bessel function": whittle}
SHAPES = {"narrow": ("magic", 10_000), "wide": ("usps", 5000), "sparse": ("a9a", 10_000)}


def rows_of(folder, shape):
    name, most = SHAPES[shape]
    X, X_test, y, _ = data.load(folder, name, scaled=False, most_rows=most)
    whole = minmax_scale(np.vstack([X, X_test[:2000]]))
    whole = csr_array(whole) if shape == "sparse" else whole
    return whole[: len(y)], whole[len(y) :], np.unique(y, return_inverse=True)[1] % 2


def timed(kernel, X, X_test, y):
    """A warm fit, a prediction, one of its values, and what the first fit took more."""
    model, start = kernelreg.SVC(kernel=kernel), time.perf_counter()
    model.fit(X[:600], y[:600])
    first = time.perf_counter() - start - seconds(lambda: model.fit(X[:600], y[:600]), 0.1)
    fit = seconds(lambda: model.fit(X, y), 0.6, 7)
    predict = seconds(lambda: model.predict(X_test), 0.2)
    return fit, predict, predict / X_test.shape[0] / len(model.support_), first


def formulas(folder):
    """Custom kernels against rbf. Targets: 3× its time as a mean, none over 6×; 10× quicker than numpy."""
    table("kernel", "data", "fit", "of rbf's", "a value", "of rbf's", "first use", "quicker than numpy")
    ratios, usual = [], []
    for shape in (each for each in SHAPES if data.available(folder, [SHAPES[each][0]])):
        X, X_test, y = rows_of(folder, shape)
        fit, _, value, _ = timed("rbf", X, X_test, y)
        row("rbf", shape, shown(fit), "", f"{value * 1e9:.2f} ns", "", "", "")
        for name, (kernel, gram) in custom_kernels(X).items():
            ours = timed(kernel or name, X, X_test, y)
            ratios.append((ours[0] / fit, ours[2] / value))
            cells = (
                shown(ours[0]),
                f"{ratios[-1][0]:.1f}×",
                f"{ours[2] * 1e9:.2f} ns",
                f"{ratios[-1][1]:.1f}×",
            )
            if gram := gram if shape == "narrow" else None:
                peer = svm.SVC(kernel="precomputed")
                theirs = seconds(lambda: peer.fit(gram(X, X), y).predict(gram(X_test, X)), most=1)  # noqa: B023
                usual.append(theirs / (ours[0] + ours[1]))
            row(name, shape, *cells, shown(ours[3]), f"{usual[-1]:.0f}×" if gram else "")
        for name, kernel in SPECIAL.items() if shape == "narrow" else ():
            ours = timed(kernel if isinstance(kernel, str) else kernelreg.kernel(kernel), X, X_test, y)
            cells = f"({ours[0] / fit:.1f}×)", f"{ours[2] * 1e9:.2f} ns", f"({ours[2] / value:.1f}×)"
            row(name, shape, shown(ours[0]), *cells, shown(ours[3]), "")
    means, worst = gmean(ratios), np.max(ratios, axis=0)
    row(
        "geometric mean",
        "",
        "",
        f"**{means[0]:.1f}×**",
        "",
        f"**{means[1]:.1f}×**",
        "",
        f"**{gmean(usual):.0f}×**",
    )
    row("worst", "", "", f"{worst[0]:.1f}×", "", f"{worst[1]:.1f}×", "", f"{min(usual):.0f}×")
