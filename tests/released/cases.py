"""The models that are kept from each release, and the samples that they are asked about.

`python -m tests.released.cases FOLDER` saves them with the code at hand, beside their answers. A release
that brings a new format adds a folder. The folders that exist are never written again.
"""

import json
import sys
from datetime import date, timedelta
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

import kernelreg
from kernelreg import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from tests.cli.helpers import cli

# The legacy generator, whose stream numpy promises never to change.
random = np.random.RandomState(0)
ROWS, ASKED = 36, 12
REAL = random.normal(size=(ROWS + ASKED, 4))
SIGNAL = REAL[:, 0] + REAL[:, 1] * REAL[:, 2]
TWO, THREE = SIGNAL > 0, np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [-0.6, 0.6])]
RARE = SIGNAL > 0.7
POSITIVE, BITS = np.abs(REAL + 1), np.hstack([REAL > 0, REAL > 0.7])
WIDE = csr_matrix(np.hstack([REAL, np.zeros((len(REAL), 30))]) * (random.rand(len(REAL), 34) < 0.7))
FRAME = pd.DataFrame(POSITIVE, columns=["a", "b", "c", "d"])
DNA = ["".join(random.choice(list("ACGT"), 12)) + ("GATTA" if each else "CCTGG") for each in TWO]
PROSE = [f"{'win cash' if each else 'see you'} at {row % 7} Zürich" for row, each in enumerate(TWO)]
SETS = [frozenset([*np.flatnonzero(bits).tolist(), "tag", (1, "b")]) for bits in BITS]
SERIES = [
    np.sin(np.linspace(0, 3 + 3 * each, 6 + row % 4)) + REAL[row, 3] / 9 for row, each in enumerate(TWO)
]
WHOLE = [int(n) for n in random.randint(1, 30, len(TWO)) * (1 + TWO)]
MIXED = FRAME.assign(dna=DNA, kind=np.where(RARE, "rare", "usual"))
TALL = random.normal(size=(640 + ASKED, 2))


def molecule(row, kind):
    graph = kind(nx.path_graph(3 + row % 3))
    graph.add_edges_from([(0, 1), (2, 0)][: 1 + TWO[row]])
    nx.set_node_attributes(graph, {node: "CNO"[(node + row) % 3] for node in graph}, "label")
    return graph


@kernelreg.kernel
def cauchy(x, y, *, gamma=1.0):
    return 1 / (1 + gamma * np.sum((x - y) ** 2))


@kernelreg.kernel
def weighted(x, y, *, scales=np.ones(4)):  # noqa: B008
    return np.exp(-np.sum(scales * (x - y) ** 2))


@kernelreg.kernel(domain="string", prepare=lambda text: {text[i : i + 2] for i in range(len(text) - 1)})
def bigrams(a, b):
    return len(a & b)


@kernelreg.kernel(domain=kernelreg.Domain("whole numbers", range(1, 30)))
def divisors(a, b):
    return float(np.gcd(a, b))


def batched(A, B):
    return (A @ B.T + 1) ** 2 + np.outer(A[:, 0], B[:, 0])


def by_name(A, B):
    return np.outer(A["a"], B["a"]) + np.outer(A["b"] * A["c"], B["b"] * B["c"])


class Bump(kernelreg.Radial):
    gamma: float = kernelreg.positive(1.0, from_data=kernelreg.inverse_variance)

    def profile(self, r2):
        return (1 + self.gamma * r2) ** -0.5


energy = kernelreg.kernel(lambda x, y: -np.linalg.norm(x - y), name="energy")
parabola = kernelreg.from_feature_map(lambda x: [x[0], x[1] * x[2]], name="parabola")
KERNELS = [cauchy, weighted, bigrams, divisors, batched, by_name, Bump, energy, parabola]

ON_REAL = [
    *("linear", "poly(coef0=1)", "laplacian", "matern", "matern(nu=1)", "rational_quadratic(alpha=2)"),
    *("cosine", "periodic", "anova", "arccos", "arccos(order=0)"),
    *("rbf + 0.3*linear", "rbf*laplacian", "(linear + 1)**2", "normalized(poly(coef0=1))", "exp(0.1*linear)"),
    *("on(rbf, [0, 1])*on(laplacian, [2, 3])", "from_feature_map(poly(degree=2))"),
    *("clip(sigmoid)", "nystroem(rbf, rank=10)", "fourier(rbf, rank=16)"),
]

# The estimator, all samples, and their targets. The last ASKED are not trained on.
MODELS = {
    "svc": (SVC(C=3), REAL, TWO),
    "svc_three": (SVC(decision_function_shape="ovo"), REAL, THREE),
    "svc_hard": (SVC(C=np.inf, break_ties=True), REAL, THREE),
    "svc_float32": (SVC(), TALL, TALL[:, 0] > TALL[:, 1] ** 2),
    "svc_features": (SVC(kernel="poly(degree=2, coef0=1)", solver="features"), REAL, THREE),
    "nu_svc": (NuSVC(nu=0.3), REAL, THREE),
    "svr": (SVR(), REAL, SIGNAL),
    "nu_svr": (NuSVR(), REAL, SIGNAL),
    "one_class": (OneClassSVM(nu=0.2), REAL, None),
    "probabilities": (SVC(probability=True), REAL, THREE),
    "probabilities_balanced": (SVC(probability=True, class_weight="balanced"), REAL, RARE),
    "probabilities_weighted": (SVC(probability=True, class_weight={"high": 9, "low": 0.3}), REAL, THREE),
    "probabilities_nu": (NuSVC(nu=0.3, probability=True, class_weight={True: 4}), REAL, RARE),
    "sparse": (SVC(), WIDE, THREE),
    "sparse_linear": (SVR(kernel="linear"), WIDE, SIGNAL),
    "precomputed": (SVC(kernel="precomputed"), (REAL @ REAL[:ROWS].T + 1) ** 2, THREE),
    "frame": (SVC(kernel="on(chi2, ['a', 'c']) + on(rbf, ['b'])"), FRAME, TWO),
    "scalers": (make_pipeline(StandardScaler(), MinMaxScaler(), MaxAbsScaler(), SVR()), REAL, SIGNAL),
    **{f"real_{at}": (SVC(kernel=spec), REAL, TWO) for at, spec in enumerate(ON_REAL)},
    **{k: (SVC(kernel=k), POSITIVE, TWO) for k in ("chi2", "intersection", "hellinger", "minmax")},
    "tanimoto": (SVC(kernel="tanimoto"), BITS, TWO),
    "jaccard": (SVC(kernel="jaccard"), SETS, TWO),
    "spectrum": (SVC(kernel="normalized(spectrum)"), DNA, TWO),
    "spectrum_features": (SVC(kernel="spectrum(k=2)", solver="features"), DNA, TWO),
    "words": (SVC(kernel="spectrum(k=1, words=True)"), PROSE, TWO),
    "mismatch": (SVC(kernel="mismatch(k=4)"), DNA, TWO),
    "subsequence": (SVR(kernel="normalized(subsequence)"), DNA, SIGNAL),
    "string_landmarks": (SVC(kernel="nystroem(spectrum, rank=8)"), DNA, TWO),
    "series": (SVC(kernel="global_alignment"), SERIES, TWO),
    **{
        kind.__name__.lower(): (SVC(kernel=spec), [molecule(row, kind) for row in range(len(TWO))], TWO)
        for kind, spec in {
            nx.Graph: "weisfeiler_lehman",
            nx.DiGraph: "weisfeiler_lehman(iterations=2)",
            nx.MultiGraph: "normalized(weisfeiler_lehman) + 0.1*weisfeiler_lehman(iterations=1)",
        }.items()
    },
    "function": (SVC(kernel=cauchy.with_params(gamma=0.4)), REAL, TWO),
    "array_parameter": (SVR(kernel=weighted.with_params(scales=np.array([1, 0.5, 0.5, 0]))), REAL, SIGNAL),
    "prepared": (SVC(kernel=bigrams), DNA, TWO),
    "own_domain": (SVC(kernel=divisors), WHOLE, TWO),
    "callable": (SVC(kernel=batched), REAL, TWO),
    "callable_on_frame": (SVC(kernel=batched), FRAME, TWO),
    "profile": (SVC(kernel=Bump()), REAL, TWO),
    "centered": (SVC(kernel=kernelreg.centered(energy)), REAL, TWO),
    "feature_map": (SVC(kernel=parabola), REAL, TWO),
    # From format 2.
    "callable_by_name": (SVC(kernel=by_name), FRAME, TWO),
    "mixed": (SVC(kernel="on(rbf, ['a']) + on(spectrum, 'dna')*on(categorical, ['kind'])"), MIXED, THREE),
    "learnt_weights": (SVR(kernel="rbf + linear + laplacian", learn_weights=True), REAL, SIGNAL),
    "gamma_by_column": (SVC(kernel="matern(gamma=[1, 0.5, 0.5, 0])"), REAL, TWO),
    "weighted_degree": (SVC(kernel="weighted_degree(shift=1)"), DNA, TWO),
    "gapped": (SVC(kernel="normalized(gapped(length=4, gaps=1))"), DNA, TWO),
    "channels": (SVC(kernel="global_alignment"), [np.column_stack([s, s**2]) for s in SERIES], TWO),
    "shortest_path": (SVC(kernel="shortest_path"), [molecule(row, nx.Graph) for row in range(len(TWO))], TWO),
    "clipped_gram": (SVC(kernel="clip(precomputed)"), np.tanh(REAL @ REAL[:ROWS].T), TWO),
}


def _table(row):
    size = "" if row % 11 == 3 else f"{REAL[row, 0]:.2f}".replace(".", ",")
    day = date(2021, 3, 1) + timedelta(days=9 * (row % 5))
    cells = row + 1, size, f"{POSITIVE[row, 1]:.0%}", ["red", "Blue", "NA"][row % 3], TWO[row], day
    return ";".join(map(str, [*cells, f"{50 * (row % 4 + 1)} g", THREE[row]]))


def _libsvm(row):
    return f"{SIGNAL[row]:.3f} " + " ".join(f"{c + 1}:{WIDE[row, c]:.3f}" for c in WIDE[[row]].indices)


# For `train`: its options, the file's header, and the line of a row.
TRAINED = {
    "table": (
        ["--target", "level", "--probability", "--class-weight", "balanced"],
        "id;size;share;colour;flag;day;mass;level\n",
        _table,
    ),
    "headless": ([], "", lambda row: ",".join(f"{v:.3f}" for v in [*REAL[row], SIGNAL[row]])),
    "libsvm": ([], "", _libsvm),
    "text": (["--kernel", "spectrum"], "label\ttext\n", lambda row: f"{TWO[row]}\t{PROSE[row]}"),
    "sets": (["--kernel", "jaccard"], "text,label\n", lambda row: f"{PROSE[row]},{THREE[row]}"),
    "rows_as_series": (
        ["--kernel", "global_alignment", "--target", "1"],
        "",
        lambda row: ",".join([str(TWO[row]), *(f"{v:.3f}" for v in SERIES[row]), *[""] * (3 - row % 4)]),
    ),
    "outliers": (["--task", "one-class"], "a,b\n", lambda row: f"{REAL[row, 0]:.3f},{REAL[row, 1]:.3f}"),
}


def answers(model, samples):
    methods = [name for name in ("predict", "decision_function", "predict_proba") if hasattr(model, name)]
    return {name: getattr(model, name)(samples[-ASKED:]).tolist() for name in methods}


def data_file(name, rows, folder):
    _, header, line = TRAINED[name]
    path = folder / f"{name}.txt"
    path.write_text(header + "".join(line(row) + "\n" for row in rows), encoding="utf-8")
    return path


def printed_answers(name, model, folder):
    """What `predict` prints for new rows, as one list for each key."""
    extra = {"table": ["--probability"], "headless": [], "libsvm": []}.get(name, ["--decision"])
    outcome = cli("predict", model, data_file(name, range(ROWS, ROWS + ASKED), folder), "--json", *extra)
    assert outcome.status == 0, outcome.err
    rows = list(map(json.loads, outcome.out.splitlines()))
    return {key: [row[key] for row in rows] for key in rows[0]}


def write(folder):
    folder.mkdir()
    stored = {}
    for name, (model, X, y) in MODELS.items():
        if name == "callable_on_frame":  # only format 1 gave a callable arrays for a frame
            continue
        kernelreg.save(model.fit(X[:-ASKED], None if y is None else y[:-ASKED]), folder / f"{name}.model")
        stored[name] = answers(model, X)
    for name, (options, _, _) in TRAINED.items():
        data, model = data_file(name, range(ROWS), folder), folder / f"{name}.model"
        outcome = cli("train", data, *options, "--model", model)
        assert outcome.status == 0, outcome.err
        stored[name] = printed_answers(name, model, folder)
        data.unlink()
    lines = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in stored.items())
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
