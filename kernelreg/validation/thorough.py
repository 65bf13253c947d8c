"""The full search: every probe, at several widths and at other values of the parameters."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from kernelreg.data.domains import Undeclared, Vectors
from kernelreg.data.samples import Samples, count
from kernelreg.errors import InputError
from kernelreg.evaluation.plan import Plan
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.parameters import Parameter
from kernelreg.parallel.threads import limited
from kernelreg.validation import data
from kernelreg.validation.probes import space_for
from kernelreg.validation.report import Report, Verdict
from kernelreg.validation.search import Budget, Search
from kernelreg.validation.trial import Trial

# The numbers of columns that are tried when the kernel and the data leave them open.
WIDTHS, BINARY_WIDTHS, SWEEP_WIDTHS = (1, 2, 3, 5, 8, 24), (1, 3, 8, 32, 320), (1, 3, 8)
FULL, SWEEP = Budget(embedding=60_000), Budget(scalar=3_000, block=60_000, embedding=5_000)
LONGEST_CHECKED_MAP = 2**16
# Each other setting is fitted to this many rows of the data.
SWEEP_ROWS = 32
# Random samples of the data, each this many times the size of the gate's.
DATA_DRAWS, DATA_FACTOR = 4, 6


def judge(kernel: Kernel, X: Any = None, seed: int = 0) -> Report:
    # Threads only slow down matrices as small as these, and what numpy warns of, the verdict reports.
    with limited(), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return _judge(kernel, X, seed)


def _judge(kernel: Kernel, X: Any, seed: int) -> Report:
    if hasattr(X, "columns"):
        kernel = kernel.with_column_names(list(X.columns))
    X = None if X is None else kernel.domain.check(X)
    if X is not None and not count(X):
        raise InputError("There are no samples.")
    if X is None and isinstance(kernel.domain, Undeclared):
        raise InputError(f"{kernel!r} needs data. Wrap a function of two samples in kernelreg.kernel(f).")
    widths = BINARY_WIDTHS if kernel.domain.name == "binary" else WIDTHS
    exact = kernel.unapproximated
    if exact is not kernel and not (report := _search(exact, X, seed, widths, FULL).report()).ok:
        return report
    report = _search(kernel, X, seed, widths, FULL).report()
    if kernel.given or kernel.parts:
        return report
    return replace(report, failing_parameters=tuple(_sweep(kernel, X, seed)))


def fitted_for_probes(
    kernel: Kernel, X: Samples | None, widths: tuple[int, ...], seed: int
) -> Iterator[tuple[Kernel, Samples | None]]:
    """The kernel fitted to the data, or else to probes of each width, and samples that give that width."""
    if X is not None:
        yield kernel.fit(X), X
        return
    # Probes have no scale of their own, so a fitted scale keeps its stand-in.
    open_scales = {
        n: p.default for n, p in kernel.declarations.items() if p.from_data and n not in kernel.given
    }
    kernel, domain = kernel.with_params(**open_scales), kernel.domain
    likes: list[Samples | None] = [None]
    if isinstance(domain, Vectors):
        likes = [np.empty((0, w)) for w in sorted({domain.dim or max(w, domain.min_width) for w in widths})]
    for like in likes:
        yield kernel.fit(space_for(domain, like, seed + 1).cloud(48, 2.0)), like


def plan_for_large_fits(kernel: Kernel) -> Plan:
    fitted, like = next(fitted_for_probes(kernel, None, (3,), seed=0))
    return fitted.for_pairs(10**12, fitted.prepare(space_for(fitted.domain, like).cloud(32)))


def _search(kernel: Kernel, X: Samples | None, seed: int, widths: tuple[int, ...], budget: Budget) -> Search:
    search = Search()
    for fitted, like in fitted_for_probes(kernel, X, widths, seed):
        if not isinstance(fitted.domain, Undeclared):
            trial = Trial(fitted, space_for(fitted.domain, like, seed), LONGEST_CHECKED_MAP)
            search.over_domain(trial, budget)
        if search.settled:
            break
        if X is not None and budget is FULL:
            _over_data(search, fitted, X, seed)
    return search


def _over_data(search: Search, kernel: Kernel, X: Samples, seed: int) -> None:
    trial, rng = Trial(kernel, None, LONGEST_CHECKED_MAP), np.random.default_rng(seed)
    data.examine_sample(search, trial, X, careful=True)
    data.examine_whole(search, trial, X, lambda: kernel.diagonal(kernel.prepare(X)))
    size = DATA_FACTOR * data.sample_size(kernel)
    for _ in range(1 if count(X) <= size else DATA_DRAWS):
        search.over_data(trial, X, np.sort(rng.permutation(count(X))[:size]))


def _sweep(kernel: Kernel, X: Samples | None, seed: int) -> Iterator[tuple[str, Any, Verdict]]:
    """One parameter at a time, with the others at their defaults."""
    X = None if X is None else X[data.spread_rows(X, SWEEP_ROWS)]
    for name, parameter in kernel.declarations.items():
        for value in _other_values(parameter):
            try:
                gravest = _search(kernel.with_params(**{name: value}), X, seed, SWEEP_WIDTHS, SWEEP).gravest
            except InputError:  # the kernel itself turns this value down
                continue
            if gravest:
                yield name, value, gravest[1].verdict


def _other_values(parameter: Parameter) -> list[Any]:
    """The ends and the inside of a declared range."""
    low, high, default = parameter.low, parameter.high, parameter.default
    if parameter.choices or not (isfinite(low) or isfinite(high)):
        return [choice for choice in parameter.choices if choice != default]
    if parameter.kind is int:
        values = [low, low + 1, default - 1, default + 1, 2 * default, high if high <= 64 else default]
    elif isfinite(low) and isfinite(high):
        values = [low + share * (high - low) for share in (0, 0.01, 0.25, 0.5, 0.75, 1)]
    else:
        end, side = (low, 1) if isfinite(low) else (high, -1)
        values = [
            end + side * factor * (abs(default - end) or 1) for factor in (0, 1e-3, 0.1, 0.5, 2, 3, 10, 1e3)
        ]
    return sorted({parameter.kind(float(f"{v:.12g}")) for v in values if parameter.holds(v)} - {default})
