"""The forms in which data travels, and helpers that work on all of them."""

import pickle
import sys
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Checked data: a 2-D float64 array, a float64 CSR array, or a 1-D array of objects.
Samples: TypeAlias = Any
# What `Kernel.prepare` returns: anything that a slice or an array of row numbers can index.
Prepared: TypeAlias = Any


def is_sparse(X: Any) -> bool:
    # Nothing can be sparse before scipy.sparse is loaded, and loading it would slow `kernelreg list`.
    sparse = None if isinstance(X, np.ndarray) else sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))


def count(X: Prepared) -> int:
    return len(X) if isinstance(X, np.ndarray) or not is_sparse(X) else int(X.shape[0])


def dense(X: Any) -> Array:
    return np.asarray(X.toarray() if is_sparse(X) else X)


def objects(items: Iterable[Any]) -> Array:
    """A 1-D array of the items themselves, even when they are sequences of one length."""
    return np.fromiter(items, dtype=object)


def each(X: Samples) -> Iterator[Any]:
    """The samples one by one, as a scalar kernel takes them."""
    if is_sparse(X):
        return (X[i : i + 1].toarray()[0] for i in range(count(X)))
    return iter(X)  # type: ignore[no-any-return]


def own_copy(X: Samples) -> Samples:
    """Rows taken from a table are a copy already, but series and graphs are still the user's own."""
    if X.dtype != object:
        return X
    try:
        return pickle.loads(pickle.dumps(X))  # many times quicker than deepcopy
    except Exception:  # of a local class, say
        return deepcopy(X)


def frozen(values: Any) -> Array:
    array = np.array(values)
    array.flags.writeable = False
    return array


def spans(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def ragged(rows: Iterable[Array]) -> tuple[Array, Array]:
    """Rows of any lengths as compiled code takes them: end to end, and where each one starts."""
    rows = list(rows)
    return np.concatenate(rows or [np.empty(0)]), np.cumsum([0, *map(len, rows)])


def prefixed(prefix: object, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: object, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


class Bundle:
    """Several prepared collections of one length, indexed together."""

    def __init__(self, *parts: Prepared) -> None:
        self.parts = parts

    def __len__(self) -> int:
        return count(self.parts[0])

    def __getitem__(self, index: slice | Array) -> "Bundle":
        return Bundle(*(part[index] for part in self.parts))
