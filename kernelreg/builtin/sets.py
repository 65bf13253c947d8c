"""Kernels on sets, and on fingerprints, which are sets of bits."""

from itertools import chain
from typing import Any

import numpy as np

from kernelreg.toolkit import FormulaKernel, codes_of, count_table, map_entries


def overlap(shared: Any, x_size: Any, y_size: Any) -> Any:
    """Intersection over union, and 1 where both are empty."""
    union = x_size + y_size - shared
    return np.where(union == 0, 1.0, shared / union)


class Tanimoto(FormulaKernel):
    """x·y / (Σx + Σy − x·y), and 1 for two empty rows: the first choice for molecular fingerprints.

    It takes rows of 0 and 1. For counts, use minmax.
    """

    domain = "binary"

    def prepare(self, X: Any) -> Any:
        return map_entries(lambda values: values != 0, X)

    def formula(self, x: Any, y: Any) -> Any:
        return overlap(np.sum(x & y), x.sum(), y.sum())


class Jaccard(Tanimoto):
    """|x ∩ y| / |x ∪ y|, and 1 for two empty sets: for tags, baskets and other sets of any items."""

    domain = "set"

    def prepare(self, X: Any) -> Any:
        return super().prepare(count_table(codes_of(chain.from_iterable(X)), map(len, X)))
