"""The full search: every probe, at several widths and at other values of the parameters."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import isfinite
from typing import Any

import numpy as np

from kernelreg.data.domains import Undeclared, Vectors, numeric_table
from kernelreg.data.frames import Records
from kernelreg.data.samples import Array, Samples, count, dense
from kernelreg.errors import InputError
from kernelreg.evaluation.plan import Plan
from kernelreg.evaluation.surroundings import numbers_in
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.parameters import Parameter
from kernelreg.kernels.precomputed import Precomputed, row_numbers
from kernelreg.parallel.threads import limited
from kernelreg.validation import data
from kernelreg.validation.gate import CONDUCT, MENDING, has_probes, whole_matrix
from kernelreg.validation.probes import space_for
from kernelreg.validation.proofs.kernels import OPERATIONS, prove
from kernelreg.validation.report import Report, Verdict
from kernelreg.validation.search import Budget, Search
from kernelreg.validation.trial import Trial

# The numbers of columns that are tried when the kernel and the data leave them open.
WIDTHS, BINARY_WIDTHS, SWEEP_WIDTHS = (1, 2, 3, 5, 8, 24), (1, 3, 8, 32, 320), (1, 3, 8)
FULL, SWEEP = Budget(embedding=60_000), Budget(scalar=3_000, block=60_000, embedding=5_000)
LONGEST_CHECKED_MAP = 2**16
# Each other setting is fitted to this many rows of the data.
SWEEP_ROWS = 32
# A proof that rests on the number of columns must hold for this many too.
WIDEST_PROOF = 300


def judge(kernel: Kernel, X: Any = None, seed: int = 0) -> Report:
    # Threads only slow down matrices as small as these, and what numpy warns of, the verdict reports.
    with limited(), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return _judge(kernel, X, seed)


def _judge(kernel: Kernel, X: Any, seed: int) -> Report:
    if type(kernel) is Precomputed and X is not None:
        X = numeric_table(X)
        if X.shape[0] != X.shape[1]:
            raise InputError(f"A precomputed matrix must be square, not {X.shape[0]}x{X.shape[1]}.")
        kernel, X = Precomputed.of(dense(X)), row_numbers(X.shape[0])
    if hasattr(X, "columns"):
        kernel = kernel.with_column_names(list(X.columns))
    X = None if X is None else kernel.domain.check(X)
    if X is not None and not count(X):
        raise InputError("There are no samples.")
    if X is None and isinstance(kernel.domain, Undeclared):
        raise InputError(f"{kernel!r} needs data. Wrap a function of two samples in kernelreg.kernel(f).")
    exact = kernel.unapproximated
    if exact is not kernel and not (report := _report(exact, X, seed)).ok:
        return report
    report = _report(kernel, X, seed)
    if kernel.given or kernel.parts:
        return report
    return replace(report, failing_parameters=tuple(_sweep(kernel, X, seed)))


def _report(kernel: Kernel, X: Samples | None, seed: int) -> Report:
    search, tested_rows = _search(kernel, X, seed, _widths(kernel), FULL), 0
    if X is not None and not search.settled:
        tested_rows = _over_data(search, kernel.fit(X), X)
    shown = search.trials[-1].kernel if has_probes(kernel) else kernel
    proof = None if search.gravest else proof_of(kernel.unapproximated, X)
    return search.report(shown, proof=proof, tested_rows=tested_rows)


def _widths(kernel: Kernel) -> tuple[int, ...]:
    return BINARY_WIDTHS if kernel.domain.name == "binary" else WIDTHS


def proof_of(kernel: Kernel, X: Samples | None) -> str | None:
    """On the data's width. Without data, on any width, or else on each that the function might single out."""
    if X is None and not has_probes(kernel):
        inner = [proof_of(part, None) for part in kernel.parts] if type(kernel) in OPERATIONS else [None]
        return None if None in inner else "\n".join(map(str, inner))
    named = (
        int(c) + step for c in numbers_in(kernel) if c % 1 == 0 and 3 < c < WIDEST_PROOF for step in (0, 1)
    )
    widths = sorted({*_widths(kernel), WIDEST_PROOF, *islice(named, 12)}, key=lambda width: width != 3)
    proofs, done = [], []
    for width in widths if X is None and isinstance(kernel.domain, Vectors) else [3]:
        fitted, like = next(fitted_for_probes(kernel, X, (width,), 0))
        samples = space_for(fitted.domain, like).cloud(12) if X is None else X
        if (proof := prove(fitted, samples)) is None:
            return None
        proofs.append(proof)
        done.append(samples.shape[-1])
        if proof.any_width or X is not None or getattr(kernel.domain, "dim", True):
            return str(proof)
    shown = ", ".join(map(str, sorted(set(done))))
    return f"{proofs[0]}\nThis rests on the number of columns, and was shown for {shown}."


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
    while not has_probes(kernel):
        kernel = kernel.parts[0]
    fitted, like = next(fitted_for_probes(kernel, None, (3,), seed=0))
    return fitted.for_pairs(10**12, fitted.prepare(space_for(fitted.domain, like).cloud(32)))


def _search(kernel: Kernel, X: Samples | None, seed: int, widths: tuple[int, ...], budget: Budget) -> Search:
    search = Search()
    if not has_probes(kernel) or isinstance(X, Records):  # its parts have
        inner = None if X is None else kernel.for_parts(X)  # type: ignore[attr-defined]
        for part in kernel.parts:
            found = _search(part, inner, seed, _widths(part), budget)
            if not (found.is_spectral and isinstance(kernel, MENDING)):
                search.absorb(found)
        return search
    for fitted, like in fitted_for_probes(kernel, X, widths, seed):
        if not isinstance(fitted.domain, Undeclared) and not search.settled:
            search.over_domain(
                Trial(fitted, space_for(fitted.domain, like, seed), LONGEST_CHECKED_MAP), budget
            )
    return search


def _over_data(search: Search, kernel: Kernel, X: Samples) -> int:
    """Returns the number of rows whose Gram matrix was tested."""
    trial, rows = Trial(kernel, None, LONGEST_CHECKED_MAP), data.spread_rows(X, data.TESTED_ROWS)

    def gram() -> Array:
        prepared = kernel.prepare(X[rows])
        return whole_matrix(*kernel._plan(len(rows) ** 2, prepared).terms(prepared))

    def diagonal() -> Array:
        plan, terms = kernel._plan(count(X), prepared := kernel.prepare(X)).terms(prepared)
        return np.asarray(plan.diagonal(terms))

    data.examine_sample(search, trial, X, careful=type(kernel) is not Precomputed)
    data.examine_sample(search, trial, X, careful=False)
    data.examine_diagonal(search, trial, X, diagonal)
    data.examine_matrix(search, trial, X, rows, gram)
    return len(rows)


def _sweep(kernel: Kernel, X: Samples | None, seed: int) -> Iterator[tuple[str, Any, Verdict]]:
    """One parameter at a time, with the others at their defaults."""
    X = None if X is None else X[data.spread_rows(X, SWEEP_ROWS)]
    for name, parameter in kernel.declarations.items():
        for value in _other_values(parameter):
            try:
                other = kernel.with_params(**{name: value})
                gravest = _search(
                    other, X, seed, SWEEP_WIDTHS, CONDUCT if _is_proved(other, X) else SWEEP
                ).gravest
            except InputError:  # the kernel itself turns this value down
                continue
            if gravest:
                yield name, value, gravest[1].verdict


def _is_proved(kernel: Kernel, X: Samples | None) -> bool:
    fitted, like = next(fitted_for_probes(kernel, X, SWEEP_WIDTHS[-1:], 0))
    return prove(fitted, space_for(fitted.domain, like).cloud(12) if X is None else X) is not None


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
