"""The largest jobs for one machine. Memory is the whole process at its peak."""

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import kernelreg
from benchmarks import data
from benchmarks.measure import isolated, resident, row, seconds, shown, table

ROWS, RANK = 1_000_000, 200


def _exact(folder, name):
    file = np.load(folder / f"{name}.npz")
    X, y, model = file["X"].astype(float), file["y"], kernelreg.SVC()
    model.fit(X[::20], y[::20])
    return seconds(lambda: model.fit(X, y), most=1), resident("VmHWM"), model.score(X[::10], y[::10])


def _approximate(ours):
    X, y = data.generate(ROWS + 50_000, 20, 2)
    gamma = 1 / (X.shape[1] * X.var())
    if ours:
        model = kernelreg.SVC(kernel=f"nystroem(rbf(gamma={gamma}), rank={RANK})")
    else:
        model = make_pipeline(Nystroem(gamma=gamma, n_components=RANK, random_state=0), LinearSVC())
    return (
        seconds(lambda: model.fit(X[:ROWS], y[:ROWS]), most=1),
        resident("VmHWM"),
        model.score(X[ROWS:], y[ROWS:]),
    )


def large(folder):
    """All of skin and connect4 within 2 GB, and a million rows within 4 GB at twice scikit-learn's speed."""
    table("job", "fit", "peak MB", "accuracy")
    jobs = {
        f"all of {name}, exact": (_exact, folder, name)
        for name in data.available(folder, ["skin", "connect4"])
    }
    jobs[f"{ROWS:,} × 20, `nystroem(rbf, rank={RANK})`"] = _approximate, True
    jobs["the same by `Nystroem` and `LinearSVC`"] = _approximate, False
    for label, job in jobs.items():
        time, memory, score = isolated(*job)
        row(label, shown(time), f"{memory:.0f}", f"{score:.4f}")
