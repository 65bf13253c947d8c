"""Interval arithmetic on expressions. An end is exact, or else rounded outward."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from kernelreg.validation.proofs.expressions import Base, Expression

End = Fraction | float
INF = math.inf


class Range(NamedTuple):
    low: End = -INF
    high: End = INF
    never_zero: bool = False

    @property
    def positive(self) -> bool:
        return self.low > 0 or (self.low == 0 and self.never_zero)

    def plus(self, other: "Range") -> "Range":
        positive = min(self.low, other.low) >= 0 and (self.positive or other.positive)
        return Range(_sum(self.low, other.low), _sum(self.high, other.high), positive)

    def times(self, other: "Range") -> "Range":
        ends = [_product(a, b) for a in self[:2] for b in other[:2]]
        return Range(
            min(ends), max(ends), all(r.never_zero or r.low > 0 or r.high < 0 for r in (self, other))
        )

    def size(self) -> "Range":
        return Range(max(self.low, -self.high, 0), max(-self.low, self.high), self.never_zero)

    def power(self, exponent: Fraction) -> "Range":
        if self.low < 0 and exponent % 2 == 1:
            top = self.size().power(exponent).high
            return Range(-top, top)
        sizes = self.size()  # any other power of a negative number is even, or is no number
        ends = sorted(_raised(end, exponent) for end in sizes[:2])
        return _outward(ends[0], ends[1], sizes.positive)

    def rising(self, function: Callable[[float], float], never_zero: bool = False) -> "Range":
        """Under a function that rises, and that is exact at zero."""
        ends: list[End] = []
        for end, limit in zip(self[:2], (-INF, INF), strict=True):
            try:
                ends.append(function(float(end)) if end else Fraction(function(0)))
            except (OverflowError, ValueError):
                ends.append(limit)
        return _outward(ends[0], ends[1], never_zero)


def _sum(a: End, b: End) -> End:
    return a if isinstance(a, float) else b if isinstance(b, float) else a + b  # only infinities are floats


def _product(a: End, b: End) -> End:
    if a and b and (isinstance(a, float) or isinstance(b, float)):
        return INF if (a > 0) == (b > 0) else -INF
    return a * b if a and b else Fraction(0)


def _raised(end: End, exponent: Fraction) -> End:
    if end in (0, 1, INF):
        return Fraction(1) if end == 1 else INF if (end == 0) == (exponent < 0) else Fraction(0)
    if exponent.denominator == 1 and abs(exponent) <= 16:
        return Fraction(end) ** int(exponent)
    return float(float(end) ** float(exponent))


def _outward(low: End, high: End, never_zero: bool) -> Range:
    def moved(end: End, side: int) -> End:
        if isinstance(end, Fraction) or math.isinf(end):
            return end
        return Fraction(end + side * (1e-12 * abs(end) + 1e-300 * (side > 0 or end < 0)))

    return Range(moved(low, -1), moved(high, 1), never_zero)


UNIT, SIGNED_UNIT, NONNEGATIVE = (
    Range(Fraction(0), Fraction(1)),
    Range(Fraction(-1), Fraction(1)),
    Range(Fraction(0)),
)
FUNCTIONS: dict[str, Callable[..., Range]] = {
    **dict.fromkeys(["group", "guarded", "largest", "least"], lambda a: a),
    **dict.fromkeys(["zero", "greater"], lambda *_: UNIT),
    **dict.fromkeys(["sin", "cos", "sign"], lambda _: SIGNED_UNIT),
    "absolute": Range.size,
    "exp": lambda a: (r := a.rising(math.exp, True))._replace(low=max(r.low, Fraction(0))),
    "cosh": lambda a: Range(Fraction(1)),
    "log": lambda a: a.plus(Range(Fraction(-1), Fraction(-1))).rising(math.log1p),
    "tanh": lambda a: Range(Fraction(-(a.low < 0)), Fraction(a.high > 0)),
    "arcsin": lambda a: Range(-Fraction(math.pi / 2) * (a.low < 0), Fraction(math.pi / 2)),
    "sinh": lambda a: a.rising(math.sinh),
    "maximum": lambda a, b: Range(max(a.low, b.low), max(a.high, b.high), a.positive or b.positive),
    "minimum": lambda a, b: Range(min(a.low, b.low), min(a.high, b.high), a.positive and b.positive),
    "dMd": lambda: NONNEGATIVE,
}


class Bounds:
    """`leaf` gives the range of a quantity or of an array."""

    def __init__(self, leaf: Callable[[Base], Range]) -> None:
        self.leaf, self.known = leaf, dict[Expression, Range]()
        self.used_width = False

    def __call__(self, e: Expression) -> Range:
        if e not in self.known:
            ranges = (self._of_term(dict(powers), coefficient) for powers, coefficient in e.terms)
            self.known[e] = reduce(Range.plus, ranges, Range(Fraction(0), Fraction(0)))
        return self.known[e]

    def _of_term(self, powers: dict[Base, Fraction], coefficient: Fraction) -> Range:
        found = Range(coefficient, coefficient)
        for base, exponent in powers.items():
            found = found.times(self.of_base(base) if exponent == 1 else self.of_base(base).power(exponent))
        if share := self._share(powers):
            return Range(min(coefficient * share, Fraction(0)), max(coefficient * share, Fraction(0)))
        return found

    def _share(self, powers: dict[Base, Fraction]) -> Fraction | None:
        """B / (c + aB) is at most 1 / a, which the ranges of its two parts would not show."""
        if sorted(powers.values()) != [-1, 1]:
            return None
        below, above = sorted(powers, key=powers.__getitem__)
        terms = dict(below.args[0].terms) if below.kind == "group" else {}
        own, offset = terms.pop(frozenset([(above, Fraction(1))]), 0), terms.pop(frozenset(), 0)
        return (
            1 / Fraction(own)
            if own > 0 and offset > 0 and not terms and self.of_base(above).low >= 0
            else None
        )

    def of_base(self, base: Base) -> Range:
        if base.kind in ("x", "y", "array"):
            return self.leaf(base)
        inner = [self(arg) for arg in base.args]
        if base.kind in ("Σ", "Π"):
            self.used_width |= any(
                end not in (0, INF, -INF, *([1] if base.kind == "Π" else [])) for end in inner[0][:2]
            )
            if base.kind == "Σ":
                return (
                    inner[0]
                    .times(Range(Fraction(base.data), Fraction(base.data)))
                    ._replace(never_zero=inner[0].positive)
                )
            return inner[0].power(Fraction(base.data)) if inner[0].low >= 0 else Range()
        return FUNCTIONS[base.kind](*inner) if base.kind in FUNCTIONS else Range()
