"""The rules of composition (Berg, Christensen and Ressel, Harmonic Analysis on Semigroups, ch. 3).

P is positive semi-definite. N is of negative type: symmetric, and with cᵀKc ≤ 0 wherever c sums to zero.
u and v are one quantity of x and of y. A rule takes an expression, and gives what must be shown for it to
hold, or None if it does not apply.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple, Protocol

from kernelreg.formula.nodes import PAIR, X, Y
from kernelreg.validation.proofs.algebra import ROUNDING, Algebra, is_difference
from kernelreg.validation.proofs.bounds import Bounds
from kernelreg.validation.proofs.expressions import ONE, Base, Expression, term

P, N = "positive semi-definite", "of negative type"
Claims = list[tuple[str, Expression]] | None


class Context(Protocol):
    algebra: Algebra
    bounds: Bounds

    def is_nonnegative(self, e: Expression) -> bool: ...
    def is_positive(self, e: Expression) -> bool: ...


class Rule(NamedTuple):
    gives: str
    says: str  # nothing for a step that is not worth a line
    needs: Callable[[Context, Expression], Claims]


def _alone(base: Base) -> Expression:
    return base.args[0] if base.kind == "guarded" else term({base: Fraction(1)})


def _factors(e: Expression, *sides: int) -> Expression:
    return term({base: exponent for base, exponent in e.powers.items() if base.sides in sides})


def _is_gap(e: Expression) -> bool:
    """u − v, times any constants."""
    return is_difference(e) or (_factors(e, X, Y) == ONE and is_difference(_factors(e, PAIR)))


def _of(kinds: str, needs: Callable[..., Claims]) -> Callable[[Context, Expression], Claims]:
    """For a rule about one base of these kinds, to the power one: `needs` gets the base's arguments."""
    return lambda c, e: (
        needs(c, *found[0].args) if (found := e.only(*kinds.split())) and found[1] == 1 else None
    )


def _power(needs: Callable[[Context, Base, Fraction], Claims]) -> Callable[[Context, Expression], Claims]:
    return lambda c, e: needs(c, *found) if (found := e.only()) and found[1] != 1 else None


def _negated(needs: Callable[[Context, Expression], Claims]) -> Callable[[Context, Expression], Claims]:
    return lambda c, e: needs(c, -e) if e.coefficient == -1 else None


def _if(holds: object, *claims: tuple[str, Expression]) -> Claims:
    return list(claims) if holds else None


def _multiple(kind: str) -> Callable[[Context, Expression], Claims]:
    def needs(c: Context, e: Expression) -> Claims:
        weight, rest = c.bounds(_factors(e, 0).times(e.coefficient)), _factors(e, X, Y, PAIR)
        rest = rest if weight.low >= 0 else -rest
        return _if(len(e.terms) == 1 and (weight.low >= 0 or weight.high <= 0) and rest != e, (kind, rest))

    return needs


def _product(c: Context, e: Expression) -> Claims:
    factors = [term({base: exponent}) for base, exponent in e.powers.items() if base.sides == PAIR]
    factors += [own for own in (_factors(e, X, Y), _factors(e, 0)) if own != ONE]
    return _if(len(factors) > 1 and e.coefficient == 1, *((P, factor) for factor in factors))


def _polynomial(e: Expression, root: Expression, c: Context) -> list[Fraction] | None:
    """The coefficients of e as a polynomial in `root`, which is a multiple of a power of one base."""
    ((base, step),), found = root.powers.items(), [Fraction(0)] * 8
    for part in e.parts:
        degree = part.powers.get(base, 0) / step
        rest = (
            c.algebra.product(part, c.algebra.power(root, -Fraction(degree))).number
            if degree
            else part.number
        )
        if base.kind == "absolute" and rest is None:  # whose even powers have lost their bars
            degree = Fraction(sum(part.powers.values())) / step
            rest = c.algebra.product(part, c.algebra.power(root, -degree)).number
        if rest is None or degree not in range(len(found)):
            return None
        found[int(degree)] += rest
    return found


def _matern(c: Context, e: Expression) -> Claims:
    """p(s) exp(−s), where p is a sum of the polynomials of ν = ½, 1½, 2½, ... with no negative weight."""
    decay = next((base for base in e.powers if base.kind == "exp"), None)
    if not decay or e.coefficient != 1:
        return None
    for s in (-part for part in decay.args[0].parts if part.coefficient < 0 and len(part.powers) == 1):
        for group in (base for base, exponent in e.powers.items() if base.kind == "group" and exponent == 1):
            if not (c.is_nonnegative(s) and (left := _polynomial(group.args[0], s, c))):
                continue
            sizes = list(map(abs, left))
            for n in reversed(range(len(left))):
                own = [Fraction(math.comb(n, k) * 2**k, math.perm(2 * n, k)) for k in range(n + 1)]
                weight = left[n] / own[n] if abs(left[n]) > ROUNDING * sizes[n] else Fraction(0)
                left[: n + 1] = [have - weight * need for have, need in zip(left, own, strict=False)]
                if weight < 0:
                    break
            else:
                rest = c.algebra.product(e, term({group: Fraction(-1)}), c.algebra.function("exp", s))
                return [(N, c.algebra.product(s, s)), (P, rest)]
    return None


def _bessel(c: Context, e: Expression) -> Claims:
    for base in (each for each, exponent in e.powers.items() if each.kind == "kv" and exponent == 1):
        order, s = base.args[0].number, base.args[1]
        if order and order > 0 and c.is_nonnegative(s):
            rest = c.algebra.product(e, term({base: Fraction(-1)}), c.algebra.power(s, -order))
            return [(N, c.algebra.product(s, s)), (P, rest)]
    return None


def _guarded_quotient(c: Context, e: Expression) -> Claims:
    """Where the divisor is zero, so is the rest on the diagonal: `Algebra.chosen` has seen to that."""
    base = next(
        (each for each, exponent in e.powers.items() if each.kind == "guarded" and exponent < 0), None
    )
    if not base or not c.is_nonnegative(base.args[0]):
        return None
    return [(N, base.args[0]), (P, term({b: p for b, p in e.powers.items() if b != base}, e.coefficient))]


def _below_one(c: Context, inner: Expression) -> Claims:
    """−log(c − P) = −log c + Σ (P / c)ⁿ / n."""
    offset = inner.on(0).number
    return _if(offset is not None and 0 < offset <= 1 and c.is_positive(inner), (P, inner.on(0) - inner))


def _separable(c: Context, e: Expression) -> Claims:
    own = e.on(X, Y)
    return _if(own.terms and c.algebra.mirrors(own.on(X), own.on(Y)), *([(N, e - own)] if e != own else []))


def _chi_square(c: Context, e: Expression) -> Claims:
    if sorted(e.powers.values()) != [-1, 2] or e.coefficient != 1:
        return None
    below, above = sorted(e.powers, key=e.powers.__getitem__)
    divisor, gap = _alone(below), _alone(above)
    half = divisor.on(X) + divisor.on(0).times(Fraction(1, 2))
    alike = c.algebra.factored(gap.on(X))[1] == c.algebra.factored(divisor.on(X))[1]
    signed = c.is_nonnegative(half) if below.kind == "guarded" else c.is_positive(half)
    return _if(
        is_difference(gap)
        and alike
        and signed
        and not divisor.on(PAIR).terms
        and c.algebra.mirrors(divisor.on(X), divisor.on(Y))
    )


def _saturating(c: Context, e: Expression) -> Claims:
    """N / (c + aN) = (1 − c / (c + aN)) / a"""
    below = next(
        (base for base, exponent in e.powers.items() if base.kind == "group" and exponent == -1), None
    )
    if not below or e.coefficient != 1:
        return None
    inner, offset = term({b: p for b, p in e.powers.items() if b != below}), below.args[0].on(0)
    slope, own = c.algebra.factored(below.args[0] - offset)
    alike = own == c.algebra.factored(inner)[1] and slope * c.algebra.factored(inner)[0] > 0
    return _if(alike and c.is_positive(offset) and c.is_nonnegative(inner), (N, inner))


def _gap_power(c: Context, e: Expression) -> Claims:
    base, exponent = e.only() or (Base(""), 0)
    inner = base.args[0] if base.kind == "absolute" else term({base: Fraction(1)})
    if (sine := inner.only("sin")) and sine[1] == 1:
        inner = c.algebra.up_to_sign(sine[0].args[0])
    return _if(_is_gap(inner) and (exponent == 2 or (base.kind == "absolute" and 0 < exponent < 2)))


RULES = [
    Rule(P, "", lambda c, e: _if(not e.sides and c.bounds(e).low >= 0)),
    Rule(P, "a sum of such", lambda c, e: _if(len(e.terms) > 1, *((P, part) for part in e.parts))),
    Rule(P, "", _multiple(P)),
    Rule(
        P,
        "u·v, the product of one feature",
        lambda c, e: _if(e == _factors(e, X, Y) and c.algebra.mirrors(_factors(e, X), _factors(e, Y))),
    ),
    Rule(P, "a Matérn profile of √N is a mixture of exp(−tN)", _matern),
    Rule(P, "a Matérn profile of √N is a mixture of exp(−tN)", _bessel),
    Rule(P, "P / N is the limit of P / (N + ε), with 0 / 0 as 0", _guarded_quotient),
    Rule(P, "a product of such (Schur)", _product),
    Rule(P, "a sum of such over the columns", _of("Σ", lambda c, a: [(P, a)])),
    Rule(P, "a product of such over the columns (Schur)", _of("Π", lambda c, a: [(P, a)])),
    Rule(P, "xᵀMy, where M is", _of("xMy", lambda c: [])),
    Rule(P, "[u = v], a dot product of indicators", _of("zero", lambda c, a: _if(_is_gap(a)))),
    Rule(P, "[N = 0] is the limit of exp(−tN)", _of("zero", lambda c, a: _if(c.is_nonnegative(a), (N, a)))),
    Rule(P, "cos(u − v) = cos u cos v + sin u sin v", _of("cos", lambda c, a: _if(_is_gap(a)))),
    Rule(
        P,
        "min(u, v) for u, v ≥ 0, the overlap of two intervals",
        _of("minimum", lambda c, u, v: _if(c.algebra.mirrors(u, v) and c.is_nonnegative(u))),
    ),
    Rule(P, "exp(−N) (Schoenberg)", _of("exp", lambda c, a: [(N, -a)])),
    Rule(P, "a power series in P with no negative coefficient", _of("cosh sinh", lambda c, a: [(P, a)])),
    Rule(
        P,
        "a power series in P, for |P| ≤ 1",
        _of("arcsin", lambda c, a: _if(c.is_nonnegative(ONE - c.algebra.on_diagonal(a)), (P, a))),
    ),
    Rule(P, "a power series in P, for |P| < 1", _negated(_of("log", _below_one))),
    Rule(
        P,
        "a whole power of such (Schur)",
        _power(lambda c, b, p: _if(p > 0 and p.denominator == 1, (P, _alone(b)))),
    ),
    Rule(
        P,
        "sech √N is a mixture of exp(−tN)",
        _power(lambda c, b, p: [(N, c.algebra.product(*b.args * 2))] if p < 0 and b.kind == "cosh" else None),
    ),
    Rule(
        P,
        "N⁻ᵃ for N > 0 is a mixture of exp(−tN)",
        _power(lambda c, b, p: _if(p < 0 and c.is_positive(_alone(b)), (N, _alone(b)))),
    ),
    Rule(N, "", lambda c, e: _if(not e.sides)),
    Rule(N, "terms u + v vanish on vectors that sum to zero", _separable),
    Rule(
        N,
        "a sum of such, and constants",
        lambda c, e: _if(len(e.terms) > 1, *((N, part) for part in e.parts)),
    ),
    Rule(N, "", _multiple(N)),
    Rule(N, "|u − v|ᵖ and |sin(u − v)|ᵖ for p ≤ 2 (Schoenberg)", _gap_power),
    Rule(N, "a sum of such over the columns", _of("Σ", lambda c, a: [(N, a)])),
    Rule(N, "a sum of such over the columns", _negated(_of("Σ", lambda c, a: [(N, -a)]))),
    Rule(N, "a squared distance after a linear map", _of("dMd", lambda c: [])),
    Rule(
        N, "max(u, v) = (u + v + |u − v|) / 2", _of("maximum", lambda c, u, v: _if(c.algebra.mirrors(u, v)))
    ),
    Rule(
        N,
        "−min(u, v) = (|u − v| − u − v) / 2",
        _negated(_of("minimum", lambda c, u, v: _if(c.algebra.mirrors(u, v)))),
    ),
    Rule(N, "(u − v)² / (u + v) = u + v − 4uv / (u + v)", _chi_square),
    Rule(N, "N / (c + N) for N ≥ 0", _saturating),
    Rule(N, "log N for N > 0", _of("log", lambda c, a: _if(c.is_positive(a), (N, a)))),
    Rule(
        N,
        "Nᵃ for N ≥ 0 and a ≤ 1 (Schoenberg)",
        _power(lambda c, b, p: _if(0 < p < 1 and c.is_nonnegative(_alone(b)), (N, _alone(b)))),
    ),
    Rule(N, "the negative of a positive semi-definite kernel", lambda c, e: [(P, -e)]),
]
