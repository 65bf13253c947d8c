"""Kernels made of plain functions."""

import inspect
import sys
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, overload

import numpy as np

from kernelreg.data.domains import Domain, Undeclared, as_domain
from kernelreg.data.passed import as_passed
from kernelreg.data.samples import Array, Prepared, Samples, count, dense, each, objects
from kernelreg.errors import InputError
from kernelreg.kernels.combining.combined import Wrapper
from kernelreg.kernels.combining.composed import Composed
from kernelreg.kernels.embedding import Embedding
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.parameters import Parameter, declared
from kernelreg.parallel.forking import cached_property

Function = Callable[..., Any]


class FunctionKernel(Kernel):
    """A scalar k(x, y) or a batched f(X, Y), with its keyword-only arguments as parameters."""

    func: Function
    batched: bool
    mapper: Function | None
    preparer: Function | None

    def __init__(
        self,
        func: Function,
        name: str | None,
        domain: Domain,
        *,
        batched: bool = False,
        mapper: Function | None = None,
        preparer: Function | None = None,
        approximate_map: bool = False,
    ) -> None:
        if not callable(func):
            raise InputError(f"kernelreg.kernel takes a function, not {func!r}. Give options by keyword.")
        name = name or _name(func)
        vars(self).update(name=name, domain=domain, declarations=_declarations(func, name))
        vars(self).update(func=func, batched=batched, mapper=mapper, preparer=preparer)
        vars(self).update(approximate_map=approximate_map)
        super().__init__()

    @property
    def _scalar(self) -> partial[Any]:
        return self._bound(self.func)

    @property
    def prepares(self) -> bool:
        return self.preparer is not None

    def _bound(self, func: Function) -> partial[Any]:
        """`func` with the parameters that it names filled in."""
        arguments = self._own_values
        if func is self.func and _is_configurable(func):
            return partial(self._configured)
        if arguments and func is not self.func:
            named = _signature(func)
            if not any(p.kind is p.VAR_KEYWORD for p in named):
                arguments = {p.name: arguments[p.name] for p in named[1:] if p.name in arguments}
        return partial(func, **arguments)

    @cached_property
    def _configured(self) -> Function:
        return deepcopy(self.func).set_params(**self._own_values)  # type: ignore[attr-defined,no-any-return]

    def __call__(self, x: Any, y: Any) -> Any:
        if self.batched:
            return super().__call__(x, y)
        x, y = self._pair(x, y)
        if self.preparer:
            x, y = map(self._bound(self.preparer), (x, y))
        return self._bound(self.func)(x, y)

    def prepare(self, X: Samples) -> Prepared:
        return objects(map(self._bound(self.preparer), each(X))) if self.preparer else X

    def block(self, A: Prepared, B: Prepared) -> Array:
        if not self.batched:
            return super().block(A, B)
        func, shape = self._bound(self.func), (count(A), count(B))
        values = dense(func(as_passed(A), as_passed(B)))
        if values.shape != shape:
            hint = " For a function of two samples, use kernelreg.kernel(f)." if values.size == 1 else ""
            raise InputError(
                f"{self.name} returned shape {values.shape} for {shape[0]} and {shape[1]} samples, "
                f"where {shape} is needed.{hint}"
            )
        return values.astype(np.float64, casting="same_kind")

    @property
    def vectorised(self) -> bool:
        return self.batched

    @property
    def has_features(self) -> bool:
        return self.mapper is not None

    def feature_map(self, x: Any) -> Any:
        return self._bound(self.mapper)(x) if self.mapper else super().feature_map(x)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.func) or ""

    @property
    def identity(self) -> tuple[Any, ...]:
        return *super().identity, self.func, self.batched, self.mapper, self.preparer, repr(self.domain)

    @classmethod
    def _reserves(cls, name: str) -> bool:
        return hasattr(cls, name) or name in ("func", "batched", "mapper", "preparer")

    def __reduce_ex__(self, protocol: Any) -> Any:
        # As a decorator, this kernel took over the name by which pickle would look for the function.
        # It is reached through the kernel instead, as are lambdas that were given to the decorator.
        module, name = getattr(self.func, "__module__", ""), getattr(self.func, "__qualname__", "")
        holder = getattr(sys.modules.get(module), name, None)
        if isinstance(holder, FunctionKernel) and holder.func is self.func:
            for field in ("func", "mapper", "preparer"):
                func = getattr(holder, field)
                if field == "func" or getattr(func, "__name__", "") == "<lambda>":
                    func.__module__, func.__qualname__ = module, f"{name}.{field}"
        return super().__reduce_ex__(protocol)


class MappedKernel(Embedding, FunctionKernel):
    """φ(x)·φ(y) for a function φ of one sample."""

    vectorised = has_features = prepares = True
    __call__, block = Kernel.__call__, Embedding.block

    def prepare(self, X: Samples) -> Prepared:
        rows = [np.ravel(self.feature_map(x)) for x in each(X)]
        if len({len(row) for row in rows}) > 1:
            raise InputError(f"The feature map {self.name} must return the same length for every sample.")
        return np.array(rows, np.float64, ndmin=2)[: len(rows)]


class FromFeatureMap(Wrapper, Embedding):
    """φ(x)·φ(y) for the map φ that a kernel declares."""

    vectorised, approximate_map = True, False
    block, diagonal, _trace = Embedding.block, Embedding.diagonal, Embedding._trace

    def prepare(self, X: Samples) -> Prepared:
        return self.inner.feature_block(X)


def _signature(func: Function) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(func).parameters.values())
    except ValueError:  # some compiled functions do not describe their arguments
        return []


def _name(func: Function) -> str:
    return getattr(func, "__name__", type(func).__name__).replace("<lambda>", "custom")


def _is_configurable(func: Function) -> bool:
    """Whether it is an object with scikit-learn's parameters, such as a Gaussian-process kernel."""
    return hasattr(func, "get_params") and hasattr(func, "set_params") and not isinstance(func, type)


def _declarations(func: Function, name: str) -> dict[str, Parameter]:
    if _is_configurable(func):
        values = func.get_params().items()  # type: ignore[attr-defined]
        return {
            key: Parameter(np.asarray(value).tolist())
            for key, value in values
            if np.asarray(value).dtype.kind in "iuf" and not key.endswith("_bounds")
        }
    found = {}
    for argument in _signature(func):
        if argument.kind is argument.KEYWORD_ONLY or isinstance(argument.default, Parameter):
            if argument.default is argument.empty:
                raise InputError(f"The parameter {argument.name!r} of {name} needs a default.")
            found[argument.name] = declared(argument.default, argument.annotation)
    return found


@overload
def kernel(func: Function, **options: Any) -> Kernel: ...
@overload
def kernel(func: None = None, **options: Any) -> Callable[[Function], Kernel]: ...
def kernel(  # type: ignore[misc]
    func: Function | None = None,
    *,
    name: str | None = None,
    domain: str | Domain = "real",
    dim: int | None = None,
    feature_map: Function | None = None,
    approximate_map: bool = False,
    prepare: Function | None = None,
    block: bool = False,
) -> Any:
    """Make a Kernel of a scalar k(x, y) or, with `block=True`, of a batched f(X, Y).

    Keyword-only arguments of `func` are the kernel's parameters. `feature_map` and `prepare` each take
    one sample as the user gives it, and any parameters that they name. `func` gets what `prepare` returns.
    It may be a Kernel, which then keeps its speed and its parameters.
    """

    def build(func: Function) -> Kernel:
        if isinstance(func, Kernel):
            if feature_map or block:
                raise InputError(
                    "A kernel has its own blocks and feature map. Give it only prepare, domain and name."
                )
            return Composed(func, prepare, as_domain(domain, dim), name)
        return FunctionKernel(
            func,
            name,
            as_domain(domain, dim),
            batched=block,
            mapper=feature_map,
            preparer=prepare,
            approximate_map=approximate_map,
        )

    return build if func is None else build(func)


def bare(func: Function) -> Kernel:
    """A callable as scikit-learn takes it: a batched f(X, Y) that declares no domain."""
    return kernel(func, block=True, domain=Undeclared())


def from_feature_map(
    func: Function, *, name: str | None = None, domain: str | Domain = "real", dim: int | None = None
) -> Kernel:
    """The kernel φ(x)·φ(y), for a function φ of one sample or for the map of another kernel."""
    if isinstance(func, Kernel):
        if not func.has_features:
            raise InputError(f"{func!r} has no feature map.")
        # An embedding is its map already, and may know more of it than a fitted vocabulary shows.
        return func if isinstance(func, Embedding) else FromFeatureMap(func)
    return MappedKernel(func, name, as_domain(domain, dim), mapper=func)
