"""Kernels on sets, and on fingerprints, which are sets of bits."""

from itertools import chain
from typing import Any

import numpy as np

from kernelreg import Kernel
from kernelreg.toolkit import Array, Bundle, codes_of, count_table, dense, dots, is_sparse, row_sums, spans

# Up to this many columns, counting the shared bits of 64 at a time beats a sparse product.
PACKED_WIDTH = 2**14


def overlap_ratio(shared: Array, a_sizes: Array, b_sizes: Array) -> Array:
    """Intersection over union, and 1 where both are empty."""
    union = np.add.outer(a_sizes, b_sizes, dtype=np.float64)
    union -= shared
    empty = np.ix_(a_sizes == 0, b_sizes == 0)
    union[empty] = 1
    ratio: Array = np.divide(shared, union, out=union)
    ratio[empty] = 1
    return ratio


class Jaccard(Kernel):
    """|x ∩ y| / |x ∪ y|, and 1 for two empty sets: for tags, baskets and other sets of any items."""

    domain = "set"

    def prepare(self, X: Any) -> Bundle:
        table = count_table(codes_of(chain.from_iterable(X)), map(len, X))
        return Bundle(table, row_sums(table))

    def shared(self, a: Any, b: Any) -> Array:
        return dots(a, b)

    def block(self, A: Bundle, B: Bundle) -> Array:
        (a, a_sizes), (b, b_sizes) = A.parts, B.parts
        return overlap_ratio(self.shared(a, b), a_sizes, b_sizes)

    def diagonal(self, A: Bundle) -> Array:
        return np.ones(len(A))


class Tanimoto(Jaccard):
    """x·y / (Σx + Σy − x·y), and 1 for two empty rows: the first choice for molecular fingerprints.

    It takes rows of 0 and 1. For counts, use minmax.
    """

    domain = "binary"

    def prepare(self, X: Any) -> Bundle:
        height, width = X.shape
        if width > PACKED_WIDTH:
            return Bundle(X, row_sums(X))
        packed = np.zeros((height, -(-width // 64) * 8), np.uint8)
        for rows in spans(height, 256):
            packed[rows, : -(-width // 8)] = np.packbits(dense(X[rows]) != 0, axis=1)
        words = packed.view(np.uint64)
        return Bundle(words, np.bitwise_count(words).sum(axis=1, dtype=np.float64))

    def shared(self, a: Any, b: Any) -> Array:
        if is_sparse(a) or a.dtype != np.uint64:
            return dots(a, b)
        from kernelreg.builtin.loops.bits import shared_bits

        return np.asarray(shared_bits(np.ascontiguousarray(a), np.ascontiguousarray(b.T)))
