"""Exact sums of products, in which the spellings of one function are equal.

An expression is a sum of terms. A term is a rational coefficient times powers of bases. A base is anything
that is not a sum or product itself, or a whole sum that is used as a factor.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from kernelreg.formula.nodes import PAIR, X, Y
from kernelreg.parallel.forking import cached_property


class Base(NamedTuple):
    """`kind` is a function's name, or one of these:

    x, y     data: a quantity of that sample     array     data: an array of constants
    group    a sum, as one factor                guarded   the same, where 0 / 0 counts as 0
    Σ, Π     over `data` columns                 zero      1 where its argument is 0, and else 0
    xMy, dMd xᵀMy or (x − y)ᵀM(x − y), for a positive semi-definite M; data: the quantity and M
    """

    kind: str
    args: tuple["Expression", ...] = ()
    data: Any = None

    @property
    def sides(self) -> int:
        own = {"x": X, "y": Y, "xMy": PAIR, "dMd": PAIR}.get(self.kind, 0)
        return reduce(or_, (arg.sides for arg in self.args), own)


Powers = frozenset[tuple[Base, Fraction]]


@dataclass(frozen=True)
class Expression:
    terms: frozenset[tuple[Powers, Fraction]]

    @cached_property
    def sides(self) -> int:
        return reduce(or_, (base.sides for powers, _ in self.terms for base, _ in powers), 0)

    @property
    def number(self) -> Fraction | None:
        """Its value, if it is a plain number."""
        return (
            None if any(powers for powers, _ in self.terms) else sum((c for _, c in self.terms), Fraction())
        )

    @property
    def parts(self) -> list["Expression"]:
        return [Expression(frozenset([term])) for term in self.terms]

    @property
    def coefficient(self) -> Fraction:
        """Of a single term, and else one."""
        return next(iter(self.terms))[1] if len(self.terms) == 1 else Fraction(1)

    @property
    def powers(self) -> dict[Base, Fraction]:
        """Of a single term, and else none."""
        return dict(next(iter(self.terms))[0]) if len(self.terms) == 1 else {}

    def only(self, *kinds: str) -> tuple[Base, Fraction] | None:
        """The base and exponent, if it is just a power of one base, of any of these kinds."""
        alone = len(self.powers) == 1 and self.coefficient == 1
        return next(
            (pair for pair in self.powers.items() if alone and pair[0].kind in (kinds or pair[0])), None
        )

    def on(self, *sides: int) -> "Expression":
        """The terms that depend on these sides."""
        return total(part for part in self.parts if part.sides in sides)

    def __add__(self, other: "Expression") -> "Expression":
        return total([self, other])

    def __sub__(self, other: "Expression") -> "Expression":
        return total([self, -other])

    def __neg__(self) -> "Expression":
        return self.times(-1)

    def times(self, factor: Fraction | int) -> "Expression":
        return Expression(frozenset((powers, c * factor) for powers, c in self.terms if factor))


def total(parts: Iterable[Expression]) -> Expression:
    sums: dict[Powers, Fraction] = defaultdict(Fraction)
    for part in parts:
        for powers, coefficient in part.terms:
            sums[powers] += coefficient
    return Expression(frozenset(term for term in sums.items() if term[1]))


def number(value: Any) -> Expression:
    return Expression(frozenset([(frozenset(), Fraction(1))])).times(Fraction(value))


ZERO, ONE = number(0), number(1)


def term(powers: dict[Base, Fraction], coefficient: Fraction | int = 1) -> Expression:
    """As it stands, but that a group which is all of it is opened again."""
    powers = {base: exponent for base, exponent in powers.items() if exponent}
    if [(base.kind, exponent) for base, exponent in powers.items()] == [("group", Fraction(1))]:
        return next(iter(powers)).args[0].times(coefficient)
    return Expression(frozenset([(frozenset(powers.items()), Fraction(1))])).times(coefficient)


def of(kind: str, *args: Expression, data: Any = None) -> Expression:
    return term({Base(kind, args, data): Fraction(1)})
