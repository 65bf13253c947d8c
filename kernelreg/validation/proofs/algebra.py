"""Arithmetic on expressions. Every step is an identity for real numbers, wherever both sides are defined."""

import math
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction

from kernelreg.formula.nodes import PAIR, X, Y
from kernelreg.validation.proofs.bounds import Bounds
from kernelreg.validation.proofs.expressions import ONE, ZERO, Base, Expression, number, of, term, total

AT_ZERO = {
    "exp": 1,
    "cos": 1,
    "cosh": 1,
    "sin": 0,
    "sinh": 0,
    "tanh": 0,
    "arcsin": 0,
    "absolute": 0,
    "zero": 1,
}
EVEN = ("cos", "cosh", "absolute", "zero")
# Constants such as √5 reach a formula rounded, so two that should be equal may differ by this share.
ROUNDING = Fraction(1, 2**49)


class Algebra:
    """`is_nonnegative` may know more than the bounds do. `is_truth` says which quantities are 0 or 1."""

    def __init__(
        self, bounds: Bounds, is_nonnegative: Callable[[Expression], bool], is_truth: Callable[[Base], bool]
    ):
        self.bounds, self.is_nonnegative, self.is_truth = bounds, is_nonnegative, is_truth

    def factored(self, e: Expression) -> tuple[Fraction, dict[Base, Fraction]]:
        """A sum becomes one base, scaled so that its multiples are the same base."""
        if len(e.terms) <= 1:
            return (e.coefficient if e.terms else Fraction(0)), e.powers
        terms = e.on(X).terms or e.terms
        lead = min(terms, key=lambda each: (-len(each[0]), -abs(each[1]), hash(_on_x(term(dict(each[0]))))))[
            1
        ]
        scale = lead if is_difference(e) else abs(lead)
        return scale, {Base("group", (e.times(1 / scale),)): Fraction(1)}

    def product(self, *factors: Expression) -> Expression:
        coefficient, powers, exponents = Fraction(1), defaultdict[Base, Fraction](Fraction), []
        for own, bases in map(self.factored, factors):
            coefficient *= own
            for base, exponent in bases.items():
                if base.kind == "exp":
                    exponents.append(base.args[0].times(exponent))
                else:
                    powers[base] += exponent
        for base, exponent in list(powers.items()):
            if exponent > 0 and (
                base.kind in ("zero", "greater") or (base.kind in "xy" and self.is_truth(base))
            ):
                powers[base] = Fraction(1)
        if total(exponents).terms:
            powers[Base("exp", (total(exponents),))] = Fraction(1)
        return term(powers, coefficient)

    def power(self, e: Expression, exponent: Fraction) -> Expression:
        if exponent < 0 and (mean := self._as_cosh(e)):
            e = mean
        coefficient, powers = self.factored(e)
        if not coefficient and exponent > 0:
            return ZERO
        whole = exponent.denominator == 1
        if not whole:
            signed = [
                base for base, own in powers.items() if not self.is_nonnegative(term({base: Fraction(1)}))
            ]
            if coefficient < 0 or any(powers[base] % 2 for base in signed):
                return term({Base("group", (e,)): exponent})
            powers = {
                Base("absolute", (term({b: Fraction(1)}),)) if b in signed else b: p
                for b, p in powers.items()
            }
        scale = (
            coefficient**exponent
            if whole and abs(exponent) <= 64
            else Fraction(float(coefficient) ** float(exponent))
        )
        if not scale:
            raise OverflowError
        return self.product(
            number(scale), *(self._raised(base, own * exponent) for base, own in powers.items())
        )

    def _raised(self, base: Base, exponent: Fraction) -> Expression:
        if base.kind == "Π" and (exponent.denominator == 1 or self.is_nonnegative(base.args[0])):
            return of("Π", self.power(base.args[0], exponent), data=base.data)
        if base.kind == "absolute" and exponent % 2 == 0:
            return self.power(base.args[0], exponent)
        return term({base: exponent})

    def _as_cosh(self, e: Expression) -> Expression | None:
        """eᵃ + eᵇ = 2 exp((a + b) / 2) cosh((a − b) / 2)"""
        parts = e.parts
        if len(parts) != 2 or parts[0].coefficient != parts[1].coefficient or e.sides != PAIR:
            return None
        if not all(base.kind == "exp" for part in parts for base in part.powers):
            return None
        a, b = (total(base.args[0] for base in part.powers).times(Fraction(1, 2)) for part in parts)
        return self.product(
            number(2 * parts[0].coefficient), self.function("exp", a + b), self.function("cosh", a - b)
        )

    def function(self, name: str, *args: Expression, data: object = None) -> Expression:
        a, b = args[0], args[-1]
        if not a.terms and name in AT_ZERO:
            return number(AT_ZERO[name])
        if name in ("Σ", "Π"):
            return self._summed(a, data) if name == "Σ" else ONE if a == ONE else of("Π", a, data=data)
        if name in ("maximum", "minimum"):
            for larger, smaller in ((a, b), (b, a)):
                if self.is_nonnegative(larger - smaller):
                    return larger if name == "maximum" else smaller
            return of(name, *sorted(args, key=lambda arg: (hash(_on_x(arg)), arg.sides)))
        if name == "absolute":
            coefficient, powers = self.factored(a)
            sizes = {
                b if self.is_nonnegative(t := term({b: Fraction(1)})) else Base(name, (t,)): p
                for b, p in powers.items()
            }
            return self.product(number(abs(coefficient)), *(self._raised(*each) for each in sizes.items()))
        if name == "zero":
            return self._is_zero(a)
        if name == "log" and a == ONE:
            return ZERO
        if name in ("cos", "cosh"):
            a = self.up_to_sign(a)
        return of(name, -a if name in EVEN and self.factored(a)[0] < 0 else a, *args[1:], data=data)

    def up_to_sign(self, e: Expression) -> Expression:
        """A product without the bars round its factors."""
        if not any(base.kind == "absolute" and p == 1 for base, p in e.powers.items()):
            return e
        factors = (
            b.args[0] if b.kind == "absolute" and p == 1 else term({b: p}) for b, p in e.powers.items()
        )
        return self.product(number(e.coefficient), *factors)

    def _is_zero(self, e: Expression) -> Expression:
        if self.bounds(e).size().positive:
            return ZERO
        bases = [base for base, exponent in self.factored(e)[1].items() if exponent > 0]
        # A product is zero unless all of its factors are not. A truth value says so itself.
        others = (
            own
            if base.kind in ("zero", "greater") or (base.kind in "xy" and self.is_truth(base))
            else ONE - of("zero", own)
            for base in bases
            for own in [term({base: Fraction(1)})]
        )
        return ONE - self.product(*others)

    def _summed(self, e: Expression, width: object) -> Expression:
        """Term by term, with all that is the same in every column taken out."""
        parts = []
        for powers, coefficient in e.terms:
            inside = {base: exponent for base, exponent in powers if has_columns(base)}
            outside = term({base: exponent for base, exponent in powers if base not in inside}, coefficient)
            self.bounds.used_width |= not inside
            column = term(inside)
            varying = term({base: exponent for base, exponent in inside.items() if base.sides})
            if is_difference(varying):  # w·(u − v) is w·u − w·v
                weights = term({base: exponent for base, exponent in inside.items() if not base.sides})
                column = total(self.product(weights, part) for part in varying.parts)
            summed = self._summed(column, width) if len(column.terms) > 1 else of("Σ", column, data=width)
            parts.append(self.product(outside, summed if inside else number(width)))
        return total(parts)

    def chosen(self, condition: Expression, yes: Expression, no: Expression) -> Expression:
        for flag, flagged, elsewhere in ((condition, yes, no), (ONE - condition, no, yes)):
            if (above := flag.only("greater")) and above[1] == 1 and yes == -no:
                (slope, own), (unit, tested) = self.factored(flagged), self.factored(above[0].args[0])
                if own == tested:  # d where d > 0, and else −d
                    return self.function("absolute", above[0].args[0]).times(slope / unit)
            guard = flag.only("zero")
            if not (guard and flag.sides == PAIR and elsewhere.sides) or flagged.number is None:
                continue
            if found := self._guarded(guard[0].args[0], elsewhere):
                step = flagged.number - found[1]
                return found[0] + flag.times(0 if abs(step) <= ROUNDING * abs(found[1]) else step)
        if not (yes.sides or no.sides):
            return no + self.product(condition, yes - no)
        return self.product(condition, yes) + self.product(ONE - condition, no)

    def _guarded(self, divisor: Expression, e: Expression) -> tuple[Expression, Fraction] | None:
        """e where the divisor is not zero, and the one value that the result has where it is."""
        base, powers = next(iter(self.factored(divisor)[1])), e.powers
        if powers.get(base, 0) < 0:
            rest = term({other: p for other, p in powers.items() if other != base}, e.coefficient)
            own = self.factored(self.on_diagonal(divisor))[1]
            vanishes = all(
                len(own) == 1 and part.powers.get(next(iter(own)), 0) > 0
                for part in self.on_diagonal(rest).parts
            )
            if vanishes and own and min(own.values()) > 0:
                return self.product(rest, term({Base("guarded", (divisor,)): powers[base]})), Fraction(0)
            return None
        for bessel in (each for each in powers if each.kind == "kv" and powers[each] == 1):
            order, argument = bessel.args[0].number, bessel.args[1]
            if order and order > 0 and argument.coefficient > 0 and list(argument.powers) == [base]:
                scale = self.product(e, self.power(argument, -order), term({bessel: Fraction(-1)})).number
                if scale is not None and argument.powers[base] > 0:  # sᵛ Kᵥ(s) tends to 2ᵛ⁻¹ Γ(ν)
                    return e, scale * Fraction(2 ** (order - 1) * math.gamma(order))
        try:
            limit = self.rewritten(e, lambda each: ZERO if each == base else None).number
        except ZeroDivisionError:
            return None
        return None if limit is None else (e, limit)

    def rewritten(self, e: Expression, replace: Callable[[Base], Expression | None]) -> Expression:
        def new(base: Base) -> Expression:
            if (replaced := replace(base)) is not None or not base.args:
                return term({base: Fraction(1)}) if replaced is None else replaced
            args = [self.rewritten(arg, replace) for arg in base.args]
            return (
                args[0]
                if base.kind in ("group", "guarded")
                else self.function(base.kind, *args, data=base.data)
            )

        return total(
            self.product(
                number(coefficient), *(new(b) if p == 1 else self.power(new(b), p) for b, p in powers)
            )
            for powers, coefficient in e.terms
        )

    def on_diagonal(self, e: Expression) -> Expression:
        """With x in the place of y."""

        def replace(base: Base) -> Expression | None:
            if base.kind in ("xMy", "dMd"):
                return ZERO if base.kind == "dMd" else of("form", of("x", data=base.data[0]), data=base.data)
            return of("x", data=base.data) if base.kind == "y" else None

        return self.rewritten(e, replace)

    def mirrors(self, u: Expression, v: Expression) -> bool:
        """Whether u is a quantity of x, and v the same one of y."""
        return (u.sides, v.sides) == (X, Y) and self.on_diagonal(u) == self.on_diagonal(v)


def has_columns(base: Base) -> bool:
    if base.kind in ("x", "y", "array"):
        return bool(base.data.shape)
    inner = (each for arg in base.args for powers, _ in arg.terms for each, _ in powers)
    return base.kind not in ("Σ", "Π", "largest", "least", "form") and any(map(has_columns, inner))


def _on_x(e: Expression) -> Expression:
    def moved(base: Base) -> Base:
        return Base("x" if base.kind == "y" else base.kind, tuple(map(_on_x, base.args)), base.data)

    return Expression(frozenset((frozenset((moved(b), p) for b, p in powers), c) for powers, c in e.terms))


def is_difference(e: Expression) -> bool:
    """Whether it is u − v, for one quantity of both samples."""
    return e.sides == PAIR and e.on(X, Y) == e and e.on(X) == -_on_x(e.on(Y))
