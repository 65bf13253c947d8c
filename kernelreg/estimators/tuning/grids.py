"""Default grids for `tune`, from declared parameter ranges and the data."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from kernelreg.errors import InputError
from kernelreg.estimators.base import BaseSVM
from kernelreg.estimators.kernel_choice import DEFAULTS, as_kernel, is_pairwise
from kernelreg.kernels.parameters import Parameter

COSTS: tuple[float, ...] = (0.1, 1.0, 10.0, 100.0, 1000.0)
SHARES = (0.03, 0.06, 0.12, 0.25, 0.5)
# Around a value that the kernel fits to the data, which is seldom far off.
AROUND_FITTED = (1 / 16, 1 / 4, 1, 4, 16)
# The most settings of one kernel in a default grid.
MOST_SETTINGS = 45
# These change the cost or the structure of a kernel rather than its fit.
STRUCTURAL = ("rank", "seed", "exponent")


def default_grid(svm: BaseSVM, X: Any, y: Any) -> dict[str, list[Any]]:
    """Ranges for C or ν, and for the kernel's parameters that the user has not set."""
    grid: dict[str, list[Any]] = {}
    unit, costs = 1.0, COSTS
    if is_regressor(svm):
        unit, costs = float(np.std(np.asarray(y, np.float64))) or 1.0, COSTS[:-1]
    if hasattr(svm, "C"):
        grid["C"] = [_round(cost * unit) for cost in costs]
    else:
        grid["nu"] = list(SHARES)
    if getattr(svm, "epsilon", None) == 0.1:
        grid["epsilon"] = [_round(0.1 * unit)]
    if is_pairwise(svm.kernel):
        return grid
    try:
        kernel, samples = clone(svm)._training_samples(X)
        fitted = kernel.fit(samples).params
    except InputError:  # the search meets this again, and reports it beside the other kernels
        return grid
    settings, fixed = 1, {name for name, default in DEFAULTS.items() if getattr(svm, name) != default}
    for name, declared in sorted(kernel.declarations.items(), key=lambda item: not item[1].from_data):
        short = name.rpartition("__")[2]
        if name not in kernel.given and short not in fixed and short not in STRUCTURAL:
            values = _values(declared, fitted[name])
            if 1 < len(values) <= MOST_SETTINGS // settings:
                grid[f"kernel__{name}"], settings = values, settings * len(values)
    return grid


def _values(declared: Parameter, centre: Any) -> list[Any]:
    if declared.choices:
        return list(declared.choices)
    if declared.kind is int:
        values = [centre - 1, centre, centre + 1]
    elif declared.kind is not float:
        return []
    elif declared.from_data:
        values = [_round(centre * factor) for factor in AROUND_FITTED]
    elif np.isfinite(declared.high - declared.low):
        values = [
            centre,
            *(_round(declared.low + share * (declared.high - declared.low)) for share in (0.25, 0.75)),
        ]
    else:
        values = [_round(centre / 4), centre, _round(centre * 4)] if centre else [0.0, 1.0]
    return sorted({value for value in values if declared.low <= value <= declared.high})


def _round(value: float) -> float:
    return float(f"{value:.3g}")


def edges(best: Mapping[str, Any], grid: Mapping[str, Sequence[Any]], svm: BaseSVM) -> list[str]:
    """The parameters whose best value is the lowest or highest tried, where their range goes further."""
    declarations, found = as_kernel(svm.kernel).declarations, []
    for name, value in best.items():
        tried = [each for each in grid[name] if isinstance(each, Real) and not isinstance(each, bool)]
        declared = declarations.get(name.rpartition("kernel__")[2], Parameter(None))
        at_edge = len(tried) > 1 and value in (min(tried), max(tried))
        if at_edge and not declared.choices and value not in (declared.low, declared.high):
            found.append(name)
    return found
