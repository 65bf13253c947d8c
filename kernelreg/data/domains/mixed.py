"""Tables with a domain for each column, or group of columns, that the kernel uses."""

from dataclasses import dataclass, replace
from typing import Any

from kernelreg.data.domains.base import Domain, Use
from kernelreg.data.frames import Frame, Records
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
        if isinstance(X, Records):
            return Records({use.key: X.parts[use.key] for use in self.uses})
        frame = Frame(X)
        return Records({use.key: _checked(use, frame.take(use.columns)) for use in self.uses})


def _checked(use: Use, frame: Frame) -> Samples:
    domain = Mixed(uses=use.domain.uses) if use.domain.uses else use.domain
    domain = domain if use.known is None else domain.like(use.known)
    try:
        if domain.takes_columns or frame.shape[1] > 1:
            return domain.check(frame)
        return domain.check(list(frame.cells(0)))
    except RowError as error:
        column = frame.columns[0] if error.column is None and frame.shape[1] == 1 else error.column
        raise RowError(error.row, error.fault, column, error.reason) from None
