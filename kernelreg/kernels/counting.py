"""Kernels that count patterns: k-mers, words, subtrees.

A pattern's column is a 62-bit hash of it, so rows that were prepared apart fit together and no pattern is
ever unknown. Among a million distinct patterns, the chance that any two share a column is 1e-7.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from hashlib import blake2b
from itertools import count, pairwise
from numbers import Number
from typing import Any, Self

import numpy as np

from kernelreg.data.geometry import distinct, on_columns
from kernelreg.data.samples import Array, Samples, ragged
from kernelreg.kernels.embedding import Embedding
from kernelreg.kernels.kernel import Named
from kernelreg.parallel.forking import cached_property

COLUMN_BITS = 62
# The most patterns listed for one set of samples: 2 GB of them.
MAX_PATTERNS = 2**27


class Counting(Embedding):
    """A subclass gives only `patterns`.

    The kernel itself needs no fit. Its map has a column for each pattern that `fit` saw, so it is exact
    between any sample and a training sample. Unfitted, the map has the patterns of the samples at hand.
    """

    def patterns(self, X: Samples) -> tuple[Any, ...]:
        """The arguments of `count_table` for these samples."""
        raise NotImplementedError(f"{type(self).__name__} must define patterns().")

    def pattern_names(self, x: Any, columns: Sequence[str]) -> Iterable[str] | None:
        """A name for each of one sample's patterns, in any order. Without them, features go by number."""
        return None

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        if self.pattern_names(X[0], columns) is None:
            return super().named_features(X, columns)
        return tallied(self.pattern_names(x, columns) or () for x in X)

    def prepare(self, X: Samples) -> Samples:
        _, table = self._counted.pop(id(X), (X, None))
        return count_table(*self.patterns(X)) if table is None else table

    def fit(self, X: Samples, weights: Array | None = None) -> Self:
        return super().fit(X, weights).covering(self.domain.check(X))

    def covering(self, X: Samples) -> Self:
        table, known = self.prepare(X), self.state.get("patterns", np.empty(0, np.int64))
        wider = self.with_state(patterns=distinct(table.indices, known))
        wider._counted[id(X)] = X, table
        return wider

    @cached_property
    def _counted(self) -> dict[int, tuple[Samples, Samples]]:
        """What `covering` counted, until `prepare` is asked for that very array: so a fit counts once."""
        return {}

    def feature_block(self, X: Samples) -> Any:
        table = self.prepare(X)
        patterns = self.state["patterns"] if "patterns" in self.state else distinct(table.indices)
        return on_columns(table, patterns)

    def feature_count(self, X: Samples) -> int:
        return len((self if "patterns" in self.state else self.covering(X)).state["patterns"])


def count_table(codes: Array, sizes: Iterable[int], weights: Array | None = None) -> Samples:
    """CSR counts of well-mixed uint64 codes, of which each sample in turn has `sizes` many."""
    from scipy.sparse import csr_array

    starts = np.append(0, np.cumsum(np.fromiter(sizes, np.int64)))
    columns = (codes.astype(np.uint64, copy=False) >> (64 - COLUMN_BITS)).view(np.int64)
    if weights is None:  # numpy sorts several times faster than scipy would
        for start, end in pairwise(starts.tolist()):
            columns[start:end].sort()
    values = np.ones(len(codes)) if weights is None else np.array(weights, np.float64)
    table = csr_array((values, columns, starts), shape=(len(starts) - 1, 2**COLUMN_BITS))
    table.sum_duplicates()
    return table


def tallied(samples: Iterable[Iterable[str]]) -> Named:
    """How often each sample has each name."""
    from scipy.sparse import csr_array

    numbers: dict[str, int] = defaultdict(count().__next__)
    columns, starts = ragged(np.fromiter(map(numbers.__getitem__, names), np.int64) for names in samples)
    table = csr_array((np.ones(len(columns)), columns, starts), shape=(len(starts) - 1, len(numbers)))
    table.sum_duplicates()
    return table, list(numbers)


def scrambled(codes: Array) -> Array:
    """Integers as well-mixed uint64 codes, one to one (the SplitMix64 function)."""
    mixed: Array = codes.astype(np.uint64)
    mixed += 0x9E3779B97F4A7C15
    mixed ^= mixed >> 30
    mixed *= 0xBF58476D1CE4E5B9
    mixed ^= mixed >> 27
    mixed *= 0x94D049BB133111EB
    mixed ^= mixed >> 31
    return mixed


def codes_of(items: Iterable[Hashable]) -> Array:
    """A uint64 code for each item. Equal items share one, and a plain value has it in every process."""
    listed = list(items)
    codes = {item: _code(item) for item in set(listed)}
    return np.fromiter(map(codes.__getitem__, listed), np.uint64, len(listed))


def _code(item: Any) -> int:
    if isinstance(item, np.generic):
        item = item.item()
    if isinstance(item, str):
        text = "'" + item
    elif isinstance(item, tuple):
        text = repr([_code(part) for part in item])
    elif isinstance(item, frozenset):
        text = repr(tuple(sorted(map(_code, item))))
    elif isinstance(item, Number) and not isinstance(item, complex):
        text = _ratio(item)
    else:
        text = repr(item) if item is None or isinstance(item, bytes) else f"#{hash(item)}"
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())


def _ratio(number: Any) -> str:
    try:
        return "{:x}/{:x}".format(*number.as_integer_ratio())
    except (OverflowError, ValueError):  # infinity and NaN
        return str(float(number))
