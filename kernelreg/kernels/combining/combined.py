"""What all kernels made of other kernels share: they forward each step, and nest their parameters."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import and_
from typing import Any, ClassVar, Self

from kernelreg.data.domains import Domain, GramRows, Mixed, RowNumbers, Vectors
from kernelreg.data.samples import Array, Prepared, Samples, prefixed, under
from kernelreg.errors import InputError
from kernelreg.evaluation.plan import Planner
from kernelreg.formula.nodes import Node
from kernelreg.formula.standins import StandIn
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.literals import literal
from kernelreg.kernels.parameters import Parameter
from kernelreg.parallel.forking import cached_property


class Combined(Kernel):
    """A kernel made of `parts`.

    Parameters of several parts are told apart by a label (`rbf__gamma`). A single part's keep their names.
    """

    # How tightly the spec's operator binds. A call binds tightest.
    precedence: ClassVar[int] = 9
    # Each parameter of a part, by its name here: which part, and its name there.
    _routes: dict[str, tuple[int, str]]

    def __init__(self, *parts: Kernel, **params: Any) -> None:
        for part in parts:
            if not isinstance(part, Kernel):
                raise InputError(f"{self.name} takes a Kernel, not {part!r}. get_kernel(spec) makes one.")
        self._adopt(parts)
        self._assign(params)
        takes_a_matrix = isinstance(self.domain, GramRows) and isinstance(parts[0].domain, RowNumbers)
        if any(isinstance(part.domain, RowNumbers | GramRows) for part in parts) and not takes_a_matrix:
            raise InputError(f"{self.name} cannot take a precomputed matrix. Only clip(precomputed) does.")
        self.domain  # noqa: B018 (parts that share no domain are refused now)

    def _adopt(self, parts: Iterable[Kernel]) -> None:
        parts, routes = tuple(parts), {}
        for position, (label, part) in enumerate(zip(_labels(parts), parts, strict=True)):
            for name in part.declarations:
                nested = name if len(parts) == 1 else f"{label}__{name}"
                while nested in self._own or nested in routes:
                    nested = f"{label}__{nested}"
                routes[nested] = position, name
        inherited = {
            nested: parts[position].declarations[name] for nested, (position, name) in routes.items()
        }
        vars(self).update(parts=parts, _routes=routes, declarations={**self._own, **inherited})

    def _with_parts(self, parts: Iterable[Kernel]) -> Self:
        parts = tuple(parts)
        if all(new is old for new, old in zip(parts, self.parts, strict=True)):
            return self
        changed = self._copy()
        changed._adopt(parts)
        return changed

    @cached_property
    def domain(self) -> Domain:
        return reduce(and_, (part.domain for part in self.parts))  # type: ignore[no-any-return]

    # Steps

    def for_parts(self, X: Samples) -> Samples:
        """The samples as the parts see them."""
        return X

    def _named_by(self, X: Any) -> Self:
        return self.with_column_names(list(X.columns)) if hasattr(X, "columns") else self

    def fit(self, X: Samples, weights: Array | None = None) -> Self:
        named = self._named_by(X)
        X = named.domain.check(X)
        inner = named.for_parts(X)
        return named._with_parts(part.fit(inner, weights) for part in named.parts)._learn(X, weights)

    def _learn(self, X: Samples, weights: Array | None) -> Self:
        """What is left to fit once the parts are fitted."""
        return self

    def require_familiar(self, X: Samples) -> None:
        for part in self.parts:
            if not (part.vectorised and isinstance(part.domain, Vectors)):  # which has nothing to say
                part.require_familiar(self.for_parts(X))

    def gram(self, X: Any, Y: Any = None) -> Array:
        return Kernel.gram(self._named_by(X), X, Y)

    def diag(self, X: Any) -> Array:
        return Kernel.diag(self._named_by(X), X)

    def features(self, X: Any) -> Any:
        return Kernel.features(self._named_by(X), X)

    def covering(self, X: Samples) -> Self:
        return self._with_parts(part.covering(self.for_parts(X)) for part in self.parts)

    def with_column_names(self, names: Sequence[str]) -> Self:
        if isinstance(self.domain, Mixed):  # which finds its columns by name
            return self
        return self._with_parts(part.with_column_names(names) for part in self.parts)

    @property
    def unapproximated(self) -> Kernel:
        return self._with_parts(part.unapproximated for part in self.parts)

    @property
    def vectorised(self) -> bool:
        return all(part.vectorised for part in self.parts)

    @property
    def has_features(self) -> bool:
        return all(part.has_features for part in self.parts)

    @property
    def approximate_map(self) -> bool:  # type: ignore[override]
        return any(part.approximate_map for part in self.parts)

    # Parameters and fitted state

    @property
    def _own(self) -> Mapping[str, Parameter]:
        return type(self).declarations

    def _nested(self, values: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        return {nested: values[i][name] for nested, (i, name) in self._routes.items() if name in values[i]}

    @property
    def params(self) -> dict[str, Any]:
        return self._own_values | self._nested([part.params for part in self.parts])

    @property
    def given(self) -> dict[str, Any]:
        return dict(self._given) | self._nested([part.given for part in self.parts])

    def _matches(self, name: str) -> list[tuple[int, str]]:
        """The routes that a name can mean. Labels may be left out, or given where none is needed."""
        if name in self._routes:
            return [self._routes[name]]
        label, _, rest = name.partition("__")
        found = []
        for position, (own, part) in enumerate(zip(_labels(self.parts), self.parts, strict=True)):
            inner = rest if label in (own, part.name, *_core(part).aliases, _core(part).name) else name
            if inner in part.declarations:
                found.append((position, inner))
            elif isinstance(part, Combined):
                found += [(position, inner)] * len(part._matches(inner))
        return found

    def with_params(self, /, **params: Any) -> Self:
        if not params:
            return self
        own: dict[str, Any] = {}
        changes: list[dict[str, Any]] = [{} for _ in self.parts]
        for name, value in params.items():
            bare = name.removeprefix(f"{self.name}__")
            match [] if bare in self._own else self._matches(name):
                case []:
                    own[bare] = value
                case [(position, inner)]:
                    changes[position][inner] = value
                case _:
                    raise InputError(f"{name!r} is ambiguous in {self!r}: it has {', '.join(self.params)}.")
        changed = self._unfitted()
        changed._assign(own)
        changed._adopt(part.with_params(**change) for part, change in zip(self.parts, changes, strict=True))
        return changed

    def _unfitted(self) -> Self:
        return self._copy(_state={})

    @property
    def arrays(self) -> dict[str, Array]:
        arrays = super().arrays
        for position, part in enumerate(self.parts):
            arrays |= prefixed(position, part.arrays)
        return arrays

    def with_arrays(self, arrays: Mapping[str, Array]) -> Self:
        parts = (part.with_arrays(under(position, arrays)) for position, part in enumerate(self.parts))
        return self._with_parts(parts).with_state(**under("state", arrays))

    def __getstate__(self) -> dict[str, Any]:
        # The parts' declarations may hold lambdas, which do not pickle.
        return {name: value for name, value in super().__getstate__().items() if name != "declarations"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._adopt(self.parts)

    def _copy(self, **changes: Any) -> Self:
        return super()._copy(declarations=self.declarations, **changes)

    # Identity

    def _operand(self, part: Kernel) -> str:
        looser = isinstance(part, Combined) and part.precedence <= self.precedence
        return f"({part!r})" if looser else repr(part)

    def __repr__(self) -> str:
        own = (f"{name}={literal(value)}" for name, value in self._own_values.items())
        return f"{self.name}({', '.join([*map(repr, self.parts), *own])})"

    @property
    def description(self) -> str:
        return "\n\n".join([super().description, *(f"{p!r}: {p.description}" for p in self.parts)])

    @property
    def identity(self) -> tuple[Any, ...]:
        return *super().identity, *(part.identity for part in self.parts)


class Wrapper(Combined):
    """A kernel made of one other. Each step is the inner kernel's until a subclass says otherwise."""

    @property
    def inner(self) -> Kernel:
        return self.parts[0]

    def prepare(self, X: Samples) -> Prepared:
        return self.inner.prepare(self.for_parts(X))

    def block(self, A: Prepared, B: Prepared) -> Array:
        return self.inner.block(A, B)

    def diagonal(self, A: Prepared) -> Array:
        return self.inner.diagonal(A)

    def _trace(self, rows: Node, planner: Planner) -> StandIn:
        return self.inner._trace(rows, planner)

    def feature_block(self, X: Samples) -> Any:
        return self.inner.feature_block(self.for_parts(X))

    def feature_count(self, X: Samples) -> int:
        return self.inner.feature_count(self.for_parts(X))


def _core(kernel: Kernel) -> Kernel:
    return _core(kernel.inner) if isinstance(kernel, Wrapper) and kernel.leaves[0] is not kernel else kernel


def _labels(parts: Sequence[Kernel]) -> list[str]:
    """The name of the kernel at the core of each part, numbered from 1 where it comes more than once."""
    names = [_core(part).name for part in parts]
    totals, seen = Counter(names), Counter[str]()
    labels = []
    for name in names:
        seen[name] += 1
        labels.append(f"{name}_{seen[name]}" if totals[name] > 1 else name)
    return labels
