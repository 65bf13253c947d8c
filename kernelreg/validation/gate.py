"""The only way into the solver."""

from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from kernelreg.data.domains import Mixed, RowNumbers, Undeclared, Vectors
from kernelreg.data.frames import Records
from kernelreg.data.samples import Array, Prepared, Samples, count, is_sparse
from kernelreg.errors import InputError
from kernelreg.evaluation.plan import Plan
from kernelreg.evaluation.surroundings import surroundings
from kernelreg.kernels.combining.algebra import Exp
from kernelreg.kernels.combining.columns import On
from kernelreg.kernels.combining.composed import Composed
from kernelreg.kernels.combining.landmarks import Centered, Clip
from kernelreg.kernels.fingerprint import values_at
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.precomputed import Precomputed
from kernelreg.kernels.profile import is_all_formula, is_plain_profile
from kernelreg.parallel.forking import cached_property
from kernelreg.validation import data
from kernelreg.validation.probes import space_for
from kernelreg.validation.probes.space import Space
from kernelreg.validation.proofs.kernels import OPERATIONS, Proof, is_built_in, prove
from kernelreg.validation.report import Report
from kernelreg.validation.search import Budget, Search
from kernelreg.validation.trial import Trial, last_digit

# About 10 ms for a typical kernel of either kind.
BUDGET = Budget(scalar=6_000, block=85_000, embedding=5_000)
# Of a proved kernel, only the code is in doubt. Each domain's first probes are for that.
CONDUCT = replace(BUDGET, probes=3)
# Longer feature maps are of no use to the solver.
LONGEST_GATED_MAP = 8192
# A kernel of a distance or a dot product cannot tell these columns from the same with zeros added.
PROFILE_WIDTH = 16
# These may be valid though their part has a negative eigenvalue.
MENDING = Exp, Centered, Clip


class Admitted:
    """A fitted kernel and its training samples. Building one runs the gate, or raises InvalidKernelError.

    Where the kernel is not proved and the rows are too many to test, `confirm` follows the first solution.
    """

    def __init__(self, kernel: Kernel, samples: Samples, may_centre: bool = True) -> None:
        self.kernel, self.samples, self.may_centre = kernel, samples, may_centre
        if not count(samples):
            raise InputError("There are no samples.")
        kernel.require_familiar(samples)
        self.gram: Array | None = None  # all of it, if it was tested and is worth keeping
        self.tested_rows, self.search = 0, Search()
        # An approximation is valid whatever it stands for, and must not be a way round the gate.
        exact = kernel.unapproximated
        self.stands_for = None if exact is kernel else Admitted(exact, samples, may_centre)
        self.proof: Proof | None = self.stands_for.proof if self.stands_for else prove(kernel, samples)
        self.trial, self.earlier = Trial(kernel, None, LONGEST_GATED_MAP), list[Report]()
        if vouched := getattr(kernel, "vouched", None) if type(kernel) is Precomputed else None:
            self.report: Report = vouched
            self.tested_rows = count(samples)
            return
        if not is_built_in(kernel) or not self.proof:
            self._check_conduct()
        if not (self.proof or self.stands_for) and count(samples) <= data.TESTED_ROWS:
            self._test(np.arange(count(samples)))
        if not self.stands_for:
            data.examine_diagonal(self.search, self.trial, samples, lambda: self.diagonal)
        if not self.proof and not self.stands_for and (self.search.gravest or type(kernel) is Precomputed):
            self._test_more()
        self._conclude()

    def _check_conduct(self) -> None:
        kernel, undeclared = self.kernel, isinstance(self.kernel.domain, Undeclared)
        for part, like in () if undeclared or self.stands_for else parts_to_probe(kernel, self.samples):
            proved = self.proof is not None or (part is not kernel and prove(part, like) is not None)
            if not (proved and is_built_in(part)):
                self._probe(part, like, proved)
        if not isinstance(kernel.domain, RowNumbers):
            data.examine_sample(self.search, self.trial, self.samples, careful=undeclared)

    def _probe(self, part: Kernel, like: Samples, proved: bool) -> None:
        found = _on_domain(part, like, proved)
        if isinstance(found, Search) and part is not self.kernel and found.is_spectral:
            # The whole may be valid though a part is not.
            if has_probes(self.kernel) and not isinstance(self.samples, Records):
                found = _on_domain(self.kernel, self.samples, False)
            elif any(isinstance(node, MENDING) for node in self.kernel.nodes):
                return
        if isinstance(found, Report):
            self.earlier.append(found)
        else:
            self.search.absorb(found)

    def _test(self, rows: Array) -> None:
        def gram() -> Array:
            plan, terms = self.planned
            if len(rows) < count(self.samples):
                return whole_matrix(plan, terms[rows])
            self.gram = whole_matrix(plan, terms)
            return self.gram

        data.examine_matrix(self.search, self.trial, self.samples, rows, gram)
        self.tested_rows = len(rows)

    def _test_more(self) -> None:
        """Every entry of a large precomputed matrix. Or, before centered(k) is advised, if it would do."""
        if self.tested_rows:
            return
        if isinstance(self.kernel, Precomputed):
            rows = self.samples[:, 0].astype(np.intp)
            K = (
                self.kernel.matrix
                if len(rows) == len(self.kernel.matrix)
                else self.kernel.matrix[np.ix_(rows, rows)]
            )
            for suspects in data.worst_entries(K, last_digit(K)):
                self.search.over_data(self.trial, self.samples, suspects)
        if self.search.gravest:
            self._test(data.spread_rows(self.samples, data.TESTED_ROWS))

    def _conclude(self) -> None:
        inner = self.stands_for
        self.report = self.search.report(
            self.kernel,
            *self.earlier,
            *[inner.report] if inner else (),
            proof=self.proof and str(self.proof),
            tested_rows=inner.tested_rows if inner else self.tested_rows,
            may_centre=self.may_centre,
        )
        self.report.require()

    def confirm(self, support: Array) -> None:
        """Test as many rows as can be, these first, unless the kernel is proved or has been tested."""
        if self.proof or self.report.tested_rows:
            return
        if self.stands_for:
            self.stands_for.confirm(support)
        else:
            support = support[data.spread_rows(support, data.TESTED_ROWS)]
            others = np.setdiff1d(np.arange(count(self.samples)), support)
            room = data.TESTED_ROWS - len(support)
            self._test(np.sort(np.append(support, others[np.arange(room) * len(others) // max(room, 1)])))
        self._conclude()

    def recheck(self, rows: Array) -> None:
        """Judge the kernel on these training rows, where the solver met negative curvature or a NaN."""
        if self.tested_rows < count(self.samples):
            search, rows = Search(), np.unique(rows)
            plan, terms = self.planned
            trial = Trial(self.kernel, None, 0)
            data.examine_matrix(search, trial, self.samples, rows, lambda: whole_matrix(plan, terms[rows]))
            search.report(self.kernel, may_centre=False).require()

    @cached_property
    def rows(self) -> Prepared:
        return self.kernel.prepare(self.samples)

    @cached_property
    def diagonal(self) -> Array:
        """k(x, x) for every row."""
        plan, terms = self.planned
        return np.array(plan.diagonal(terms) if self.gram is None else self.gram.diagonal(), dtype=np.float64)

    @cached_property
    def planned(self) -> tuple[Plan, Prepared]:
        """How the kernel runs on the samples, and their terms."""
        rows = self.rows
        if is_all_formula(self.kernel) and is_sparse(rows) and max(rows.shape) <= 500:
            rows = rows.toarray()  # quicker, and the very same model as from dense input
        return self.kernel._plan(count(rows) ** 2 // 2, rows).terms(rows)  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "planned"}


def whole_matrix(plan: Plan, terms: Prepared) -> Array:
    """Where a value costs a Python call, most are asked for in one order only."""
    exact = plan.exact(terms)
    return exact.fill(exact.rows, exact.rows) if exact.threaded else exact.mirrored()


def has_probes(kernel: Kernel) -> bool:
    """Whether its domain's probes suit it. A function that prepares samples may take only real ones."""
    return not any(
        isinstance(node.domain, Mixed)
        or (isinstance(node, On) and node.names_columns)
        or (isinstance(node, Composed) and not node.domain.examples)
        for node in kernel.nodes
    )


def parts_to_probe(kernel: Kernel, X: Samples) -> list[tuple[Kernel, Samples]]:
    """An operation that a rule covers is as valid as its parts, which are likelier to have passed before."""
    declared = not any(isinstance(part.domain, Undeclared) for part in kernel.parts)
    covered = type(kernel) in OPERATIONS and not OPERATIONS[type(kernel)][1]
    if not declared or not (covered or isinstance(X, Records) or not has_probes(kernel)):
        return [(kernel, X)]
    inner = kernel.for_parts(X if X.dtype == object else X[:8])  # type: ignore[attr-defined]
    return [found for part in kernel.parts for found in parts_to_probe(part, inner)]


@lru_cache(maxsize=512)
def _passes(key: Hashable) -> list[Report]:
    """The memo: a slot for the pass of the kernel that has this key."""
    return []


def _on_domain(kernel: Kernel, like: Samples, proved: bool) -> Report | Search:
    """A pass, or the search that found a fault."""
    budget = CONDUCT if proved else BUDGET
    if _ignores_width(kernel, like):
        found = _judge_on_domain(kernel, np.empty((0, PROFILE_WIDTH)), budget)
        if isinstance(found, Report) or found.is_spectral:
            return found
        # Otherwise the narrow probes may be the cause: its feature map may need the data's width.
    return _judge_on_domain(kernel, like, budget)


def _judge_on_domain(kernel: Kernel, like: Samples, budget: Budget) -> Report | Search:
    """The part of the gate that does not depend on the data's values. Passes are remembered."""
    space = space_for(kernel.domain, like)
    subject = _without_input_scale(kernel, space)
    before = surroundings(subject)
    values = values_at(subject, space.fixed())
    # What the kernel itself changes, such as a count of calls, is not a setting.
    settings = before & surroundings(subject)
    slot = _passes((repr(subject.domain), space.key, values.tobytes(), settings, budget))
    if not slot:
        search = _search(subject, like, budget)
        if search.gravest:
            own = search if subject is kernel else _search(kernel, like, budget)  # as the user has it
            return own if own.gravest else search
        slot.append(search.report(subject))
    return slot[0]


def _search(kernel: Kernel, like: Samples, budget: Budget) -> Search:
    search = Search()
    search.over_domain(Trial(kernel, space_for(kernel.domain, like), LONGEST_GATED_MAP), budget)
    return search


def _ignores_width(kernel: Kernel, samples: Samples) -> bool:
    domain = kernel.domain
    plain = is_plain_profile(kernel) and not kernel.prepares
    free = isinstance(domain, Vectors) and domain.min_width == 1 and not domain.dim
    return plain and free and samples.shape[1] > PROFILE_WIDTH


def _without_input_scale(kernel: Kernel, space: Space) -> Kernel:
    """The kernel to judge.

    A parameter fitted to the data differs on every fold. Where the values show that it only rescales the
    input, the kernel is valid exactly if it is at the parameter's default, so that is judged in its place.
    """
    fitted = [name for name, parameter in kernel.declarations.items() if parameter.from_data]
    if len(fitted) == 1 and space.unbounded and not any(node.state for node in kernel.nodes):
        value, default = kernel.params[fitted[0]], kernel.declarations[fitted[0]].default
        if isinstance(value, float) and value != default:
            standard = kernel.with_params(**{fitted[0]: default})
            X = space.fixed()
            values = values_at(standard, X)
            allowed = 1e-9 * np.abs(values) + 1e-13 * min(1, np.abs(values).max())
            for power in (-0.5, -1, 1, 0.5):
                rescaled = values_at(kernel, X * (value / default) ** power)
                if (np.abs(rescaled - values) <= allowed).all():
                    return standard
    return kernel
