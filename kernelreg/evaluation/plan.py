"""How one kernel's values are computed: by its formula where it has one, and else by its own code."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kernelreg.data.geometry import squared_norms
from kernelreg.data.samples import Array, Prepared, count, is_sparse
from kernelreg.evaluation.evaluator import Blocks, Evaluator, agree, settled
from kernelreg.formula.formula import THE_SAMPLE, Formula
from kernelreg.formula.nodes import FLOAT, OBJECT, Node, X, Y, measure, node, of_side, walk
from kernelreg.formula.recording import Recording, Untraceable, current
from kernelreg.formula.replay import Unfit, replay
from kernelreg.formula.standins import StandIn, form_of
from kernelreg.formula.tracing import trace

# Every pair of this many rows is compared with Python.
COMPARED_ROWS = 10
# Pairs from which numba's second or so of compiling is repaid.
WORTH_NUMBA = 150_000
# A longer formula would take more than a second to compile.
MOST_NODES = 1500
CHECKED = "and checked against Python"
IN_PYTHON = "Python, a pair at a time"


@dataclass(frozen=True)
class Plan:
    own: Blocks
    formula: Formula | None
    runs_as: str  # in words, with the cause of any slowness
    domains: tuple[tuple[Node, Any], ...] = ()  # of the quantities that are samples of a known domain
    knows_width: bool = False
    stored: Callable[[Prepared], Evaluator] | None = None  # for values that are all at hand

    @property
    def threaded(self) -> bool:
        """False while any part costs a Python call a value."""
        return all(each.data.threaded for each in self.formula.blocks) if self.formula else self.own.threaded

    def without_formula(self) -> "Plan":
        form = "vectorised blocks" if self.own.threaded else IN_PYTHON
        return Plan(self.own, None, f"{form}: its samples differ in shape") if self.formula else self

    def terms(self, *rows: Prepared) -> Any:
        """The plan that suits all of these prepared rows, and what its evaluators take for each set."""
        if self.formula:
            with suppress(Unfit):
                first = self.formula.terms(rows[0])
                return (
                    self,
                    first,
                    *[first if each is rows[0] else self.formula.terms(each) for each in rows[1:]],
                )
        return self.without_formula(), *rows

    def evaluator(self, terms: Prepared, precision: str, **options: Any) -> Evaluator | None:
        if self.stored:
            return self.stored(terms) if precision == "exact" else None
        if not self.formula:
            return Evaluator(self.own, terms) if precision == "exact" else None
        from kernelreg.evaluation.compiled import compiled

        return compiled(self.formula, self.own, terms, precision, **options)

    def exact(self, terms: Prepared) -> Evaluator:
        return self.evaluator(terms, "exact")  # type: ignore[return-value]

    def diagonal(self, terms: Prepared) -> Array:
        if self.formula and not self.own.threaded:
            return settled(self.formula, self.own, terms, terms)
        return self.own.diagonal(terms.parts[0] if self.formula else terms)

    def block(self, A: Prepared, B: Prepared) -> Array:
        """The float64 values between prepared rows, of any number."""
        plan, a, b = self.terms(A, B)
        exact: Evaluator = plan.exact(a)
        return exact.fill(exact.rows, exact.rows if a is b else exact.encode(b))


def planned(own: Blocks, traced: Callable[[Node, "Planner"], StandIn], pairs: int, sample: Prepared) -> Plan:
    """For about this many values on rows like these. `traced` builds the formula with the planner's help.

    It never depends on the clock or on what was compiled before, so one input always gives the same bits.
    """
    if not count(sample):
        return Plan(own, None, "vectorised blocks" if own.threaded else IN_PYTHON)
    recording = Recording({THE_SAMPLE: _telling_rows(sample)})
    planner, token = Planner(recording, pairs), current.set(recording)
    try:
        formula = Formula(traced(THE_SAMPLE, planner).node, recording.guards)
    finally:
        current.reset(token)
    forms = dict(planner.slow)
    if formula.root.op == "block" and formula.root.args[0].args[0] is THE_SAMPLE:
        return Plan(formula.root.data, None, planner.slow[0][1])
    if forms:
        runs_as = "; ".join([*(f"{name}: {form}" for name, form in forms.items()), "the rest compiled"])
    else:
        runs_as = _description(formula) + (f", {CHECKED}" if planner.checked else "")
    return Plan(own, formula, runs_as, tuple(planner.domains), recording.knows_width)


def traced_map(function: Callable[[Any], Any], part: int | None, rows: Array) -> Node:
    """A function of one of these rows, or a `part` of the tuple that it gives, as a quantity."""
    recording = Recording({THE_SAMPLE: rows}, gives_arrays=True)
    token = current.set(recording)
    try:
        found = trace(partial(_of_the_first, function, part), Planner(recording, 0).quantity(THE_SAMPLE))
    finally:
        current.reset(token)
    return found.args[0] if found.sides else found


def _of_the_first(function: Callable[[Any], Any], part: int | None, x: Any, y: Any) -> Any:
    return function(x) if part is None else function(x)[part]


def _description(formula: Formula) -> str:
    reductions = [measure(each) for each in formula.nodes if each.op == "reduce"]
    only = reductions[0] if len(reductions) == 1 and len(formula.leaves) == 2 else None
    return f"compiled as a function of {only[0]}" if only else "compiled from its formula"


def _telling_rows(sample: Prepared) -> Prepared:
    """Rows from all over the sample, with the smallest and the largest of a table's."""
    chosen = np.arange(COMPARED_ROWS - 2) * (count(sample) - 1) // (COMPARED_ROWS - 3)
    if _is_table(sample) and sample.dtype == FLOAT:
        sizes = squared_norms(sample[:256])
        chosen = np.append(chosen, [sizes.argmin(), sizes.argmax()])
    return sample[np.array(sorted(set(chosen.tolist())))]


def _is_table(rows: Prepared) -> bool:
    return is_sparse(rows) or (isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype != object)


def _itself(rows: Prepared) -> Prepared:
    return rows


class Planner:
    """What a kernel builds its formula with. `rows` is always the node of the rows that it prepared."""

    def __init__(self, recording: Recording, pairs: int) -> None:
        self.recording, self.pairs, self.checked = recording, pairs, False
        self.slow: list[tuple[str, str]] = []
        self.domains: list[tuple[Node, Any]] = []

    def examples(self, rows: Node) -> Prepared:
        return replay([rows], self.recording.examples)[0]

    def part(self, rows: Node, position: int) -> Node:
        """Of rows that are a Bundle."""
        return node("batch", [rows], (), OBJECT, _Part(position))

    def quantity(self, rows: Node) -> Node:
        """One row: a vector or a number if it is one, and else an object."""
        examples = self.examples(rows)
        if getattr(examples, "dtype", OBJECT) != OBJECT:
            return node("batch", [rows], examples.shape[1:], examples.dtype, _itself)
        shape, dtype = form_of(examples) if isinstance(examples, np.ndarray) else ((), OBJECT)
        return rows if dtype == OBJECT else node("stack", [rows], shape, dtype)

    def sides(self, rows: Node) -> tuple[StandIn, StandIn]:
        return StandIn(of_side(X, self.quantity(rows))), StandIn(of_side(Y, self.quantity(rows)))

    def blocks(self, name: str, own: Blocks, rows: Node, form: str = "vectorised blocks") -> StandIn:
        self.slow.append((name, form))
        return StandIn(node("block", [of_side(X, rows), of_side(Y, rows)], (), FLOAT, own))

    def function(
        self,
        name: str,
        function: partial[Any],
        own: Blocks,
        rows: Node,
        domain: Any = None,
        trusted: bool = False,
    ) -> StandIn:
        """A function of two samples. Unless it is `trusted`, its formula must give the values of `own`."""
        guards = len(self.recording.guards)
        try:
            quantity = self.quantity(rows)
            root = trace(function, quantity)
            if not trusted:
                self._check(root, own, rows)
        except Untraceable as reason:
            del self.recording.guards[guards:]
            if own.threaded:
                return self.blocks(name, own, rows, f"vectorised blocks: {reason}")
            own, form = self._pair_by_pair(function, own, self.examples(rows), str(reason))
            return self.blocks(name, own, rows, form)
        self.domains.append((quantity, domain))
        return StandIn(root)

    def _check(self, root: Node, own: Blocks, rows: Node) -> None:
        formula, examples = Formula(root), self.examples(rows)
        if len(formula.nodes) > MOST_NODES:
            raise Untraceable(f"its formula has more than {MOST_NODES:,} steps")
        try:
            with np.errstate(all="ignore"):
                terms = formula.terms(self.examples(THE_SAMPLE))
                found, expected = formula.block(terms, terms), own.block(examples, examples)
        except Exception as error:
            raise Untraceable(f"it raises {type(error).__name__} on these rows") from None
        single = any(each.dtype == np.float32 for each in walk([root], lambda _: True))
        # What is not finite goes to Python in any case.
        wrong = np.isfinite(found) & ~agree(
            found, expected, 1e-4 if single else 1e-5
        )  # a root of a rounding error is 1e-8
        if wrong.any():
            raise Untraceable("its formula gives other values than it does")
        self.checked = True

    def _pair_by_pair(
        self, function: partial[Any], own: Blocks, rows: Prepared, reason: str
    ) -> tuple[Blocks, str]:
        vectors = _is_table(rows) or (
            isinstance(rows, np.ndarray)
            and all(type(x) is np.ndarray and x.ndim == 1 and x.dtype != object for x in rows)
        )
        # A kernel on series usually loops over them in Python, which makes each pair dear.
        if not vectors or self.pairs * (1 if _is_table(rows) else len(rows[0])) < WORTH_NUMBA:
            return own, f"{IN_PYTHON}: {reason}" + ("; too few pairs to repay numba" if vectors else "")
        from kernelreg.evaluation.pair_loop import through_numba

        try:
            return through_numba(
                function, own, rows
            ), f"compiled with numba, {CHECKED}. It has no formula: {reason}"
        except Untraceable as second:
            return own, f"{IN_PYTHON}: {reason}; {second}"


@dataclass(frozen=True)
class _Part:
    position: int

    def __call__(self, rows: Prepared) -> Prepared:
        return rows.parts[self.position]
