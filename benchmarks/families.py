"""Fit plus predict for each family of kernels, beside a library's Gram matrix into scikit-learn's SVC.

The folder holds splice.tsv, sms_spam.tsv, solubility.tsv, GunPoint/, MUTAG/, satimage.npz and magic.npz.
A case is skipped if its file or its peer (rdkit, tslearn, grakel, strkernels) is missing. Each time is the
best of a few runs, so compiling is left out, except for plain Python, which times a first fit.
"""

import csv
import importlib.util
from functools import partial
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn import svm
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import pairwise
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OneHotEncoder, normalize, scale

import kernelreg
from benchmarks.data import load
from benchmarks.measure import ratio_row, ratio_table, row, seconds

split = partial(train_test_split, test_size=0.2, random_state=0)


def column_pair(path, rows=None):
    """The second column of a TSV file as samples, and the first as labels."""
    with path.open(encoding="utf-8", newline="") as file:
        table = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
    chosen = np.random.default_rng(0).permutation(len(table))[:rows]
    return [table[i][1] for i in chosen], [table[i][0] for i in chosen]


def pairwise_grams(gram):
    return lambda train, test: (gram(train, train), gram(test, train))


# A case returns our kernel, the split data, and the peer: a function from samples to two Gram matrices.


def counted(folder, file, spec, unit=False, **vectorizer):
    def peer(train, test):
        counts = CountVectorizer(dtype=float, **vectorizer).fit_transform([*train, *test])
        counts = normalize(counts) if unit else counts
        counts = counts.toarray() if counts.shape[1] < 5000 else counts  # whichever is quicker
        return pairwise_grams(pairwise.linear_kernel)(counts[: len(train)], counts[len(train) :])

    return spec, split(*column_pair(folder / file)), peer


def subsequence(folder):
    from strkernels import SubsequenceStringKernel

    gram = SubsequenceStringKernel(maxlen=3, ssk_lambda=0.5)  # it sums the lengths up to maxlen
    spec = "normalized(subsequence(k=1) + subsequence(k=2) + subsequence(k=3))"
    texts, labels = column_pair(folder / "splice.tsv", rows=400)
    return spec, split(np.array(texts), labels), pairwise_grams(gram)


def tanimoto(folder):
    from rdkit import Chem, DataStructs, rdBase
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    smiles, labels = column_pair(folder / "solubility.tsv")
    with rdBase.BlockLogs():  # a few of the SMILES are malformed
        parsed = zip(map(Chem.MolFromSmiles, smiles), labels, strict=True)
        molecules, labels = zip(*(pair for pair in parsed if pair[0]), strict=True)
    morgan = GetMorganGenerator(radius=2)
    # Each side starts from fingerprints in its own form.
    train, test = split([morgan.GetFingerprint(m) for m in molecules])
    data = split(np.array([morgan.GetFingerprintAsNumPy(m) for m in molecules]), labels)
    grams = pairwise_grams(lambda A, B: np.array([DataStructs.BulkTanimotoSimilarity(a, B) for a in A]))
    return "tanimoto", data, lambda *_: grams(train, test)


def global_alignment(folder):
    from tslearn.metrics import cdist_gak

    train, test = (np.loadtxt(folder / "GunPoint" / f"GunPoint_{part}.txt") for part in ("TRAIN", "TEST"))
    kernel = kernelreg.get_kernel("global_alignment").fit(train[:, 1:])
    gram = partial(cdist_gak, sigma=kernel.params["sigma"])
    return kernel, (train[:, 1:], test[:, 1:], train[:, 0], test[:, 0]), lambda A, B: (gram(A), gram(B, A))


def channels(folder):
    from tslearn.metrics import cdist_gak

    X, y = read_ts(folder / "formats" / "BasicMotions_TRAIN.ts")
    data = split(X / X.std(axis=(0, 1)), y)
    kernel = kernelreg.get_kernel("global_alignment").fit(data[0])
    gram = partial(cdist_gak, sigma=kernel.params["sigma"])
    return kernel, data, lambda A, B: (gram(A), gram(B, A))


def read_ts(path):
    lines = [line.split(":") for line in path.read_text().partition("@data")[2].split()]
    X = np.array([[channel.split(",") for channel in line[:-1]] for line in lines], float)
    return X.transpose(0, 2, 1), [line[-1] for line in lines]


def by_numpy(folder, spec, features):
    """`features` turns the letters' numbers into two float32 tables, whose product is the kernel."""

    def peer(train, test):
        letters = np.array([*train, *test]).view(np.uint32).reshape(len(train) + len(test), -1)
        A, B = features(np.unique(letters, return_inverse=True)[1].reshape(letters.shape))
        gram = (A @ B[: len(train)].T).astype(float)
        return gram[: len(train)], gram[len(train) :]

    return spec, split(*column_pair(folder / "splice.tsv")), peer


def tallies(codes):
    """Rows × the codes that occur."""
    used, columns = np.unique(codes, return_inverse=True)
    cells = columns.reshape(len(codes), -1) + len(used) * np.arange(len(codes))[:, None]
    return (
        np.bincount(cells.ravel(), minlength=len(codes) * len(used))
        .reshape(len(codes), -1)
        .astype(np.float32)
    )


def positional(letters, shift=0, degree=3):
    tables, base = [], letters.max() + 1
    for d in range(1, degree + 1):
        kmers = sliding_window_view(letters, d, axis=1) @ base ** np.arange(d)
        kinds = np.unique(kmers, return_inverse=True)[1].reshape(kmers.shape)
        table = np.eye(kinds.max() + 1, dtype=np.float32)[kinds]
        near = table.copy()
        for s in range(1, shift + 1):
            near[:, s:] += table[:, :-s] / (2 * s + 2)
            near[:, :-s] += table[:, s:] / (2 * s + 2)
        used = table.any(axis=0)
        tables.append((table[:, used], near[:, used] * (2 * (degree - d + 1) / (degree * (degree + 1)))))
    return map(np.hstack, zip(*tables, strict=True))


def gapped(letters):
    runs, base = sliding_window_view(letters, 6, axis=1), letters.max() + 1
    table = np.hstack([tallies(runs[..., kept] @ base ** np.arange(4)) for kept in combinations(range(6), 4)])
    return [normalize(table)] * 2


def categorical(folder):
    def peer(train, test):
        table = OneHotEncoder(sparse_output=False, dtype=np.float32).fit_transform(np.vstack([train, test]))
        gram = (table @ table[: len(train)].T / train.shape[1]).astype(float)
        return gram[: len(train)], gram[len(train) :]

    with (folder / "csv" / "bank-additional.csv").open() as file:
        cells = np.array(list(csv.reader(file, delimiter=";"))[1:])
    return "categorical", split(cells[:, [*range(1, 10), 14]], cells[:, -1]), peer


def graphs(folder, spec, peer_class, **options):
    import grakel
    import networkx as nx

    def read(part):
        return np.loadtxt(folder / "MUTAG" / f"MUTAG_{part}.txt", int, delimiter=",")

    def peer(train, test):
        gram = getattr(grakel, peer_class)(**options)
        train, test = (grakel.graph_from_networkx(graphs, "label") for graphs in (train, test))
        return gram.fit_transform(train), gram.transform(test)

    whole, owners = nx.Graph((read("A") - 1).tolist()), read("graph_indicator")
    nx.set_node_attributes(whole, dict(enumerate(read("node_labels").tolist())), "label")
    graphs = [whole.subgraph(np.flatnonzero(owners == owner).tolist()).copy() for owner in np.unique(owners)]
    return spec, split(graphs, read("graph_labels")), peer


def vectors(folder, name, gram):
    data = np.load(folder / "satimage.npz")
    X = data["X"] / 255 if name == "chi2" else scale(data["X"].astype(float))
    kernel = kernelreg.get_kernel(name).fit(X)
    return kernel, split(X, data["y"]), pairwise_grams(partial(gram, **kernel.params))


CHARACTERS = {"analyzer": "char", "lowercase": False}
CASES = {
    "spectrum_dna": partial(
        counted,
        file="splice.tsv",
        spec="normalized(spectrum(k=5))",
        unit=True,
        ngram_range=(5, 5),
        **CHARACTERS,
    ),
    "spectrum_text": partial(counted, file="sms_spam.tsv", spec="spectrum", ngram_range=(3, 3), **CHARACTERS),
    "spectrum_words": partial(
        counted, file="sms_spam.tsv", spec="spectrum(k=1, words=True)", token_pattern=r"\w+"
    ),
    "subsequence": subsequence,
    "tanimoto": tanimoto,
    "global_alignment": global_alignment,
    "global_alignment, 6 channels": channels,
    "weisfeiler_lehman": partial(graphs, spec="weisfeiler_lehman", peer_class="WeisfeilerLehman", n_iter=3),
    "shortest_path": partial(graphs, spec="shortest_path", peer_class="ShortestPath"),
    "weighted_degree": partial(by_numpy, spec="weighted_degree", features=positional),
    "weighted_degree, shift 2": partial(
        by_numpy, spec="weighted_degree(shift=2)", features=partial(positional, shift=2)
    ),
    "gapped": partial(by_numpy, spec="normalized(gapped)", features=gapped),
    "categorical": categorical,
    "chi2": partial(vectors, name="chi2", gram=pairwise.chi2_kernel),
    "laplacian": partial(vectors, name="laplacian", gram=pairwise.laplacian_kernel),
    "cosine": partial(vectors, name="cosine", gram=pairwise.cosine_similarity),
    "matern": partial(
        vectors, name="matern", gram=lambda A, B, gamma, nu: Matern((2 * gamma) ** -0.5, nu=nu)(A, B)
    ),
}


def compare(name, kernel, data, peer):
    train, test, y, y_test = data
    scores = {}

    def ours():
        scores["ours"] = kernelreg.SVC(kernel=kernel).fit(train, y).score(test, y_test)

    def usual():
        gram, test_gram = peer(train, test)
        scores["usual"] = svm.SVC(kernel="precomputed").fit(gram, y).score(test_gram, y_test)

    for job in (ours, usual):
        job()  # compiles
    times = seconds(ours), seconds(usual)
    ratio_row(
        f"{name}, accuracy {scores['ours']:.4f}", times[0], f"accuracy {scores['usual']:.4f}", times[1], 3
    )


def gaussian(x, y):
    return np.exp(-0.1 * np.sum((x - y) ** 2))


def cauchy_product(x, y):
    return np.prod(1 / (1 + 0.1 * (x - y) ** 2))


def branching(x, y):
    distance = np.sqrt(np.sum((x - y) ** 2))
    return (1 - distance / 12) ** 6 if distance < 12 else 0.0


def scalar(folder, rows=12_000):
    """A first fit with a plain Python kernel, beside filling half its Gram matrix (timed on a corner)."""
    data = np.load(folder / "magic.npz")
    X, _, y, _ = train_test_split(scale(data["X"]), data["y"], train_size=rows, random_state=0)
    kernelreg.SVC().fit(X, y)  # loads the solver
    for func in (gaussian, cauchy_product, branching):
        ours = seconds(partial(kernelreg.SVC(kernel=kernelreg.kernel(func)).fit, X, y), most=1)
        corner = seconds(lambda func=func: [func(a, b) for a in X[:200] for b in X[:200]])
        ratio_row(f"plain Python, {func.__name__}", ours, "a Python loop", corner * rows**2 / 2 / 200**2, 40)


def weights(folder):
    """Learnt weights for five rbf kernels, beside a plain fit and MKLpy's EasyMKL on their Gram matrices."""
    ratio_table()
    for rows in (1000, 3000):
        X, X_test, y, y_test = load(folder, "magic", most_rows=rows)
        gammas = np.array([0.03, 0.2, 1, 5, 25]) / X.shape[1]
        kernel = sum(kernelreg.get_kernel("rbf", gamma=gamma) for gamma in gammas)
        learnt, plain = (kernelreg.SVC(kernel=kernel, learn_weights=flag).fit(X, y) for flag in (True, False))
        ours = seconds(partial(learnt.fit, X, y))
        work, equal = f"{rows} rows, accuracy {learnt.score(X_test, y_test):.4f}", plain.score(X_test, y_test)
        ratio_row(work, ours, f"equal weights, {equal:.4f}", seconds(partial(plain.fit, X, y)), 1 / 5)
        if importlib.util.find_spec("MKLpy"):
            time, score = easy_mkl(gammas, X, X_test, y, y_test)
            ratio_row(work, ours, f"EasyMKL, {score:.4f}", time, 10)


def easy_mkl(gammas, X, X_test, y, y_test):
    from MKLpy.algorithms import EasyMKL

    model, classes = EasyMKL(lam=0.1, learner=svm.SVC(C=len(gammas))), np.unique(y)
    time = seconds(
        lambda: model.fit([pairwise.rbf_kernel(X, gamma=g) for g in gammas], (y == classes[1]) * 1)
    )
    found = model.predict([pairwise.rbf_kernel(X_test, X, gamma=g) for g in gammas])
    return time, np.mean(found == (y_test == classes[1]))


def families(folder):
    """Fit plus predict for each family of kernels, beside a library's Gram matrix into scikit-learn."""
    if folder is None:
        print("This suite needs --data.")
        return
    ratio_table()
    jobs = {name: lambda name=name: compare(name, *CASES[name](folder)) for name in CASES}
    for name, job in (jobs | {"plain Python": partial(scalar, folder)}).items():
        try:
            job()
        except (ImportError, FileNotFoundError) as error:
            row(name, f"skipped: {error}", "", "", "", "")
