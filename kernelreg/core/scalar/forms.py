"""The forms in which a scalar kernel can run. Each takes the rows that the kernel prepared."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

import numpy as np

from kernelreg.core.scalar.batches import MEASURES, Number, Vector, batched
from kernelreg.core.scalar.rebinding import plain_function
from kernelreg.data.samples import Array, Prepared, count, dense, is_sparse, ragged, spans
from kernelreg.kernels.combining.combined import Wrapper
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.profile import DotProduct, Manhattan, ProfileKernel, Radial
from kernelreg.parallel.forking import cached_property

# Pairs at a time, so that a function's temporaries stay in the processor's cache.
PAIRS_AT_ONCE = 2**14
# The most numbers of sparse rows that are made dense at a time.
DENSE_AT_ONCE = 2**21
# A share of a block's largest value, far above what another order of summation changes.
AGREEMENT = 1e-6
CHECKED = "and checked against Python"


class Form(Wrapper):
    """The scalar kernel inside, computed by `attempt`."""

    vectorised = True

    def __init__(self, kernel: Kernel, **fields: Any) -> None:
        super().__init__(kernel)
        vars(self).update(fields, name=kernel.name)

    def attempt(self, A: Prepared, B: Prepared) -> Array:
        raise NotImplementedError

    def block(self, A: Prepared, B: Prepared) -> Array:
        with suppress(Exception), np.errstate(all="ignore"):
            values = self.attempt(A, B)
            if self._extremes_agree(values, A, B):
                return values
        return self.inner.block(A, B)  # Python has the last word on anything unusual

    def _extremes_agree(self, values: Array, A: Prepared, B: Prepared) -> bool:
        """A difference on rare rows, such as an integer's overflow, shows in the least or greatest value."""
        pairs = [divmod(int(at), count(B)) for at in (values.argmin(), values.argmax())]
        expected = np.array([self.inner.block(A[i : i + 1], B[j : j + 1])[0, 0] for i, j in pairs])
        errors = np.abs(expected - [values[pair] for pair in pairs])
        return bool(errors.max() <= AGREEMENT * np.abs(expected).max() < np.inf)

    def diagonal(self, A: Prepared) -> Array:
        return Kernel.diagonal(self, A)

    def for_pairs(self, pairs: int, sample: Prepared) -> Kernel:
        return self

    def __repr__(self) -> str:
        return repr(self.inner)


class Interpreted(Form):
    """The kernel as it is, with the reason why."""

    vectorised = False
    reason: str
    block = Wrapper.block

    def for_pairs(self, pairs: int, sample: Prepared) -> Kernel:
        return self.inner.for_pairs(pairs, sample)

    @property
    def runs_as(self) -> str:
        return f"{self.inner.runs_as}: {self.reason}"


class Compiled(Form):
    """A loop over pairs, compiled by numba."""

    runs_as = f"compiled with numba, {CHECKED}"
    loop: Callable[..., Array]

    def attempt(self, A: Prepared, B: Prepared) -> Array:
        return _by_pieces(lambda a, b: self.loop(*_end_to_end(a), *_end_to_end(b)), A, B)


class Batched(Form):
    """The function itself, called once for many pairs."""

    runs_as = f"compiled to array operations, {CHECKED}"

    @cached_property
    def _call(self) -> Callable[[Vector, Vector], Any]:
        scalar = self.inner.scalar_form
        return partial(batched(plain_function(scalar.func)), *scalar.args, **scalar.keywords)

    def _values(self, x: Vector, y: Vector) -> Any:
        result = self._call(x, y)
        if not isinstance(result, Number):
            raise TypeError("not a number for each pair")
        return result.values

    def attempt(self, A: Prepared, B: Prepared) -> Array:
        return _by_pieces(self._piece, A, B)

    def _piece(self, A: Prepared, B: Prepared) -> Any:
        def measure(form: str) -> Array:
            return MEASURES[form](A, B)

        a, b = dense(A).T.copy(), dense(B).T.copy()
        x = Vector(len(a), lambda c: a[c, :, None], "x", measure)
        return self._values(x, Vector(len(b), b.__getitem__, "y", measure))


class Profiled(Batched, ProfileKernel):
    """A function that sees x and y only through one distance or dot product: the solver's fastest case."""

    _form: ClassVar[str]
    width: int
    attempt = block = ProfileKernel.block
    diagonal = ProfileKernel.diagonal

    def profile(self, values: Any) -> Any:
        def refuse(column: int) -> None:
            raise TypeError("it reads single columns")

        x, y = (Vector(self.width, refuse, name, {self._form: values}.__getitem__) for name in "xy")
        return self._values(x, y)


class AsRadial(Profiled, Radial):
    _form, runs_as = "square", f"compiled as a function of ‖x − y‖², {CHECKED}"


class AsManhattan(Profiled, Manhattan):
    _form, runs_as = "absolute", f"compiled as a function of ‖x − y‖₁, {CHECKED}"


class AsDotProduct(Profiled, DotProduct):
    _form, runs_as = "product", f"compiled as a function of x·y, {CHECKED}"


PROFILES = (AsRadial, AsManhattan, AsDotProduct)


def _by_pieces(compute: Callable[[Prepared, Prepared], Array], A: Prepared, B: Prepared) -> Array:
    values = np.empty((count(A), count(B)))
    most = max(1, DENSE_AT_ONCE // A.shape[-1]) if is_sparse(A) or is_sparse(B) else PAIRS_AT_ONCE
    width = max(1, min(count(B), most, max(1024, PAIRS_AT_ONCE // max(1, count(A)))))
    for columns in spans(count(B), width):
        for rows in spans(count(A), min(most, PAIRS_AT_ONCE // width)):
            values[rows, columns] = compute(A[rows], B[columns])
    return values


def _end_to_end(X: Prepared) -> tuple[Array, Array]:
    if X.ndim == 2:
        values, starts = dense(X).ravel(), np.arange(count(X) + 1) * X.shape[1]
    else:
        values, starts = ragged(X)
        if values.ndim != 1 or any(x.dtype != values.dtype for x in X):
            raise TypeError("the samples are arrays of several kinds")
    values = values.view()
    values.flags.writeable = False  # a kernel that writes to its arguments then fails to compile
    return values, starts
