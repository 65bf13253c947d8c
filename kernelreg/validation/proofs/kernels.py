"""Proofs for whole kernels: by their formula, by their construction, or from their parts."""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kernelreg import builtin
from kernelreg.builtin import angular, positional, radial, series, subsequence
from kernelreg.data.domains import Series, Vectors
from kernelreg.data.samples import Samples, count
from kernelreg.kernels.combining import algebra, columns, composed, landmarks
from kernelreg.kernels.embedding import Embedding
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.profile import is_plain_profile
from kernelreg.validation.proofs.prover import Prover, Steps

# What each operation keeps, by its exact class: a subclass may compute something else.
# The flag says whether its part need be valid only on vectors that sum to zero.
OPERATIONS: dict[type, tuple[str, bool]] = {
    algebra.Sum: ("a sum of such", False),
    algebra.Product: ("a product of such (Schur)", False),
    algebra.Scaled: ("a positive multiple of such", False),
    algebra.Shifted: ("such, plus a positive constant", False),
    algebra.Power: ("a whole power of such (Schur)", False),
    algebra.Normalized: ("such, times f(x)·f(y)", False),
    columns.On: ("such, on some of the columns", False),
    composed.Composed: ("such, after a map of each sample", False),
    algebra.Exp: ("exp(−N) (Schoenberg)", True),
    landmarks.Centered: ("centring turns every vector into one that sums to zero", True),
}
# Built-in kernels that are not computed in a form that the rules reach.
THEOREMS: dict[type, str] = {
    radial.Matern: "a mixture of Gaussians, exp(−t‖x − y‖²) (Schoenberg)",
    angular.Arccos: "the mean product of one random unit's outputs (Cho and Saul)",
    subsequence.Subsequence: "the dot product of weighted counts of subsequences",
    positional.WeightedDegree: "k-mers at places, weighed by a positive semi-definite function of the shift",
    series.GlobalAlignment: "a sum over alignments of g / (2 − g), for a Gaussian g (Cuturi and others)",
}
BUILT_IN: frozenset[type] = frozenset(builtin.kernelreg_kernels())  # type: ignore[has-type]
# Rows on which a kernel is traced.
TRACED_ROWS = 64


class Proof(NamedTuple):
    steps: Steps
    any_width: bool = True  # False if it made use of the number of columns

    def __str__(self) -> str:
        return "\n".join(dict.fromkeys(self.steps))


def prove(kernel: Kernel, X: Samples, conditionally: bool = False) -> Proof | None:
    """For the whole domain, at these checked samples' width. What a kernel says of itself does not count."""
    kind: type = type(kernel)
    if is_plain_profile(kernel) and kind.profile is Embedding.profile:  # type: ignore[attr-defined]
        return Proof([_concluded(kernel, "it is computed as the dot product of its own features")])
    if kind in THEOREMS:
        return Proof([_concluded(kernel, THEOREMS[kind])])
    if kind in OPERATIONS:
        says, loosely = OPERATIONS[kind]
        loosely |= conditionally and kind in (algebra.Sum, algebra.Scaled, algebra.Shifted, columns.On)
        inner = kernel.for_parts(X[:TRACED_ROWS])  # type: ignore[attr-defined]
        parts = [prove(part, inner, loosely) for part in kernel.parts]
        if None in parts:
            return None
        steps = [step for part in parts if part for step in part.steps]
        return Proof(
            [*steps, *([_concluded(kernel, says)] if not conditionally else [])],
            all(p and p.any_width for p in parts),
        )
    if kind in BUILT_IN and isinstance(kernel.domain, Vectors):
        # Their fitted parameters are positive scales, whose values change no step.
        settings = tuple(
            (name, v) for name, v in kernel.params.items() if not kernel.declarations[name].from_data
        )
        return _of_built_in(kind, settings, conditionally)
    return None if kernel.parts else _by_formula(kernel, X, conditionally)


@lru_cache(maxsize=256)
def _of_built_in(kind: type, settings: tuple[tuple[str, Hashable], ...], conditionally: bool) -> Proof | None:
    return _by_formula(kind(**dict(settings)), np.eye(3), conditionally)


def _by_formula(kernel: Kernel, X: Samples, conditionally: bool) -> Proof | None:
    try:
        plan = kernel.for_pairs(0, kernel.prepare(X[:: count(X) // TRACED_ROWS + 1]))
    except Exception:  # the search says why
        return None
    # A formula holds for the shapes that it was traced on, and series and some results of calls have any.
    if (
        not plan.formula
        or type(kernel).for_pairs is not Kernel.for_pairs
        or isinstance(kernel.domain, Series)
    ):
        return None
    if plan.knows_width and plan.formula.guards:
        return None
    prover = Prover(
        {quantity: domain.name if isinstance(domain, Vectors) else "" for quantity, domain in plan.domains}
    )
    steps = prover.proof(plan.formula.root, conditionally)
    if steps is None:
        return None
    return Proof(
        steps or [_concluded(kernel, "a constant")], not (plan.knows_width or prover.bounds.used_width)
    )


def _concluded(kernel: Kernel, reason: str) -> str:
    return f"{repr(kernel)[:200]} is positive semi-definite: {reason}."


def is_built_in(kernel: Kernel) -> bool:
    """Whether it runs none of the user's code."""
    own = type(kernel).__module__.startswith("kernelreg.") and type(kernel) is not composed.Composed
    return type(kernel) in (*BUILT_IN, landmarks.ClippedGram) or (
        own and bool(kernel.parts) and all(map(is_built_in, kernel.parts))
    )
