"""LIBSVM's model files: a header of keywords, then a line for each support vector."""

import os
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kernelreg.builtin.dot_product import Linear, Polynomial, Sigmoid
from kernelreg.builtin.radial import RBF
from kernelreg.data.atomic import PathLike
from kernelreg.data.samples import Array, count, dense
from kernelreg.errors import InputError
from kernelreg.estimators import pairs
from kernelreg.estimators.classifiers import MOST_CLASSES, SVC, NuSVC
from kernelreg.estimators.one_class import OneClassSVM
from kernelreg.estimators.regressors import SVR, NuSVR
from kernelreg.solver.problem import pair_number
from kernelreg.tables.columns.layout import Layout
from kernelreg.tables.columns.scaling import Scaler
from kernelreg.tables.reading.matrices import parse_pairs
from kernelreg.validation.gate import Admitted

OPENING = b"svm_type"
TYPES: dict[str, Any] = {
    "c_svc": SVC,
    "nu_svc": NuSVC,
    "one_class": OneClassSVM,
    "epsilon_svr": SVR,
    "nu_svr": NuSVR,
}
KERNELS: dict[str, Any] = {"linear": Linear, "polynomial": Polynomial, "rbf": RBF, "sigmoid": Sigmoid}
# Reading takes some five times the room of the text.
MOST_BYTES = 2**30


def as_libsvm(steps: list[Any], svm: Any) -> bytes:
    first = _first_index(steps, svm)
    kernel, classes = svm.kernel_, getattr(svm, "classes_", None)
    name = (
        next((name for name, cls in KERNELS.items() if type(kernel) is cls), None)
        if kernel
        else "precomputed"
    )
    if not name or isinstance(getattr(kernel, "gamma", 0), tuple):
        raise InputError(
            f"LIBSVM has no kernel {kernel!r}. It has linear, polynomial, and rbf with one gamma."
        )
    vectors, coefficients, sizes = svm._expansion.vectors, dense(svm.dual_coef_), svm.n_support_
    if name == "linear" and svm.primal_ is not None:  # which has more digits than its support vectors' sum
        owners, others = pairs.members(len(sizes)) if len(sizes) > 1 else ([0], [1])
        vectors, sizes = svm.primal_.T, np.bincount(owners, minlength=len(sizes))
        coefficients = np.eye(len(coefficients))[:, np.subtract(others, 1)]
    elif kernel and count(vectors) < len(svm.support_):
        raise InputError("The model's support vectors are on a cluster, so a LIBSVM file cannot hold it.")
    sign = -1 if len(sizes) == 2 else 1  # with two classes, ours is positive for the second
    header: dict[str, Any] = {
        "svm_type": next(word for word, cls in TYPES.items() if isinstance(svm, cls)),
        "kernel_type": name,
        **(kernel.params if kernel else {}),
        "nr_class": max(2, len(sizes)),
        "total_sv": coefficients.shape[1],
        "rho": -sign * svm.intercept_,
    }
    if classes is not None:
        header |= {
            "label": _labels(svm),
            **({"probA": svm.probA_, "probB": svm.probB_} if len(svm.probA_) else {}),
            "nr_sv": sizes,
        }
    if kernel:
        table = csr_array(vectors)
        ends = zip(table.indptr[:-1], table.indptr[1:], strict=True)
        rows = (
            zip((first + table.indices[a:b]).tolist(), table.data[a:b].tolist(), strict=True) for a, b in ends
        )
    else:
        columns = (
            np.array(steps[0].gram_columns)[svm.support_] if steps and steps[0].gram_columns else svm.support_
        )
        rows = (zip([0], [serial], strict=True) for serial in (columns + 1).tolist())
    lines = [f"{word} {' '.join(map(str, np.ravel(value).tolist()))}" for word, value in header.items()]
    lines.append("SV")
    for own, row in zip((sign * coefficients).T.tolist(), rows, strict=True):
        lines.append(" ".join([*map(str, own), *(f"{index}:{value}" for index, value in row)]))
    return "\n".join([*lines, ""]).encode()


def _first_index(steps: list[Any], svm: Any) -> int:
    """Of the files that the model is for. Any step that changes the numbers is refused."""
    first = getattr(svm, "first_index_", 1)
    for step in steps:
        if isinstance(step, Layout) and not (any(step.columns.values()) or step.dates or step.gaps):
            first = 1 if step.first_index is None else step.first_index
        elif not (isinstance(step, Scaler) and set(step.ways) == {"none"}):
            part = {Layout: "its columns of categories, dates or gaps", Scaler: "its scaling"}.get(
                type(step), type(step).__name__
            )
            hint = " Scale the data first, and train with --scale none." if isinstance(step, Scaler) else ""
            raise InputError(f"A LIBSVM file holds no step before the estimator, and so not {part}.{hint}")
    return int(first)


def _labels(svm: Any) -> list[int]:
    labels = svm.classes_.tolist()
    if not all(
        isinstance(label, int | float) and label == int(label) and abs(label) < 2**31 for label in labels
    ):
        raise InputError(f"A LIBSVM file holds labels that are whole numbers, and not {labels[:5]}.")
    if len(labels) > 2 and (svm.break_ties or np.any(svm._tie_breaks)) and not len(svm.probA_):
        raise InputError("A LIBSVM file cannot hold how this model breaks ties between classes (break_ties).")
    if len(svm.probA_) and np.ptp(svm.decision_weight_):
        raise InputError(
            "A LIBSVM file cannot hold the class weights that this model applies to its probabilities."
        )
    return list(map(int, labels))


def read_libsvm(path: PathLike) -> Any:
    if os.path.getsize(path) > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit for a LIBSVM model, {MOST_BYTES >> 30} GB.")
    with open(path, encoding="utf-8-sig") as file:
        lines = [line.strip() if line.endswith("\n") else None for line in file]
    if None in lines or "SV" not in lines:
        raise ValueError("it was cut short, or its last line lacks the line break that LIBSVM writes")
    start = lines.index("SV") + 1
    header = {word: values for word, *values in (line.split() for line in lines[: start - 1] if line)}
    body = {at: line for at, line in enumerate(lines[start:], start + 1) if line}
    classes = int(*header["nr_class"])
    if len(body) != int(*header["total_sv"]) or not 2 <= classes <= MOST_CLASSES:
        raise ValueError(
            f"it has {len(body)} support vectors and {classes} classes, which its header cannot mean"
        )
    rows = [[*line.split(None, classes - 1), ""] for line in body.values()]
    coefficients = np.array([row[: classes - 1] for row in rows], float).reshape(len(rows), classes - 1)
    vectors = parse_pairs([f"0 {row[classes - 1]}" for row in rows] or ["0"], list(body), str(path))[
        : len(rows)
    ]
    numbers = {
        word: np.array(header.get(word, ()), float)
        for word in ("rho", "probA", "probB", "gamma", "coef0", "degree")
    }
    if not all(np.isfinite(values).all() for values in (coefficients, *numbers.values())):
        raise ValueError("a number is NaN or infinite")

    (kind,), (name,) = header["svm_type"], header["kernel_type"]
    state: dict[str, Any] = {
        "dual_coef_": coefficients.T,
        "intercept_": -numbers["rho"],
        "n_support_": np.array([len(rows)], np.int32),
    }
    order = np.arange(len(rows))
    if kind.endswith("svc"):
        order, state = _by_sorted_classes(header, numbers, coefficients, classes)
    vectors = vectors[order]
    state |= {"precision_": "float32", "primal_": None, "solver_": "libsvm", "fit_status_": 0}
    if name == "precomputed":
        support = dense(vectors[:, [0]])[:, 0].astype(np.int32) - 1
        if support.min(initial=0) < 0:
            raise ValueError("a serial number is below 1")
        state |= {
            "kernel_": None,
            "support_": support,
            "support_vectors_": np.empty((0, 0)),
            "first_index_": 1,
        }
        return TYPES[kind](kernel=name).restore(state | {"n_features_in_": int(support.max(initial=0)) + 1})
    kernel = KERNELS[name](**{word: numbers[word].item() for word in KERNELS[name].declarations})
    first = int(vectors.indices.min(initial=1))
    vectors = vectors[:, first:] if vectors.shape[1] > first else csr_array((len(rows), 1))
    vectors = dense(vectors) if 2 * vectors.nnz >= np.prod(vectors.shape) else vectors
    state |= {
        "kernel_": kernel,
        "support_": np.arange(len(rows), dtype=np.int32),
        "support_vectors_": vectors,
    }
    svm = TYPES[kind](kernel=kernel, **{"probability": True} if len(state.get("probA_", ())) else {})
    admitted = Admitted(kernel, vectors if len(rows) else np.zeros((1, 1)), may_centre=False)
    admitted.confirm(np.empty(0, np.intp))
    svm.report_ = admitted.report
    return svm.restore(
        state | {"first_index_": first, "n_features_in_": vectors.shape[1], "shape_fit_": vectors.shape}
    )


def _by_sorted_classes(
    header: dict[str, Any], numbers: dict[str, Array], coefficients: Array, classes: int
) -> tuple[Array, dict[str, Any]]:
    """LIBSVM keeps classes in the order in which it met them. Returns the support vectors' new order too."""
    labels, sizes = (np.array(header[word], np.int64).reshape(classes) for word in ("label", "nr_sv"))
    if len(set(labels)) < classes or sizes.min() < 0 or sizes.sum() != len(coefficients):
        raise ValueError("its labels or their numbers of support vectors do not add up")
    theirs = np.argsort(labels)  # each of our classes' place in the file
    owners = np.repeat(np.argsort(theirs), sizes)
    own, other = (
        theirs[owners][:, None],
        theirs[np.arange(classes - 1) + (np.arange(classes - 1) >= owners[:, None])],
    )
    flipped = (own < other) != (np.arange(classes - 1) >= owners[:, None])
    packed = np.take_along_axis(coefficients, other - (other > own), axis=1) * np.where(flipped, -1, 1)
    first, second = (theirs[side] for side in pairs.members(classes))
    pair = pair_number(np.minimum(first, second), np.maximum(first, second), classes)
    signs = np.sign(second - first)
    order, sign = np.argsort(owners, kind="stable"), -1 if classes == 2 else 1
    A, B = (
        numbers[word].reshape(len(pair))[pair] if len(numbers["probA"]) else np.empty(0)
        for word in ("probA", "probB")
    )
    return order, {
        "classes_": labels[theirs],
        "n_support_": sizes[theirs].astype(np.int32),
        "dual_coef_": sign * packed[order].T,
        "intercept_": -sign * signs * numbers["rho"].reshape(len(pair))[pair],
        "probA_": A,
        "probB_": B * signs if len(B) else B,
        "class_weight_": np.ones(classes),
        "decision_weight_": np.ones(classes),
        "tie_order_": theirs,
    }
