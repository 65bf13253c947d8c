"""A kernel on what a function makes of each sample, such as a molecule's fingerprint."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kernelreg.data.domains import Domain, Vectors
from kernelreg.data.samples import Samples, each, is_sparse, objects
from kernelreg.errors import RowError
from kernelreg.kernels.combining.combined import Wrapper
from kernelreg.kernels.kernel import Kernel, Named
from kernelreg.kernels.parametrised import Parametrised

# A fit asks for the same samples several times. An entry lasts as long as its read-only samples do.
_made: dict[tuple[int, int], tuple[Callable[[Any], Any], Samples]] = {}


class Composed(Wrapper):
    """k(f(x), f(y)). It goes by a name of its own, since no spec can hold f."""

    _function: Callable[[Any], Any]
    _domain: Domain

    def __init__(
        self, kernel: Kernel, function: Callable[[Any], Any] | None, domain: Domain, name: str | None
    ) -> None:
        own = getattr(function, "__name__", "<lambda>").replace("<lambda>", "custom")
        name = name or f"{own}_{kernel.leaves[0].name}"
        vars(self).update(_function=function or _itself, _domain=domain, name=name)
        super().__init__(kernel)

    @property
    def domain(self) -> Domain:
        return self._domain

    @property
    def leaves(self) -> list[Kernel]:
        return [self]

    def for_parts(self, X: Samples) -> Samples:
        key = id(X), id(self._function)
        if key in _made:
            return self.inner.domain.check(_made[key][1])
        made = self._made_of(X)
        if isinstance(X, np.ndarray) and X.dtype == object and not X.flags.writeable:
            _made[key] = self._function, made
            weakref.finalize(X, _made.pop, key, None)
        return made

    def _made_of(self, X: Samples) -> Samples:
        made = []
        for row, x in enumerate(each(X)):
            try:
                made.append(self._function(x))
            except Exception as error:
                reason = f"{type(error).__name__}: {str(error)[:200]}"
                raise RowError(row, f"cannot be prepared by {self.name}", reason=reason) from error
        if not isinstance(self.inner.domain, Vectors):
            return self.inner.domain.check(objects(made))
        if made and is_sparse(made[0]):
            from scipy.sparse import vstack

            return self.inner.domain.check(vstack([row.reshape(1, -1) for row in made]))
        rows = [np.ravel(row) for row in made]
        for row in (
            at for at, values in enumerate(rows) if values.shape != rows[0].shape or values.dtype == object
        ):
            raise RowError(row, f"is not prepared by {self.name} as a vector of {len(rows[0])} numbers")
        return self.inner.domain.check(rows or np.empty((0, self.inner.domain.min_width)))

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        made = self.for_parts(X)
        return self.inner.named_features(made, [f"{self.name}[{at}]" for at in range(made.shape[-1])])

    def with_column_names(self, names: Any) -> "Composed":
        return self

    __repr__ = Parametrised.__repr__

    @property
    def description(self) -> str:
        function = getattr(self._function, "__name__", "a function")
        return f"{self.inner!r} on what {function} makes of each sample."

    @property
    def identity(self) -> tuple[Any, ...]:
        return *super().identity, self._function, repr(self.domain)


def _itself(x: Any) -> Any:
    return x
