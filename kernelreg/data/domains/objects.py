"""Strings, sets, graphs and rows of categories."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from kernelreg.data.domains.base import Domain, as_text
from kernelreg.data.frames import Frame
from kernelreg.data.samples import Array, Samples, frozen, objects
from kernelreg.errors import InputError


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
        if not isinstance(x, str) and not isinstance(x := as_text(x), str):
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
        if not isinstance(x, set | frozenset | list | tuple) and getattr(x, "ndim", 0) != 1:
            raise InputError(f"is of type {type(x).__name__}, not a set")
        try:
            return frozenset(x)
        except TypeError as error:
            raise InputError(f"holds an item that cannot be in a set ({error})") from None


@dataclass(frozen=True, eq=False)
class Graphs(Domain):
    name: str = "graph"

    def sample(self, x: Any) -> Any:
        if not (hasattr(x, "nodes") and hasattr(x, "adj")):
            raise InputError(f"is of type {type(x).__name__}, not a networkx graph")
        return x


@dataclass(frozen=True, eq=False)
class Categories(Domain):
    """A sample is a tuple of words or numbers, in which None stands for any kind of missing value."""

    name: str = "categories"
    width: int | None = None
    takes_columns = True

    def like(self, known: Samples) -> Self:
        return replace(self, width=len(known[0])) if len(known) else self

    def sample(self, x: Any) -> tuple[Any, ...]:
        cells = tuple(x) if isinstance(x, list | tuple | np.ndarray) else (x,)
        if not cells or self.width not in (None, len(cells)):
            raise InputError(f"has {len(cells)} columns, not {self.width or 'at least 1'}")
        try:
            hash(cells)
        except TypeError as error:
            raise InputError(f"holds something that is no category ({error})") from None
        return cells if {str, int}.issuperset(map(type, cells)) else tuple(map(_category, cells))

    def check(self, X: Any) -> Samples:
        if len(getattr(X, "shape", ())) == 2:
            X = objects(zip(*map(Frame(X).cells, range(X.shape[1])), strict=True))
        if type(X) is np.ndarray and X.ndim == 1 and self._are_canonical(X):
            return frozen(X) if X.flags.writeable else X
        checked = super().check(X)
        if self.width is None and len(set(map(len, checked))) > 1:
            self.like(checked).check(checked)
        return checked

    def _are_canonical(self, rows: Array) -> bool:
        """In a tenth of the time that `sample` takes over them."""
        return (
            set(map(type, rows)) == {tuple}
            and set(map(len, rows)) == {self.width or len(rows[0]) or 1}
            and {str, int, type(None)}.issuperset(map(type, chain.from_iterable(rows)))
        )


def _category(cell: Any) -> Any:
    """In a type that has the same code in every process, and that a model file can hold."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if cell is None or type(cell) in (str, int, bool, bytes, tuple):
        return cell
    if str(cell) in ("nan", "<NA>", "NaT"):
        return None
    return cell if isinstance(cell, float) else str(cell)
