"""Finds a chain of rules for a formula, and puts it into words."""

from fractions import Fraction

from kernelreg.formula.nodes import PAIR, Node
from kernelreg.validation.proofs.expressions import Base, Expression
from kernelreg.validation.proofs.reading import Reader
from kernelreg.validation.proofs.rules import RULES, N, P

Steps = list[str]
# A formula that needs more claims than this is left to the search.
MOST_CLAIMS = 3000
LONGEST_SUBJECT = 60
SUPERSCRIPTS = {Fraction(2): "²", Fraction(3): "³", Fraction(-1): "⁻¹"}


class Prover:
    def __init__(self, domains: dict[Node, str]) -> None:
        self.reader = Reader(domains, self.is_nonnegative)
        self.algebra, self.bounds = self.reader.algebra, self.reader.bounds
        self.known: dict[tuple[str, Expression], Steps | None] = {}
        self.names = dict.fromkeys(domains, "")

    def proof(self, root: Node, conditionally: bool = False) -> Steps | None:
        """That the formula is positive semi-definite, or is so on vectors that sum to zero."""
        try:
            e = self.reader.read(root)
            return self.steps(N, -e) if conditionally else self.steps(P, e)
        except (ArithmeticError, ValueError, RecursionError):  # such as an infinite constant
            return None

    def steps(self, kind: str, e: Expression) -> Steps | None:
        if (kind, e) not in self.known and len(self.known) < MOST_CLAIMS:
            self.known[kind, e] = None  # so that no claim rests on itself
            self.known[kind, e] = self._by_any_rule(kind, e)
        return self.known.get((kind, e))

    def _by_any_rule(self, kind: str, e: Expression) -> Steps | None:
        for rule in RULES:
            if rule.gives == kind and (claims := rule.needs(self, e)) is not None:
                earlier = []
                for claim in sorted(claims, key=lambda claim: self.text(claim[1])):
                    if (steps := self.steps(*claim)) is None:
                        break
                    earlier += steps
                else:
                    return [
                        *dict.fromkeys(earlier),
                        *([f"{self.subject(e)} is {kind}: {rule.says}."] if rule.says else []),
                    ]
        return None

    # For a kernel of negative type, 2 k(x, y) ≥ k(x, x) + k(y, y).

    def is_nonnegative(self, e: Expression) -> bool:
        if self.bounds(e).low >= 0:
            return True
        if self._is_distance(e):
            return self.bounds(self.algebra.on_diagonal(e)).low >= 0
        # A positive semi-definite kernel is no larger in size anywhere than it is on its diagonal.
        offset, rest = e.on(0), e - e.on(0)
        bounded = offset.number and rest.sides == PAIR and self.steps(P, rest) is not None
        return bool(bounded) and self.bounds(offset - self.algebra.on_diagonal(rest)).low >= 0

    def is_positive(self, e: Expression) -> bool:
        return self.bounds(e).positive or (
            self._is_distance(e) and self.bounds(self.algebra.on_diagonal(e)).positive
        )

    def _is_distance(self, e: Expression) -> bool:
        return e.sides == PAIR and len(e.terms) > 1 and self.steps(N, e) is not None

    # Words. A positive factor is written c, whatever its value.

    def subject(self, e: Expression) -> str:
        text = self.text(e)
        return text if len(text) <= LONGEST_SUBJECT else text[: LONGEST_SUBJECT - 1] + "…"

    def text(self, e: Expression) -> str:
        parts = sorted(map(self._term, e.parts), key=lambda text: (text.startswith("−"), text))
        return " + ".join(parts).replace("+ −", "− ") or "0"

    def _term(self, e: Expression) -> str:
        factors = sorted(self._power(base, exponent) for base, exponent in e.powers.items())
        scale = ["c"] if abs(e.coefficient) != 1 else (["1"] if not factors else [])
        return ("−" if e.coefficient < 0 else "") + "·".join([*scale, *factors])

    def _power(self, base: Base, exponent: Fraction) -> str:
        text = self._base(base)
        if exponent == Fraction(1, 2):
            return text[:-1] if text.endswith("‖²") else f"√{text}"
        text = f"({text})" if text[-1] in "²₁" and exponent != 1 else text
        return text if exponent == 1 else text + SUPERSCRIPTS.get(exponent, f"^{float(exponent):.4g}")

    def _base(self, base: Base) -> str:
        args = ", ".join(map(self.text, base.args))
        if base.kind in ("x", "y"):
            return self._quantity(base.data, base.kind)
        forms = {
            "array": "w",
            "xMy": "xᵀMy",
            "dMd": "(x − y)ᵀM(x − y)",
            "absolute": f"|{args}|",
            "zero": f"[{args} = 0]",
        }
        forms |= {"group": f"({args})", "guarded": f"({args})", "greater": f"[{args} > 0]"}
        text = forms.get(base.kind, f"{base.kind.removesuffix('imum')}({args})")
        return {"Σ((xⱼ − yⱼ)²)": "‖x − y‖²", "Σ(|xⱼ − yⱼ|)": "‖x − y‖₁", "Σ(xⱼ·yⱼ)": "x·y"}.get(text, text)

    def _quantity(self, quantity: Node, side: str) -> str:
        if quantity.op == "take" and not quantity.shape and self.names.get(quantity.args[0]) == "":
            return f"{side}[{quantity.data}]"
        name = self.names.setdefault(quantity, "fghpqrst"[sum(map(bool, self.names.values())) % 8])
        return (f"{name}({side})" if name else side) + ("ⱼ" if quantity.shape else "")
