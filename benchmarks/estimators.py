"""Fit and prediction beside scikit-learn and scikit-learn-intelex, at the same tol and cache_size."""

from scipy.stats import gmean

from benchmarks import data
from benchmarks.measure import (
    OURS,
    PEERS,
    compare,
    isolated,
    measure_fit,
    ratio_row,
    ratio_table,
    row,
    shown,
    table,
)

CACHE = {"cache_size": 2000}


def race(folder, sets):
    table("set", "fit", "faster peer", "speed-up", "prediction", "score", "its gap", "MB", "allowed")
    ratios = []
    for name in data.available(folder, sets):
        estimator = "SVR" if name in data.REGRESSION else "SVC"
        ours, sklearn, best = compare(folder, name, estimator, {"C": sets[name]} | CACHE)
        ratios.append((best.fit / ours.fit, best.predict / ours.predict))
        scores = f"{ours.score:.4f}", f"{ours.score - sklearn.score:+.4f}"
        memory = f"{ours.memory:.0f}", f"{sklearn.memory + ours.data:.0f}"
        row(name, shown(ours.fit), shown(best.fit), *(f"{r:.1f}×" for r in ratios[-1]), *scores, *memory)
    if ratios:
        row("geometric mean", "", "", *(f"**{r:.1f}×**" for r in gmean(ratios)), "", "", "", "")


def narrow(folder):
    """RBF on up to 200 columns. Targets: fit 10× with none under 5×, prediction 4× with none under 2.5×."""
    race(folder, data.TUNED_ON | data.HELD_OUT)


def wide(folder):
    """Pixels and embeddings. Targets: fit 3× with none under 2×, prediction 3× with none under 1.5×."""
    race(folder, data.WIDE)


def odd(folder):
    """Few rows, hundreds of classes, very many columns. Targets: fit 1.5× with none under 1×."""
    race(folder, data.ODD)


FORMS = [
    ("magic", "NuSVC", {}, 3),
    ("satimage", "NuSVC", {"nu": 0.2}, 3),
    ("cpusmall", "NuSVR", {}, 3),
    ("magic", "OneClassSVM", {"nu": 0.1}, 3),
    ("magic", "SVC", {"kernel": "poly"}, 3),
    ("satimage", "SVC", {"kernel": "poly"}, 3),
    ("reuters_r8", "SVC", {"kernel": "linear"}, 3),
    ("reuters_r8", "SVC", {}, 3),
    ("w8a", "SVC", {}, 3),
    ("spambase", "SVC", {"probability": True}, 3),
    ("satimage", "SVC", {"probability": True}, 3),
    ("magic", "SVC", {"kernel": "linear"}, 8),
]


def forms(folder):
    """The other formulations, kernels and kinds of input."""
    ratio_table()
    for name, estimator, options, target in FORMS:
        if data.available(folder, [name]):
            ours, _, best = compare(folder, name, estimator, options | CACHE)
            call = f"{estimator}({', '.join(f'{key}={value!r}' for key, value in options.items())})"
            ratio_row(
                f"`{call}`, {name}",
                ours.fit,
                "faster peer" if len(PEERS) > 1 else "scikit-learn",
                best.fit,
                target,
            )
    hard = isolated(
        measure_fit, OURS, "float32", folder, "magic", "SVC", {"kernel": "linear", "C": 1e3}, False
    )
    ratio_row("the last, unscaled and at C=1000", hard.fit, "ours, scaled", ours.fit, 0.5)
