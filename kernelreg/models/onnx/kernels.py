"""Each kernel's `prepare`, and its values against fixed samples, as tensors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from kernelreg.builtin.angular import Cosine
from kernelreg.data.samples import Bundle, Samples
from kernelreg.errors import InputError
from kernelreg.evaluation.evaluator import agree
from kernelreg.evaluation.plan import traced_map
from kernelreg.formula.formula import THE_SAMPLE, Formula
from kernelreg.formula.recording import Untraceable
from kernelreg.formula.replay import replay
from kernelreg.kernels.combining import algebra, columns, composed, fourier, landmarks
from kernelreg.kernels.combining.combined import Wrapper
from kernelreg.kernels.function import FunctionKernel, MappedKernel
from kernelreg.kernels.kernel import Kernel
from kernelreg.models.onnx.formulas import Against, diagonal, of_rows
from kernelreg.models.onnx.graph import Tensor, Unsupported, where
from kernelreg.validation.proofs.kernels import BUILT_IN


@contextmanager
def _naming(kernel: Kernel) -> Iterator[None]:
    try:
        yield
    except Unsupported as step:
        raise InputError(f"ONNX cannot hold {kernel!r}: it has no operator for {step}.") from None
    except Untraceable as reason:
        raise InputError(
            f"ONNX cannot hold {kernel!r}, whose work on a sample has no formula: {reason}."
        ) from None


def _formula(kernel: Kernel, rows: Any) -> Formula:
    plan = kernel.for_pairs(0, rows)
    if not plan.formula or plan.formula.blocks:
        raise InputError(f"ONNX cannot hold {kernel!r}, which has no formula. It runs as {plan.runs_as}.")
    return plan.formula


def against(kernel: Kernel, x: Any, rows: Any, samples: Samples) -> Any:
    """The kernel's values between the input x, whose prepared `rows` these are, and the samples."""
    formula = _formula(kernel, fixed := kernel.prepare(samples))
    with _naming(kernel):
        return Against(x.graph, formula, rows, formula.terms(fixed)).values(x.take([0]) < -np.inf)


def prepared(kernel: Kernel, x: Tensor, like: Samples) -> Any:
    """`like` are a few samples such as x will hold."""
    owner = next(cls for cls in type(kernel).__mro__ if "prepare" in vars(cls))
    with _naming(kernel):
        preparation: Callable[..., Any] = PREPARATIONS.get(owner, _by_its_own_code)
        return preparation(kernel, x, like)


def _mapped(function: Callable[[Any], Any], x: Tensor, like: Samples) -> Any:
    """A function of one sample, which may give a tuple."""
    expected = [function(row) for row in like]
    results = []
    for part in range(len(expected[0])) if isinstance(expected[0], tuple) else [None]:
        node = traced_map(function, part, like)
        wanted = np.array([each if part is None else each[part] for each in expected], np.float64)
        results.append(of_rows(x.graph, node, {THE_SAMPLE: x}))
        found = np.asarray(replay([node], {THE_SAMPLE: like})[0], np.float64)
        if found.shape != wanted.shape or not agree(found, wanted, 1e-5).all():
            raise Untraceable("its formula gives other values than it does")
    return tuple(results) if isinstance(expected[0], tuple) else results[0]


def _by_its_own_code(kernel: Kernel, x: Tensor, like: Samples) -> Any:
    """A class's `prepare` takes a table. That of a built-in kernel takes one row as well."""
    if not isinstance(kernel.prepare(like), np.ndarray):
        raise Untraceable("its prepare gives no table")
    own = type(kernel) in BUILT_IN
    return _mapped(partial(kernel.prepare) if own else partial(_of_one_row, kernel.prepare), x, like)


def _of_one_row(prepare: Callable[[Any], Any], x: Any) -> Any:
    return prepare(x[None])[0]


def _parts(kernel: Any, x: Tensor, like: Samples) -> Any:
    rows = [prepared(part, x, like) for part in kernel.parts]
    return (
        rows[0]
        if len(rows) == 1 or (all(row is x for row in rows) and not isinstance(kernel.prepare(like), Bundle))
        else Bundle(*rows)
    )


def _inner(kernel: Any, x: Tensor, like: Samples) -> Any:
    """Of `on`, or of a kernel on what a function makes of each sample."""
    if isinstance(kernel, columns.On):
        x = x.take(kernel._positions)
    elif isinstance(kernel, composed.Composed):
        x = _mapped(partial(kernel._function), x, like).reshape(0, kernel.for_parts(like).shape[-1])
    return prepared(kernel.inner, x, kernel.for_parts(like))


def _inverse_roots(values: Any) -> Any:
    return where(values, 1 / np.sqrt(abs(values)), 0)


def _unit_rows(rows: Any) -> Any:
    return rows * _inverse_roots((rows * rows).sum(keepdims=1))


def _normalized(kernel: Any, x: Tensor, like: Samples) -> Any:
    rows = prepared(kernel.inner, x, like)
    if kernel._linear:
        return _unit_rows(rows)
    return Bundle(
        rows, _inverse_roots(diagonal(x.graph, _formula(kernel.inner, kernel.inner.prepare(like)), rows))
    )


def _centered(kernel: Any, x: Tensor, like: Samples) -> Any:
    rows = prepared(kernel.inner, x, like)
    means = against(kernel.inner, x, rows, kernel._landmarks) @ kernel.state["shares"]
    return Bundle(rows, means - kernel.state["mean"] / 2)


def _projected(kernel: Any, x: Tensor, like: Samples) -> Any:
    return (
        against(kernel.inner, x, prepared(kernel.inner, x, like), kernel._landmarks)
        @ kernel.state["projection"]
    )


def _fourier(kernel: Any, x: Any, like: Samples) -> Any:
    angles = x @ kernel.state["frequencies"]
    return x.graph.add("Concat", np.cos(angles), np.sin(angles), axis=1) * kernel.state["amplitude"]


# By the class that defines `prepare`.
PREPARATIONS: dict[type, Callable[..., Any]] = {
    Kernel: lambda kernel, x, like: x,
    FunctionKernel: lambda k, x, like: _mapped(k._bound(k.preparer), x, like) if k.preparer else x,
    MappedKernel: lambda k, x, like: _mapped(k._bound(k.mapper), x, like).reshape(
        0, k.prepare(like).shape[1]
    ),
    Cosine: lambda kernel, x, like: _unit_rows(x),
    algebra.Pointwise: _parts,
    Wrapper: _inner,
    algebra.Normalized: _normalized,
    landmarks.Centered: _centered,
    landmarks.Projected: _projected,
    landmarks.ClippedGram: lambda kernel, x, like: x.take(kernel.state["rows"]) @ kernel.state["projection"],
    fourier.Fourier: _fourier,
}
