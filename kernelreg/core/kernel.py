"""The one contract that every kernel meets."""

import inspect
import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Self, get_origin

import numpy as np

from kernelreg.core.domains import Vectors, as_domain
from kernelreg.core.errors import InputError, KernelregError, suggestion
from kernelreg.core.literals import is_literal, literal, written_name
from kernelreg.core.parameters import FROM_DATA, Parameter, declared
from kernelreg.core.samples import (
    Array,
    Prepared,
    Samples,
    count,
    each,
    frozen,
    objects,
    prefixed,
    spans,
    under,
)
from kernelreg.core.threads import spread

# Kernel values computed at a time: with their temporaries they stay in a core's own cache.
TILE = 2**16


class Kernel:
    """An immutable k(x, y). A subclass defines `__call__`, `block` or both.

    Annotated class attributes are its parameters. Its life is `fit`, validation, `prepare`, `block`.
    """

    name: str = "kernel"
    aliases: tuple[str, ...] = ()
    domain: Any = Vectors()  # a subclass may give a domain's name; it is read back as a Domain
    declarations: Mapping[str, Parameter] = MappingProxyType({})
    approximate_map: bool = False
    parts: tuple["Kernel", ...] = ()  # of a combined kernel
    __array_ufunc__ = None  # so that a numpy number times a kernel comes to __rmul__
    _given: Mapping[str, Any] = MappingProxyType({})
    _state: Mapping[str, Array] = MappingProxyType({})

    def __init_subclass__(cls) -> None:
        own = vars(cls)
        if "name" not in own:
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()
        if isinstance(own.get("domain"), str) or "dim" in own:
            cls.domain = as_domain(cls.domain, own.get("dim"))
        cls.aliases = own.get("aliases", ())
        annotations, found = inspect.get_annotations(cls), dict(cls.declarations)
        for name, value in list(own.items()):
            note = annotations.get(name)
            constant = get_origin(note) is ClassVar or str(note).startswith("ClassVar")
            reserved = name.startswith("_") or name == "dim" or hasattr(Kernel, name)
            if isinstance(value, Parameter) or name in found or (note and not constant and not reserved):
                found[name] = declared(value, note)
                setattr(cls, name, found[name].default)
        cls.declarations = found

    def __init__(self, /, **params: Any) -> None:
        self._assign(params)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A kernel is immutable: with_params({name}=...) returns a changed copy.")

    # Evaluation

    def __call__(self, x: Any, y: Any) -> float:
        if type(self).block is Kernel.block:
            raise KernelregError(f"{type(self).__name__} must define __call__(x, y) or block(A, B).")
        A, B = (
            self.prepare(s[None] if isinstance(self.domain, Vectors) else objects([s]))
            for s in self._pair(x, y)
        )
        return float(self.block(A, B)[0, 0])

    def _pair(self, x: Any, y: Any) -> tuple[Any, Any]:
        try:
            x, y = self.domain.sample(x), self.domain.sample(y)
        except InputError as error:
            raise InputError(f"An argument of {self.name}: {error}") from None
        if isinstance(self.domain, Vectors) and len(x) != len(y):
            raise InputError(f"x has {len(x)} columns, but y has {len(y)}.")
        return x, y

    def fit(self, X: Samples, weights: Array | None = None) -> Self:
        """This kernel with its data-dependent values fixed. Those already fixed stay as they are."""
        rules = {n: p.from_data for n, p in self.declarations.items() if p.from_data and n not in self._given}
        if not rules:
            return self
        X = self.domain.check(X)
        weights = None if weights is None else np.asarray(weights, dtype=np.float64)
        return self.with_params(**{name: rule(X, weights) for name, rule in rules.items()})

    def prepare(self, X: Samples) -> Prepared:
        """Per-sample work on checked samples. Rows prepared by separate calls must fit together."""
        return X

    def block(self, A: Prepared, B: Prepared) -> Array:
        """The float64 kernel values between prepared rows."""
        columns = list(each(B))
        values = [[self(a, b) for b in columns] for a in each(A)]
        return np.array(values, dtype=np.float64).reshape(count(A), len(columns))

    def diagonal(self, A: Prepared) -> Array:
        """k(x, x) for each prepared row."""
        size = 32 if self.vectorised else 1
        pieces = [np.diagonal(self.block(A[rows], A[rows])) for rows in spans(count(A), size)]
        return np.concatenate(pieces) if pieces else np.empty(0)

    @property
    def vectorised(self) -> bool:
        """False when each value costs a Python call: then threads cannot help and every value counts."""
        return type(self).block is not Kernel.block

    def for_pairs(self, pairs: int, sample: Prepared) -> "Kernel":
        """The same kernel in the form that computes about this many values soonest, on rows like these."""
        if self.vectorised:
            return self
        from kernelreg.core.scalar.choice import fastest_form

        return fastest_form(self, pairs, sample)

    @property
    def runs_as(self) -> str:
        """How values are computed, in words."""
        return "vectorised blocks" if self.vectorised else "Python, a pair at a time"

    def _scalar(self) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
        """func, leading and keywords, such that func(*leading, a, b, **keywords) is k on prepared rows."""
        return type(self).__call__, (self,), {}

    def gram(self, X: Any, Y: Any = None) -> Array:
        """The matrix of k(x, y) over the samples of X and Y (by default, X)."""
        X = self.domain.check(X)
        A = B = self.prepare(X)
        if Y is not None:
            Y = self.domain.check(Y)
            if X.shape[1:] != Y.shape[1:]:
                raise InputError(f"X has {X.shape[-1]} columns, but Y has {Y.shape[-1]}.")
            B = self.prepare(Y)
        return tiled_block(self.for_pairs(count(A) * count(B), A), A, B)

    def diag(self, X: Any) -> Array:
        return self.diagonal(self.prepare(self.domain.check(X)))

    # Feature maps: a subclass defines `feature_map` or `feature_block`

    def feature_map(self, x: Any) -> Any:
        """φ(x) for one sample, with φ(x)·φ(y) = k(x, y)."""
        raise InputError(f"{self!r} has no feature map.")

    def feature_block(self, X: Samples) -> Any:
        """φ for checked samples, one row each, dense or CSR."""
        return np.array([np.ravel(self.feature_map(x)) for x in each(X)], dtype=np.float64)

    @property
    def has_features(self) -> bool:
        cls = type(self)
        return cls.feature_map is not Kernel.feature_map or cls.feature_block is not Kernel.feature_block

    def feature_count(self, X: Samples) -> int:
        """The length of φ on data like X. A map that can be huge should say so without building it."""
        return int(self.feature_block(X[:1]).shape[1])

    def features(self, X: Any) -> Any:
        return self.feature_block(self.domain.check(X))

    def covering(self, X: Samples) -> Self:
        """The same kernel, with a column in its map for all that X holds: for maps over a vocabulary."""
        return self

    def draw_frequencies(self, rng: np.random.Generator, width: int, number: int) -> Array:
        """For `fourier`: a width × number draw of ω, with k(x, y) = k(0, 0) × mean of cos(ω·(x − y))."""
        raise InputError(f"{self!r} is not known to be shift-invariant. nystroem(...) takes any kernel.")

    # Algebra

    def __add__(self, other: "Kernel | float") -> "Kernel":
        from kernelreg.core.algebra import add

        return add(self, other)

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from kernelreg.core.algebra import multiply

        return multiply(self, other)

    def __pow__(self, exponent: int) -> "Kernel":
        from kernelreg.core.algebra import Power

        return Power(self, exponent=exponent)

    __radd__, __rmul__ = __add__, __mul__

    @property
    def nodes(self) -> list["Kernel"]:
        """This kernel and every kernel inside it."""
        return [self, *(node for part in self.parts for node in part.nodes)]

    @property
    def leaves(self) -> list["Kernel"]:
        """The named kernels that this one is made of."""
        return [node for node in self.nodes if not node.parts]

    @property
    def unapproximated(self) -> "Kernel":
        """This kernel with each approximate map replaced by the kernel that it stands for."""
        return self

    # Parameters and fitted state

    @property
    def params(self) -> dict[str, Any]:
        """Each parameter's value; "scale" for one that `fit` has yet to choose."""
        return {
            name: self._given.get(name, FROM_DATA if parameter.from_data else parameter.default)
            for name, parameter in self.declarations.items()
        }

    @property
    def given(self) -> dict[str, Any]:
        """The parameters that were set, as opposed to left at their defaults."""
        return dict(self._given)

    def with_params(self, /, **params: Any) -> Self:
        """A copy with other parameters, and without the fitted state that the old ones led to."""
        if not params:
            return self
        changed = self._copy(_state={})
        changed._assign(params)
        return changed

    @property
    def state(self) -> Mapping[str, Array]:
        """What `fit` learnt beyond parameters: named, frozen arrays of numbers or text."""
        return self._state

    def with_state(self, /, **arrays: Any) -> Self:
        return self._copy(_state={**self._state, **{name: frozen(a) for name, a in arrays.items()}})

    @property
    def arrays(self) -> dict[str, Array]:
        """All that the spec leaves out: array parameters and fitted state."""
        own = {name: self._given.get(name, p.default) for name, p in self._own.items()}
        params = {name: value for name, value in own.items() if isinstance(value, np.ndarray)}
        return prefixed("param", params) | prefixed("state", self.state)

    def with_arrays(self, arrays: Mapping[str, Array]) -> Self:
        """`get_kernel(repr(k)).with_arrays(k.arrays)` is k again."""
        return self.with_params(**under("param", arrays)).with_state(**under("state", arrays))

    def renamed(self, name: str) -> Self:
        return self._copy(name=name)

    def with_column_names(self, names: Sequence[str]) -> Self:
        """This kernel with any columns that it names turned into positions."""
        return self

    @property
    def _own(self) -> Mapping[str, Parameter]:
        """The declarations, without those of any parts."""
        return self.declarations

    def _assign(self, params: Mapping[str, Any]) -> None:
        given = dict(self._given)
        for name, value in params.items():
            if name not in self._own:
                known = ", ".join(self.declarations) or "none"
                hint = suggestion(name, self.declarations)
                raise InputError(f"{self.name} has no parameter {name!r} (it has: {known}).{hint}")
            if self._own[name].from_data and isinstance(value, str) and value == FROM_DATA:
                given.pop(name, None)
            else:
                given[name] = self._own[name].check(value, f"{name} of {self.name}")
        vars(self)["_given"] = given
        for name, parameter in self._own.items():
            if not hasattr(Kernel, name):
                vars(self)[name] = given.get(name, parameter.default)

    def _copy(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(self.__getstate__(), **changes)
        return copy

    def __getstate__(self) -> dict[str, Any]:
        # What a cached_property worked out is left behind: it may not hold for a changed copy.
        cls = type(self)
        return {name: v for name, v in vars(self).items() if not hasattr(getattr(cls, name, 0), "attrname")}

    def __deepcopy__(self, memo: object) -> Self:
        return self

    # Identity

    @property
    def description(self) -> str:
        """The formula and when to use it. The first line is the summary."""
        return inspect.cleandoc(type(self).__doc__ or "")

    def __repr__(self) -> str:
        """The spec. Arrays are left out, as are values that are still to be fitted."""
        shown = [
            f"{name}={literal(value, self.declarations[name].kind)}"
            for name, value in self.params.items()
            if not isinstance(value, np.ndarray)
            and (name in self._given or (is_literal(value) and not self.declarations[name].from_data))
        ]
        name = written_name(self.name)
        return f"{name}({', '.join(shown)})" if shown else name

    @property
    def identity(self) -> tuple[Any, ...]:
        """Equal for two kernels that run the same code on the same parameters and state."""
        values = (*self.params.items(), *sorted(self.state.items()))
        return type(self), self.name, *((name, _comparable(value)) for name, value in values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and self.identity == other.identity

    def __hash__(self) -> int:
        return hash(self.identity)


def _comparable(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, value.tobytes()
    if isinstance(value, list | tuple):
        return type(value), *map(_comparable, value)
    return value if isinstance(value, float | int | str | Kernel) else repr(value)


def tiled_block(kernel: Kernel, A: Prepared, B: Prepared) -> Array:
    """`kernel.block` of any size, in tiles and on threads."""
    height, width = count(A), count(B)
    values = np.empty((height, width))
    rows_at_once = max(256, TILE // max(width, 1))
    columns_at_once = max(256, TILE // max(1, min(height, rows_at_once)))

    def fill(tile: tuple[slice, slice]) -> None:
        values[tile] = kernel.block(A[tile[0]], B[tile[1]])

    tiles = [(r, c) for r in spans(height, rows_at_once) for c in spans(width, columns_at_once)]
    spread(fill, tiles, kernel.vectorised)
    return values
