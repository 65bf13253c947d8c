"""The benchmarks' data: public sets from a folder, or generated ones without it."""

from typing import NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

# Each set's C. The solver's constants were tuned on the first nine, and the wide ones on usps and the two
# fashion sets.
TUNED_ON = {"spambase": 10, "satimage": 10, "magic": 10, "letter": 10, "shuttle": 10, "a9a": 1, "cod_rna": 1}
TUNED_ON |= {"california_housing": 10, "cpusmall": 10}
HELD_OUT = {"adult": 1, "connect4": 1, "covtype15k": 10, "house8l": 1, "abalone": 10, "skin": 1}
# A name such as 4000x768x20 is a generated set of those rows, columns and classes.
WIDE = {"usps": 10, "fashion_mnist": 10, "fashion_resnet": 10}
WIDE |= dict.fromkeys(["8000x384x2", "5000x384x100", "4000x768x20", "3000x1536x2", "5000x1024x5"], 10)
ODD = dict.fromkeys(
    ["100x10x2", "150x4x3", "400x20x2", "500x50x5", "2000x20x250", "3000x60x2", "100x20000x2"], 1
)
REGRESSION = {"california_housing", "cpusmall", "house8l", "abalone"}
UNSCALED = {"fashion_mnist": 255, "usps": 1, "fashion_resnet": 1}
MOST_ROWS = 50_000
# What stands in for each set without a folder: rows, columns and classes.
GENERATED = {
    "spambase": (4600, 57, 2),
    "satimage": (5500, 36, 6),
    "magic": (19000, 10, 2),
    "letter": (12000, 16, 26),
    "cpusmall": (8200, 12, 0),
}


class Split(NamedTuple):
    X: object
    X_test: object
    y: object
    y_test: object


def available(folder, names):
    def present(name):
        return any(folder.glob(f"{name}.*")) if folder else name in GENERATED

    return [name for name in names if name[0].isdigit() or present(name)]


def embeddings(rows, columns, classes):
    """Overlapping classes, along directions of falling variance. Most rows become support vectors."""
    rng, total = np.random.default_rng(0), rows + max(rows // 4, 100)
    y, spread = np.arange(total) % classes, np.arange(1, columns + 1) ** -0.5
    centres = rng.normal(size=(classes, columns)) * spread * 0.5
    X = centres[y] + rng.normal(size=(total, columns)) * spread
    mixing = np.linalg.qr(rng.normal(size=(columns, columns)))[0] if columns < 2000 else None
    X = X if mixing is None else X @ mixing
    return X[:rows], y[:rows], X[rows:], y[rows:]


def generate(rows, columns, classes):
    if not classes:
        return datasets.make_friedman1(rows, columns, noise=1, random_state=0)
    return datasets.make_classification(
        rows,
        columns,
        n_informative=min(columns, 8),
        n_redundant=0,
        n_classes=classes,
        class_sep=1.5,
        random_state=0,
    )


def _read(folder, name):
    if name[0].isdigit():
        return embeddings(*map(int, name.split("x")))
    if folder is None:
        return generate(*GENERATED[name])
    if (folder / f"{name}.npz").exists():
        file = np.load(folder / f"{name}.npz")
        return [file[key] for key in ("X", "y", "X_test", "y_test") if key in file]
    return datasets.load_svmlight_files(sorted(map(str, folder.glob(f"{name}.*libsvm.gz"))))


def load(folder, name, scaled=True, most_rows=MOST_ROWS):
    """A set's own test split, or a fifth of its rows. Dense columns and targets are standardised."""
    parts = _read(folder, name)
    X, X_test, y, y_test = (
        train_test_split(*parts, test_size=0.2, random_state=0)
        if len(parts) == 2
        else (parts[i] for i in (0, 2, 1, 3))
    )
    X, X_test, y = X[:most_rows].astype(float), X_test.astype(float), y[:most_rows]
    if not isinstance(X, np.ndarray):
        for table in (X, X_test):  # as scikit-learn's SVMs need them
            table.indices, table.indptr = table.indices.astype(np.int32), table.indptr.astype(np.int32)
    elif name in UNSCALED:
        X, X_test = X / UNSCALED[name], X_test / UNSCALED[name]
    elif scaled:
        scaler = StandardScaler().fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    if name in REGRESSION:
        y, y_test = (y - y.mean()) / y.std(), (y_test - y.mean()) / y.std()
    return Split(X, X_test, y, y_test)
