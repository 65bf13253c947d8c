"""From the input, through the scalers and the kernel, to the outputs."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from kernelreg.data.domains import Undeclared, Vectors
from kernelreg.data.samples import count, dense
from kernelreg.errors import InputError
from kernelreg.estimators import pairs
from kernelreg.estimators.probability import CERTAIN
from kernelreg.kernels.embedding import Embedding
from kernelreg.models.onnx.graph import IR_VERSION, OPSET, Graph, where
from kernelreg.models.onnx.kernels import against, prepared
from kernelreg.tables.columns.layout import Layout
from kernelreg.tables.columns.scaling import Scaler

# Rows on which a kernel's work on one sample is traced and checked.
EXAMPLES = 10


def as_onnx(steps: list[Any], svm: Any) -> bytes:
    kernel = svm.kernel_
    if kernel and (not isinstance(kernel.domain, Vectors | Undeclared) or svm._support_samples().ndim != 2):
        raise InputError(
            f"ONNX cannot hold {kernel!r}, which takes {kernel.domain} samples and not rows of numbers."
        )
    graph, width = Graph(), svm.n_features_in_
    x = given = graph.tensor("X")
    for step in steps:
        if type(step) not in SCALERS:
            raise InputError(
                f"ONNX export takes scalers before the estimator, but not {type(step).__name__}."
            )
        x = SCALERS[type(step)](step, x, width)
    outputs = _outputs(svm, _sums(svm, x) + svm.intercept_)
    columns = width - len(steps[0].gaps) if steps and isinstance(steps[0], Layout) else width
    results = [
        graph.described(graph.add("Identity", v, name=name), ["rows", *shape], dtype)
        for name, (v, shape, dtype) in outputs.items()
    ]
    helper = graph.onnx.helper
    model = helper.make_model(
        graph.finished([graph.described(given, ["rows", columns])], results),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="kernelreg",
        doc_string=f"{type(svm).__name__} with {kernel or 'a precomputed kernel'}",
    )
    graph.onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


def _layout(layout: Layout, x: Any, width: int) -> Any:
    for name in (name for name, levels in layout.columns.items() if levels or name in layout.dates):
        raise InputError(
            f"ONNX export is for numeric input, but the column {name!r} holds categories or dates."
        )
    if layout.gram_columns:
        return x.take(layout.gram_columns)
    gaps = [[*layout.columns].index(name) for name in layout.gaps]
    return x.graph.add("Concat", x, np.isnan(x.take(gaps)), axis=1) if gaps else x


def _scaler(scaler: Scaler, x: Any, width: int) -> Any:
    fill, shift, divisor = np.zeros(width), np.zeros(width), np.ones(width)
    fill[scaler.columns_], shift[scaler.columns_], divisor[scaler.columns_] = (
        scaler.fill_,
        scaler.shift_,
        scaler.divisor_,
    )
    x, clipped = (where(np.isnan(x), fill, x) - shift) / divisor, scaler._scaled(np.arange(width), "unit")
    return _clipped(x, np.where(clipped, 0, -np.inf), np.where(clipped, 1, np.inf)) if clipped.any() else x


def _clipped(x: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(x, low), high)


def _clipped_if_asked(scaler: Any, x: Any, limits: Any) -> Any:
    return _clipped(x, *limits) if getattr(scaler, "clip", False) else x


SCALERS: dict[type, Any] = {
    StandardScaler: lambda s, x, _: (x - (s.mean_ if s.with_mean else 0)) / (s.scale_ if s.with_std else 1),
    MinMaxScaler: lambda s, x, _: _clipped_if_asked(s, x * s.scale_ + s.min_, s.feature_range),
    MaxAbsScaler: lambda s, x, _: _clipped_if_asked(s, x / s.scale_, (-1, 1)),
    Layout: _layout,
    Scaler: _scaler,
}


def _sums(svm: Any, x: Any) -> Any:
    """Rows × outputs, without the intercepts."""
    kernel, expansion, vectors = svm.kernel_, svm._expansion, svm._expansion.vectors
    x.graph.reserve(0 if np.prod(expansion.weights.shape) < 2**28 else 2**28)
    if not len(svm.support_):
        return (x.take([0]) < -np.inf) * np.zeros(len(svm.intercept_))
    if kernel is None:
        return x.take(svm.support_) @ dense(expansion.weights)
    if not count(vectors) and not isinstance(kernel, Embedding):
        raise InputError("The model's support vectors are on a cluster, so ONNX cannot hold it.")
    like = (
        dense(vectors[:: count(vectors) // EXAMPLES + 1])
        if count(vectors)
        else np.ones((1, svm.n_features_in_))
    )
    rows = prepared(kernel, x, like)
    if isinstance(kernel, Embedding):
        return rows @ (
            dense(expansion.weights.T @ kernel.prepare(vectors)).T if svm.primal_ is None else svm.primal_
        )
    return against(kernel, x, rows, vectors) @ dense(expansion.weights)


def _outputs(svm: Any, values: Any) -> dict[str, tuple[Any, list[int], Any]]:
    """Each with its shape beyond the rows, and its type."""
    graph, first = values.graph, values.take(0)
    if is_regressor(svm):
        return {"prediction": (first, [], float)}
    if not is_classifier(svm):
        return {
            "prediction": (graph.cast(where(first > 0, 1, -1), np.int64), [], np.int64),
            "decision": (first, [], float),
        }
    classes = len(svm.classes_)
    outputs: dict[str, tuple[Any, list[int], Any]]
    if classes == 2:
        merits, outputs = (values >= 0) * np.arange(2), {"decision": (first, [], float)}
    else:
        sides = pairs.differences(np.eye(classes))
        confidence = values @ sides
        scores = (values >= 0) @ sides + np.arange(classes) + confidence / (3 * (abs(confidence) + 1))
        merits = scores if svm.break_ties else (values > 0) @ sides + np.arange(classes) + svm._tie_breaks
        by_class = svm.decision_function_shape == "ovr"
        outputs = {"decision": (scores, [classes], float) if by_class else (values, [len(sides)], float)}
    if len(svm.probA_):
        probabilities = _coupled(-(svm.probA_ * (-values if classes == 2 else values) + svm.probB_), classes)
        merits, outputs["probabilities"] = (
            probabilities * svm.decision_weight_,
            (probabilities, [classes], float),
        )
    labels = np.array(svm.classes_.tolist())
    dtype = {"i": np.int64, "u": np.int64, "f": float, "b": bool}.get(labels.dtype.kind, object)
    names = graph.constant(labels.astype(str) if dtype is object else labels, dtype)
    return {
        "prediction": (
            graph.add("Gather", names, graph.add("ArgMax", merits, axis=1, keepdims=0)),
            [],
            dtype,
        ),
        **outputs,
    }


def _coupled(log_odds: Any, classes: int) -> Any:
    """As `probability.couple`. ONNX solves no equations, so they are eliminated a class at a time."""
    graph, log_odds = log_odds.graph, _clipped(log_odds, -CERTAIN, CERTAIN)
    if classes == 2:
        return 1 / (1 + np.exp(log_odds * [-1, 1]))
    wins, (first, second), eye = 1 / (1 + np.exp(-log_odds)), pairs.members(classes), np.eye(classes)
    places = np.zeros((classes, classes), int)
    places[first, second], places[second, first] = np.arange(len(first)), np.arange(len(first)) + len(first)
    r = graph.add("Concat", wins, 1 - wins, axis=1).take(places) * (1 - eye)
    system = 1 - r * graph.add("Transpose", r, perm=[0, 2, 1]) + (r * r).sum(keepdims=1) * eye
    system = graph.add("Concat", system, system.take([0], axis=2) * 0 + 1, axis=2)
    for at in range(classes):
        column = system.take([at], axis=2)
        system = system - (column - eye[:, [at]]) * (system.take([at]) / column.take([at]))
    p = np.maximum(system.take(classes, axis=2), np.exp(-CERTAIN))
    return p / p.sum(keepdims=1)
