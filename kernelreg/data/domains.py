"""What a kernel takes: each domain checks data and brings it into one canonical form."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernelreg.data.passed import Passed
from kernelreg.data.samples import Array, Samples, frozen, is_sparse, objects
from kernelreg.errors import InputError, RowError, suggestion


@dataclass(frozen=True, eq=False)
class Domain:
    """A plugin's own domain: `examples` are the validator's probes, `accepts` says what belongs."""

    name: str
    examples: Iterable[Any] = ()
    accepts: Callable[[Any], bool] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "examples", tuple(self.examples))

    def __str__(self) -> str:
        return self.name

    @property
    def details(self) -> str:
        """The name, with any limits."""
        limits = {name: getattr(self, name, None) for name in ("dim", "alphabet", "min_length", "max_length")}
        return ", ".join([self.name, *(f"{name} {value}" for name, value in limits.items() if value)])

    def __and__(self, other: "Domain") -> "Domain":
        """The domain on which two kernels can be combined."""
        if str(other) == str(self) or isinstance(other, Undeclared):
            return self
        raise InputError(f"A kernel on {self} data cannot be combined with one on {other} data.")

    def sample(self, x: Any) -> Any:
        """One sample in canonical form, or an InputError whose text can follow "Row 3"."""
        if self.accepts and not self.accepts(x):
            raise InputError("is not accepted by the domain's own check")
        return x

    def check(self, X: Any) -> Samples:
        """All samples in canonical form, or an InputError that names the first bad row.

        The result is read-only, and checking it again returns that very array.
        """
        if isinstance(X, str | bytes | Mapping) or is_sparse(X) or not isinstance(X, Iterable):
            raise InputError(f"Expected a list of {self} samples, not one {type(X).__name__}.")
        checked = []
        for row, x in enumerate(self._items(X)):
            try:
                checked.append(self.sample(x))
            except InputError as error:
                raise RowError(row, str(error), reason=f"the kernel's domain is {self}") from None
        read_only = isinstance(X, np.ndarray) and X.dtype == object and not X.flags.writeable
        return X if read_only and all(map(operator.is_, X, checked)) else frozen(objects(checked))

    def _items(self, X: Any) -> Any:
        if getattr(X, "ndim", 1) != 2:
            return X
        table = np.asarray(X)
        return table[:, 0] if table.shape[1] == 1 and table.dtype.kind in "OUT" else table


# From the widest to the narrowest: each lies inside those before it.
VECTOR_KINDS = ("real", "nonnegative", "unit_interval", "binary")
REAL, NONNEGATIVE, UNIT_INTERVAL, BINARY = range(len(VECTOR_KINDS))


@dataclass(frozen=True, eq=False)
class Vectors(Domain):
    """Rows of numbers. `name` holds for every column, and `columns` narrows some: (position, kind)."""

    name: str = "real"
    dim: int | None = None
    columns: tuple[tuple[int, str], ...] = ()

    @property
    def min_width(self) -> int:
        return self.dim or max((position + 1 for position, _ in self.columns), default=1)

    def __and__(self, other: Domain) -> Domain:
        if not isinstance(other, Vectors):
            return super().__and__(other)
        if self.dim and other.dim and self.dim != other.dim:
            raise InputError(f"Kernels on {self.dim} and on {other.dim} columns cannot be combined.")
        name = max(self.name, other.name, key=VECTOR_KINDS.index)
        return replace(self, name=name, dim=self.dim or other.dim, columns=self.columns + other.columns)

    def kinds(self, width: int) -> list[str]:
        """The kind of each column."""
        kinds = [self.name] * width
        for position, kind in self.columns:
            kinds[position] = max(kinds[position], kind, key=VECTOR_KINDS.index)
        return kinds

    def sample(self, x: Any) -> Any:
        return self.check(x.reshape(1, -1).toarray() if is_sparse(x) else np.reshape(x, (1, -1)))[0]

    def check(self, X: Any) -> Samples:
        X = numeric_table(X)
        width = X.shape[1]
        if width < self.min_width or (self.dim and width != self.dim):
            wanted = self.dim or f"at least {self.min_width}"
            raise InputError(f"The kernel takes {wanted} columns, but the data has {width}.")
        if self.name == "real" and not self.columns:
            return X
        level: Any = VECTOR_KINDS.index(self.name)
        if self.columns:
            # Only as far as the last narrowed column, and one more for all the rest: X may be very wide.
            levels = np.array([VECTOR_KINDS.index(kind) for kind in self.kinds(self.min_width + 1)])
            level = levels.take(X.indices if is_sparse(X) else np.arange(width), mode="clip")
        if (outside := _outside(_stored(X), level)).any():
            row, column, value = _first(X, outside)
            kind = VECTOR_KINDS[np.broadcast_to(level, outside.shape)[outside][0]]
            raise RowError(row, f"has {value:g}", column, f"the kernel's domain is {kind}")
        return X


@dataclass(frozen=True, eq=False)
class GramRows(Vectors):
    """Kernel values against the training rows, one column for each."""


def _outside(values: Array, level: Any) -> Array:
    if np.all(level == BINARY):
        return np.asarray((values != 0) & (values != 1))
    outside: Array = (level >= NONNEGATIVE) & (values < 0)
    if np.max(level, initial=REAL) >= UNIT_INTERVAL:
        outside |= (level >= UNIT_INTERVAL) & (values > 1)
        outside |= (level == BINARY) & (values != 0) & (values != 1)
    return outside


def numeric_table(X: Any) -> Samples:
    """A finite float64 table: C-ordered, or CSR with sorted, distinct columns in each row."""
    if hasattr(X, "dtype") and np.iscomplexobj(X):
        raise InputError("Complex data not supported.")
    if is_sparse(X):
        from scipy.sparse import csr_array

        X = csr_array(X, dtype=np.float64)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    else:
        try:
            X = np.asarray(X, dtype=np.float64, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(f"The kernel takes rows of numbers, all of one length: {error}") from None
    if X.ndim != 2:
        raise InputError(f"Expected a 2-D table with one sample a row, not {X.ndim}-D data.")
    finite = np.isfinite(_stored(X))
    if not finite.all():
        row, column, value = _first(X, ~finite)
        raise RowError(row, "has NaN" if math.isnan(value) else "has infinity", column)
    return X


def _stored(X: Samples) -> Array:
    return np.asarray(X.data if is_sparse(X) else X)


def _first(X: Samples, marked: Array) -> tuple[int, int, float]:
    at = int(marked.argmax())
    if is_sparse(X):
        return int(np.searchsorted(X.indptr, at, side="right")) - 1, int(X.indices[at]), float(X.data[at])
    return at // X.shape[1], at % X.shape[1], float(X.flat[at])


@dataclass(frozen=True, eq=False)
class Strings(Domain):
    name: str = "string"
    alphabet: str | None = None
    min_length: int = 0
    max_length: int | None = None

    def __and__(self, other: Domain) -> Domain:
        if not isinstance(other, Strings):
            return super().__and__(other)
        alphabet = self.alphabet or other.alphabet
        if self.alphabet and other.alphabet:
            alphabet = "".join(letter for letter in self.alphabet if letter in other.alphabet)
        longest = min((d.max_length for d in (self, other) if d.max_length is not None), default=None)
        return strings(alphabet, min_length=max(self.min_length, other.min_length), max_length=longest)

    def sample(self, x: Any) -> str:
        if not isinstance(x, str):
            raise InputError(f"is of type {type(x).__name__}, not text")
        if len(x) < self.min_length:
            raise InputError(f"has {len(x)} characters, fewer than {self.min_length}")
        if self.max_length is not None and len(x) > self.max_length:
            raise InputError(f"has {len(x)} characters, more than {self.max_length}")
        if self.alphabet and (foreign := set(x).difference(self.alphabet)):
            raise InputError(f"has {min(foreign)!r}, which is not in the alphabet {self.alphabet!r}")
        return str(x)


def strings(
    alphabet: Iterable[str] | None = None, min_length: int = 0, max_length: int | None = None
) -> Strings:
    """The domain of strings over an alphabet, within limits of length."""
    letters = None if alphabet is None else "".join(dict.fromkeys("".join(alphabet)))
    if letters == "" or min_length < 0 or (max_length is not None and max_length < min_length):
        raise InputError("No string fits this alphabet and these lengths.")
    return Strings(alphabet=letters, min_length=min_length, max_length=max_length)


@dataclass(frozen=True, eq=False)
class Sets(Domain):
    name: str = "set"

    def sample(self, x: Any) -> frozenset[Any]:
        if not isinstance(x, set | frozenset | list | tuple):
            raise InputError(f"is of type {type(x).__name__}, not a set")
        try:
            return frozenset(x)
        except TypeError as error:
            raise InputError(f"holds an item that cannot be in a set ({error})") from None


@dataclass(frozen=True, eq=False)
class Series(Domain):
    name: str = "series"

    def sample(self, x: Any) -> Array:
        try:
            values = np.asarray(x, dtype=np.float64, order="C")
        except (TypeError, ValueError):
            raise InputError("is not a sequence of numbers") from None
        if values.ndim != 1 or not len(values):
            raise InputError("is not a 1-D sequence of at least one number")
        if not np.isfinite(values).all():
            raise InputError("has NaN or infinity")
        return values


@dataclass(frozen=True, eq=False)
class Graphs(Domain):
    name: str = "graph"

    def sample(self, x: Any) -> Any:
        if not (hasattr(x, "nodes") and hasattr(x, "adj")):
            raise InputError(f"is of type {type(x).__name__}, not a networkx graph")
        return x


@dataclass(frozen=True, eq=False)
class Undeclared(Domain):
    """The domain of a bare callable, which can be judged on the data only."""

    name: str = "undeclared"

    def __and__(self, other: Domain) -> Domain:
        return other

    def check(self, X: Any) -> Samples:
        if isinstance(X, Passed):
            return X
        if isinstance(X, str | bytes | Mapping) or not (is_sparse(X) or isinstance(X, Iterable)):
            raise InputError(f"Expected a list or a table of samples, not one {type(X).__name__}.")
        if type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64 and np.isfinite(X).all():
            return X
        return Passed(X if hasattr(X, "__getitem__") or is_sparse(X) else list(X))


@dataclass(frozen=True, eq=False)
class RowNumbers(Undeclared):
    """The domain of a precomputed matrix: an (n, 1) column of row numbers. Every value is at hand."""

    def check(self, X: Any) -> Samples:
        return numeric_table(X)


def is_table(X: Any) -> bool:
    """Whether X is rows of numbers, all of one length."""
    if hasattr(X, "shape"):
        if is_sparse(X) or len(X.shape) != 2:
            return is_sparse(X)
        return all(isinstance(cell, int | float | np.number | np.bool_) for cell in np.asarray(X)[:1].flat)
    if not isinstance(X, list | tuple) or not all(isinstance(x, list | tuple | np.ndarray) for x in X):
        return False
    return len({len(x) for x in X}) == 1 and is_table(objects(X[0])[None])


def as_domain(domain: str | Domain, dim: int | None = None) -> Domain:
    named = {kind: Vectors(kind) for kind in VECTOR_KINDS} | {
        each.name: each for each in (Strings(), Sets(), Series(), Graphs())
    }
    if not isinstance(domain, Domain):
        if domain not in named:
            raise InputError(f"Unknown domain {domain!r}.{suggestion(str(domain), named)}")
        domain = named[domain]
    if dim is None:
        return domain
    if not isinstance(domain, Vectors) or not isinstance(dim, int) or dim < 1:
        raise InputError(f"dim={dim!r} needs a domain of vectors and a whole number above zero.")
    return replace(domain, dim=dim)
