"""What to say when no route reaches the tolerance."""

from kernelreg.data.samples import dense
from kernelreg.errors import NotSeparableError, PrecisionError
from kernelreg.solver.planning import LONGEST_MAP
from kernelreg.solver.problem import Problem
from kernelreg.validation.gate import Admitted


def out_of_reach(admitted: Admitted, tol: float) -> Exception:
    return PrecisionError(
        f"Rounding in float64 keeps the fit from reaching tol={tol:g} with {admitted.kernel!r}. Raise tol."
    )


def failure(admitted: Admitted, problem: Problem, tol: float) -> Exception:
    kernel = admitted.kernel
    if problem.unbounded:
        return NotSeparableError(
            f"With C=inf every row must be fitted, but under {kernel!r} the rows are not separable, "
            "or only by a margin too thin for float64. Use a finite C."
        )
    if problem.free_margin:
        cause = (
            f"Under {kernel!r} the classes overlap too much to leave a usable margin at this nu: raise nu."
        )
    else:
        cause = (
            f"Rounding in float64 keeps the fit from reaching tol={tol:g} with {kernel!r}, "
            f"whose values reach {admitted.diagonal.max():.3g}. "
            + ("Lower C or raise tol." if problem.linear.any() else "Raise tol.")
        )
    samples = admitted.samples
    if samples.ndim == 2 and samples.shape[1] <= LONGEST_MAP:
        sizes = dense(abs(samples).max(axis=0)).ravel()
        if sizes.max() >= 100:
            cause += f" Or scale the columns: column {sizes.argmax()} reaches {sizes.max():.3g}."
    return PrecisionError(cause)
