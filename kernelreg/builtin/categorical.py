"""The kernel on rows of categories."""

from itertools import chain
from typing import Any, Self

import numpy as np

from kernelreg import RowError
from kernelreg.toolkit import Array, Counting, codes_of, scrambled


class Categorical(Counting):
    """The share of columns on which two rows agree: for words and codes that have no order.

    A missing value is a category of its own.
    """

    domain: Any = "categories"

    def fit(self, X: Any, weights: Array | None = None) -> Self:
        X = self.domain.check(X)
        return Counting.fit(self if "kinds" in self.state else self.with_state(kinds=_kinds(X)), X, weights)

    def require_familiar(self, X: Any) -> None:
        """Codes in the place of names would match nothing, and every row would get the same answer."""
        if "kinds" in self.state and len(X) and len(X[0]) == len(trained := self.state["kinds"]):
            for column in np.flatnonzero(trained * _kinds(X) < 0)[:1].tolist():
                row = next(row for row, x in enumerate(X) if x[column] is not None)
                had = "text" if trained[column] > 0 else "numbers"
                raise RowError(row, f"has {X[row][column]!r}", column, f"training had {had} there")

    def patterns(self, X: Any) -> tuple[Any, ...]:
        width = len(X[0]) if len(X) else 1
        codes = codes_of(chain.from_iterable(X)).reshape(-1, width) + scrambled(np.arange(width))
        return scrambled(codes.ravel()), [width] * len(X), np.full(codes.size, width**-0.5)

    def pattern_names(self, x: Any, columns: Any) -> list[str]:
        cells = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in x)
        return [f"{columns[at]}={'(missing)' if cell is None else cell}" for at, cell in enumerate(cells)]

    def named_features(self, X: Any, columns: Any) -> Any:
        table, names = super().named_features(X, columns)
        return table * len(X[0]) ** -0.5, names


def _kinds(X: Any) -> Array:
    """For each column, by some rows from all over: 1 if it is text, −1 if it is numbers, and else 0."""
    types = (set(map(type, cells)) - {type(None)} for cells in zip(*X[:: len(X) // 128 + 1], strict=True))
    return np.array([(own <= {str}) - (own <= {int, float, bool}) for own in types])
