"""Everything else that users call, small and large."""

import compileall
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn import datasets, svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV

import kernelreg
from benchmarks import data
from benchmarks.measure import ratio_row, ratio_table, row, seconds, shown, table

SCRIPT = """
import pickle, sys
from sklearn.datasets import load_svmlight_file
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
X, y = load_svmlight_file(sys.argv[1])
model = make_pipeline(StandardScaler(), SVC()).fit(X.toarray(), y)
print(model.score(X.toarray(), y))
pickle.dump(model, open(sys.argv[2], "wb"))
"""


PREDICT_SCRIPT = """
import pickle, sys
from sklearn.datasets import load_svmlight_file
X, y = load_svmlight_file(sys.argv[2])
print(*(found := pickle.load(open(sys.argv[1], "rb")).predict(X.toarray())), (found == y).mean(), sep="\\n")
"""


class Cauchy(kernelreg.Radial):
    gamma: float = kernelreg.positive(0.1)

    def profile(self, r2):
        return 1 / (1 + self.gamma * r2)


def calls(folder):
    """Small fits, plugins, `gram`, and model files."""
    ratio_table()

    def race(work, ours, peer, theirs, target=None):
        ours()
        ratio_row(work, seconds(ours), peer, seconds(theirs), target)

    iris = datasets.load_iris(return_X_y=True)
    X, X_test, y, _ = data.load(folder, "magic")
    for name, (rows, labels) in {"iris": iris, "two classes": (X[:150], y[:150])}.items():
        fits = [lambda m=m, rows=rows, labels=labels: m.SVC().fit(rows, labels) for m in (kernelreg, svm)]
        race(f"warm fit on 150 rows, {name}", fits[0], "scikit-learn", fits[1], 1)
    small, peer, one = kernelreg.SVC().fit(*iris), svm.SVC().fit(*iris), iris[0][:1]
    race(
        "one row from a small model", lambda: small.predict(one), "scikit-learn", lambda: peer.predict(one), 1
    )
    for n in (500, 1000):
        fits = [lambda m=m, n=n: m.SVC().fit(X[:n], y[:n]) for m in (kernelreg, svm)]
        race(f"fit on {n} rows", fits[0], "scikit-learn", fits[1])
    plugin, model = kernelreg.SVC(kernel=Cauchy(), C=10), kernelreg.SVC(C=10)
    race("a plugin's profile, magic", lambda: plugin.fit(X, y), "our rbf", lambda: model.fit(X, y), 1 / 1.5)
    kernel = model.kernel_
    for rows in (X[:100], X_test):
        work = f"`gram` of {len(rows)} rows"
        race(
            work,
            lambda r=rows: kernel.gram(r),
            "`rbf_kernel`",
            lambda r=rows: rbf_kernel(r, gamma=kernel.gamma),
        )
    K = kernel.gram(X[:4000])
    fits = [lambda m=m: m.SVC(kernel="precomputed", C=10).fit(K, y[:4000]) for m in (kernelreg, svm)]
    race("precomputed, 4000 rows, checked", fits[0], "scikit-learn", fits[1])
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs, peer = Path(scratch, "ours"), Path(scratch, "theirs"), svm.SVC(C=10).fit(X, y)
        race(
            "`save`",
            lambda: kernelreg.save(model, ours),
            "pickle",
            lambda: theirs.write_bytes(pickle.dumps(peer)),
        )
        race("`load`", lambda: kernelreg.load(ours), "pickle", lambda: pickle.loads(theirs.read_bytes()))
    row("`validate('rbf')`", shown(seconds(lambda: kernelreg.validate("rbf"))), "no peer", "", "", "")


def commands(folder):
    """The command line, as whole processes."""
    compileall.compile_dir(Path(kernelreg.__file__).parent, quiet=1)  # as installing does
    ratio_table()

    def process(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 6, 9)

    numpy = process("-c", "import numpy")
    for command in ("--help", "list"):
        ratio_row(
            f"`kernelreg {command}`", process("-m", "kernelreg", command), "`import numpy`", numpy, 1 / 3
        )
    with tempfile.TemporaryDirectory() as scratch:
        model, theirs, file = (Path(scratch, name) for name in ("model", "theirs", "data.libsvm"))
        if folder:
            file = folder / "svmguide1.libsvm.gz"
        else:
            datasets.dump_svmlight_file(*data.generate(3000, 4, 2), str(file))
        ours = process("-m", "kernelreg", "train", file, "--model", model)
        ratio_row(
            "`kernelreg train`, svmguide1", ours, "a script", process("-c", SCRIPT, file, theirs), 1 / 1.5
        )
        ours = process("-m", "kernelreg", "predict", model, file)
        ratio_row("`kernelreg predict`", ours, "a script", process("-c", PREDICT_SCRIPT, theirs, file), 1)


TRAIN = """
import sys, pandas, kernelreg
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X = pandas.read_csv(sys.argv[1])
y = X.pop("label")
model = make_pipeline(StandardScaler(), kernelreg.SVC(kernel="linear")).fit(X, y)
print(model.score(X, y))
kernelreg.save(model, sys.argv[2])
"""
PREDICT = """
import sys, pandas, kernelreg
print("\\n".join(kernelreg.load(sys.argv[1]).predict(pandas.read_csv(sys.argv[2]).drop(columns="label"))))
"""
PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
PEAK += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"


def files(folder):
    """A CSV file of ten columns, beside a script that reads it with pandas and calls our estimator."""
    import pandas

    def process(*arguments):
        command, peak = [sys.executable, "-c", PEAK, sys.executable, *map(str, arguments)], []
        return seconds(lambda: peak.append(int(subprocess.check_output(command))), 12, 3), peak[-1]

    ratio_table()
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs, file = (Path(scratch, name) for name in ("ours", "theirs", "data.csv"))
        for rows in (100_000, 1_000_000):
            X, y = data.generate(rows, 9, 2)
            frame = pandas.DataFrame(X.round(4)).add_prefix("x").assign(label=np.where(y, "yes", "no"))
            frame.to_csv(file, index=False)
            for name, arguments, script in [
                ("train", (file, "--kernel", "linear", "--model", ours), (TRAIN, file, theirs)),
                ("predict", (ours, file), (PREDICT, theirs, file)),
            ]:
                (time, peak), (other, its) = (
                    process("-m", "kernelreg", name, *arguments),
                    process("-c", *script),
                )
                ratio_row(f"`{name}`, {rows:,} rows, {peak} MB", time, f"a script, {its} MB", other, 1 / 1.5)


def tuning(folder):
    """A 5 × 4 grid with 5 folds on 3,000 rows."""
    ratio_table()
    for name in ("spambase", "magic", "satimage"):
        X, _, y, _ = data.load(folder, name, most_rows=3000)
        grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": list(np.array([1 / 16, 1 / 4, 1, 4]) / X.shape[1])}
        kernelreg.tune(kernelreg.SVC(), X, y, grid)  # compiles
        ours = seconds(lambda: kernelreg.tune(kernelreg.SVC(), X, y, grid), 4)  # noqa: B023
        for peer, model, target in [("scikit-learn", svm.SVC(), 12), ("our SVC", kernelreg.SVC(), None)]:
            search = GridSearchCV(model, grid, n_jobs=2)
            theirs = seconds(lambda: search.fit(X, y), 8, 2)  # noqa: B023
            ratio_row(f"`tune`, {name}", ours, f"`GridSearchCV` on {peer}", theirs, target)

    def overlap(a, b):
        return sum(min(a.count(letter), b.count(letter)) for letter in set(a) & set(b)) / 30

    rng, grid = np.random.default_rng(0), {"C": [0.1, 1, 10, 100, 1000]}
    texts = ["".join(rng.choice(list("abcdefgh"), 30)) for _ in range(600)]
    y = [text.count("a") + rng.normal() > text.count("b") for text in texts]
    model = kernelreg.SVC(kernel=kernelreg.kernel(overlap, domain="string"))

    def by_hand():
        gram = np.zeros((len(texts), len(texts)))
        gram[np.tril_indices(len(texts))] = [
            overlap(a, b) for i, a in enumerate(texts) for b in texts[: i + 1]
        ]
        GridSearchCV(svm.SVC(kernel="precomputed"), grid, n_jobs=2).fit(gram + np.tril(gram, -1).T, y)

    ours = seconds(lambda: kernelreg.tune(model, texts, y, grid), 4)
    ratio_row("`tune`, a slow kernel", ours, "half its matrix, then `GridSearchCV`", seconds(by_hand, 4), 1)


def growth(folder):
    """Ten times the job. A fit needs rows × support vectors × columns, and one machine for each pair."""
    table("grows tenfold", "from", "to", "time grows", "the job grows")
    for what, small, large in [
        ("rows", (5000, 10, 2), (50_000, 10, 2)),
        ("columns", (5000, 50, 2), (5000, 500, 2)),
        ("classes and rows", (1000, 10, 10), (10_000, 10, 100)),
    ]:
        times, jobs = [], []
        for shape in (small, large):
            X, y = data.generate(*shape)
            model = kernelreg.SVC().fit(X, y)
            times.append(seconds(lambda: model.fit(X, y)))  # noqa: B023
            jobs.append(X.size * len(model.support_))
        row(what, *map(shown, times), f"{times[1] / times[0]:.0f}×", f"{jobs[1] / jobs[0]:.0f}×")


def one_row(folder):
    """`predict` on one row, beside scikit-learn's SVC in ONNX Runtime. Needs skl2onnx."""
    from onnxruntime import InferenceSession
    from skl2onnx import to_onnx

    ratio_table()
    sets = {"iris": datasets.load_iris(return_X_y=True), "wdbc": datasets.load_breast_cancer(return_X_y=True)}
    for name in data.available(folder, ["spambase", "satimage", "magic", "usps"]):
        sets[name] = data.load(folder, name)[::2]
    for name, (X, y) in sets.items():
        X, one = X.astype(np.float32), X[:1].astype(np.float32)
        model = kernelreg.SVC(C=10).fit(X, y)
        graph = to_onnx(svm.SVC(C=10).fit(X, y), one, options={"zipmap": False})
        session = InferenceSession(graph.SerializeToString())
        ours = seconds(lambda: model.predict(one), most=2000)  # noqa: B023
        theirs = seconds(lambda: session.run(["label"], {"X": one}), most=2000)  # noqa: B023
        ratio_row(f"{name}, {len(model.support_)} support vectors", ours, "ONNX Runtime", theirs, 0.5)


FIRST_FIT = """
import sys, time, numpy, kernelreg
X, model = numpy.random.default_rng(0).normal(size=(int(sys.argv[1]), 10)), kernelreg.SVC()
start = time.perf_counter()
model.fit(X, X[:, 0] * X[:, 1] > 0)
print(time.perf_counter() - start)
"""


def first_fit(folder):
    """The first fit after installing, which compiles, and the first in a later process. Target: 3 s."""
    table("rows", "after installing", "in a later process")
    for rows in ("300", "5000"):
        with tempfile.TemporaryDirectory() as empty:
            command, env = [sys.executable, "-c", FIRST_FIT, rows], os.environ | {"NUMBA_CACHE_DIR": empty}
            row(rows, *(shown(float(subprocess.check_output(command, env=env))) for _ in range(2)))
