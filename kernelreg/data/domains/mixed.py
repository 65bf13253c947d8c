"""Tables with a domain for each column, or group of columns, that the kernel uses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from kernelreg.data.domains.base import Domain, Use
from kernelreg.data.frames import Frame, Records, Unchecked
from kernelreg.data.samples import Samples
from kernelreg.errors import InputError, RowError


@dataclass(frozen=True, eq=False)
class Mixed(Domain):
    name: str = "table"
    takes_columns = True

    def __and__(self, other: Domain) -> Domain:
        if not other.uses:
            raise InputError(
                f"A kernel on {other} data cannot be combined with one on a table's columns. "
                "Give it its own columns with on(...)."
            )
        return Mixed(uses=tuple({use.key: use for use in self.uses + other.uses}.values()))

    def like(self, known: Samples) -> Domain:
        return replace(self, uses=tuple(use._replace(known=known.parts[use.key]) for use in self.uses))

    def sample(self, x: Any) -> Any:
        raise InputError("is one row of a table: call gram(X) on the table instead")

    def check(self, X: Any) -> Records:
        if isinstance(X, Unchecked):
            return Records({use.key: _checked(use, X.parts[use.key], use.columns) for use in self.uses})
        if isinstance(X, Records):
            return Records({use.key: X.parts[use.key] for use in self.uses})
        frame, parts = Frame(X), {}
        for use in self.uses:
            own = frame.take(use.columns)
            whole = use.domain.takes_columns or own.shape[1] > 1
            parts[use.key] = _checked(use, own if whole else list(own.cells(0)), own.columns)
        return Records(parts)


def _checked(use: Use, X: Any, names: Sequence[Any]) -> Samples:
    domain = Mixed(uses=use.domain.uses) if use.domain.uses else use.domain
    try:
        return (domain if use.known is None else domain.like(use.known)).check(X)
    except RowError as error:
        raise RowError(
            error.row, error.fault, names[0] if len(names) == 1 else error.column, error.reason
        ) from None
