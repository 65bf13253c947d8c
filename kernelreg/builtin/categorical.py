"""The kernel on rows of categories."""

from itertools import chain
from typing import Any

import numpy as np

from kernelreg.toolkit import Counting, codes_of, scrambled


class Categorical(Counting):
    """The share of columns on which two rows agree: for words and codes that have no order.

    A missing value is a category of its own.
    """

    domain = "categories"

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
