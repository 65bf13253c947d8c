"""The only way into the solver."""

from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from kernelreg.data.domains import Undeclared, Vectors
from kernelreg.data.samples import Array, Prepared, Samples, count, is_sparse
from kernelreg.errors import InputError, InvalidKernelError
from kernelreg.evaluation.plan import Plan
from kernelreg.evaluation.surroundings import surroundings
from kernelreg.kernels.combining.combined import Combined
from kernelreg.kernels.combining.landmarks import Learnt
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.profile import FormulaKernel, ProfileKernel, is_plain_profile
from kernelreg.parallel.forking import cached_property
from kernelreg.validation import data
from kernelreg.validation.fingerprint import values_at
from kernelreg.validation.probes import space_for
from kernelreg.validation.probes.space import Space
from kernelreg.validation.report import SPECTRAL, Report
from kernelreg.validation.search import Budget, Search
from kernelreg.validation.trial import Trial

# About 10 ms for a typical kernel of either kind.
BUDGET = Budget(scalar=6_000, block=85_000, embedding=5_000)
# Longer feature maps are of no use to the solver.
LONGEST_GATED_MAP = 8192
# A kernel of a distance or a dot product cannot tell these columns from the same with zeros added.
PROFILE_WIDTH = 16


class Admitted:
    """A fitted kernel and its training samples. Building one runs the gate, or raises InvalidKernelError."""

    def __init__(self, kernel: Kernel, samples: Samples) -> None:
        self.kernel, self.samples = kernel, samples
        if not samples.shape[0]:
            raise InputError("There are no samples.")
        kernel.require_familiar(samples)
        # An approximation is valid whatever it stands for, and must not be a way round the gate.
        exact = kernel.unapproximated
        if exact is not kernel:
            Admitted(exact, samples)
        undeclared = isinstance(kernel.domain, Undeclared)
        earlier = [] if undeclared else _judge_by_parts(kernel, samples)
        search, trial = Search(), Trial(kernel, None, LONGEST_GATED_MAP)
        data.examine_sample(search, trial, samples, careful=undeclared)
        if exact is kernel:
            data.examine_whole(search, trial, samples, lambda: self.diagonal)
        self.report = search.report(*earlier)
        self.report.require()

    @cached_property
    def rows(self) -> Prepared:
        return self.kernel.prepare(self.samples)

    @cached_property
    def diagonal(self) -> Array:
        """k(x, x) for every row."""
        plan, terms = self.planned
        return np.asarray(plan.diagonal(terms), dtype=np.float64)

    @cached_property
    def planned(self) -> tuple[Plan, Prepared]:
        """How the kernel runs on the samples, and their terms."""
        rows, by_formula = (
            self.rows,
            all(isinstance(k, FormulaKernel | ProfileKernel) for k in self.kernel.leaves),
        )
        if by_formula and is_sparse(rows) and max(rows.shape) <= 500:
            rows = rows.toarray()  # quicker, and the very same model as from dense input
        return self.kernel._plan(count(rows) ** 2 // 2, rows).terms(rows)  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "planned"}

    def recheck(self, rows: Array) -> None:
        """Judge the kernel on these training rows, where the solver met negative curvature."""
        search = Search()
        search.over_data(Trial(self.kernel, None, 0), self.samples, np.unique(rows))
        search.report().require()


@lru_cache(maxsize=512)
def _passes(key: Hashable) -> list[Report]:
    """The memo: a slot for the pass of the kernel that has this key."""
    return []


def _judge_by_parts(kernel: Kernel, samples: Samples) -> list[Report]:
    """Sums, products and the like of valid kernels are valid, and their parts are likelier in the memo."""
    declared = not any(isinstance(part.domain, Undeclared) for part in kernel.parts)
    if isinstance(kernel, Combined) and not isinstance(kernel, Learnt) and declared:
        inner = kernel.for_parts(samples if samples.dtype == object else samples[:1])
        with suppress(InvalidKernelError):  # the whole may be valid though a part is not
            return [report for part in kernel.parts for report in _judge_by_parts(part, inner)]
    if _ignores_width(kernel, samples):
        try:
            return [_judge_on_domain(kernel, np.empty((0, PROFILE_WIDTH)))]
        except InvalidKernelError as refusal:
            if refusal.report.verdict in SPECTRAL:
                raise
            # Otherwise the narrow probes may be the cause: its feature map may need the data's width.
    return [_judge_on_domain(kernel, samples)]


def _judge_on_domain(kernel: Kernel, like: Samples) -> Report:
    """The part of the gate that does not depend on the data's values. Passes are remembered."""
    space = space_for(kernel.domain, like)
    subject = _without_input_scale(kernel, space)
    before = surroundings(subject)
    values = values_at(subject, space.fixed())
    # What the kernel itself changes, such as a count of calls, is not a setting.
    settings = before & surroundings(subject)
    slot = _passes((repr(subject.domain), space.key, values.tobytes(), settings))
    if not slot:
        report = _search(subject, like)
        if not report.ok and subject is not kernel:
            _search(kernel, like).require()  # for a witness of the kernel as the user has it
        report.require()
        slot.append(report)
    return slot[0]


def _search(kernel: Kernel, like: Samples) -> Report:
    search = Search()
    search.over_domain(Trial(kernel, space_for(kernel.domain, like), LONGEST_GATED_MAP), BUDGET)
    return search.report()


def _ignores_width(kernel: Kernel, samples: Samples) -> bool:
    domain = kernel.domain
    plain = is_plain_profile(kernel) and type(kernel).prepare is Kernel.prepare
    free = isinstance(domain, Vectors) and domain.min_width == 1
    return plain and free and samples.shape[1] > PROFILE_WIDTH


def _without_input_scale(kernel: Kernel, space: Space) -> Kernel:
    """The kernel to judge.

    A parameter fitted to the data differs on every fold. Where the values show that it only rescales the
    input, the kernel is valid exactly if it is at the parameter's default, so that is judged in its place.
    """
    fitted = [name for name, parameter in kernel.declarations.items() if parameter.from_data]
    if len(fitted) == 1 and space.unbounded and not any(node.state for node in kernel.nodes):
        value, default = kernel.params[fitted[0]], kernel.declarations[fitted[0]].default
        if value not in (default, "scale"):
            standard = kernel.with_params(**{fitted[0]: default})
            X = space.fixed()
            values = values_at(standard, X)
            allowed = 1e-9 * np.abs(values) + 1e-13 * min(1, np.abs(values).max())
            for power in (-0.5, -1, 1, 0.5):
                rescaled = values_at(kernel, X * (value / default) ** power)
                if (np.abs(rescaled - values) <= allowed).all():
                    return standard
    return kernel
