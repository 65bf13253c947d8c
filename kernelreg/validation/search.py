"""The search for a fault: over a domain's probes, and over the user's data."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from kernelreg.data.samples import Array, Samples, count
from kernelreg.evaluation.surroundings import numbers_in
from kernelreg.kernels.embedding import Embedding
from kernelreg.kernels.kernel import Kernel
from kernelreg.validation import messages
from kernelreg.validation.checks import examine
from kernelreg.validation.fault import Fault
from kernelreg.validation.maps import approximate_mismatch
from kernelreg.validation.probes.boxes import Box
from kernelreg.validation.probes.space import Probe
from kernelreg.validation.proofs.kernels import is_built_in
from kernelreg.validation.report import SPECTRAL, Report, Verdict
from kernelreg.validation.trial import DOUBLE, Trial
from kernelreg.validation.witness import shrink

# A graver fault may hide behind these, so the search goes on.
MILD = (Verdict.CONDITIONALLY_PSD, Verdict.FEATURE_MAP_MISMATCH)
# After a fault weaker than this, so many more probes are tried for a clearer witness.
CLEAR, PATIENCE = 1e-5, 30
MOST_CONSTANTS = 10
# Larger probes are not doubled in the search for a fault on vectors that sum to zero.
MOST_COPIED = 128


@dataclass(frozen=True)
class Budget:
    """Kernel values that a search may ask for, by Python calls and in blocks. It never reads the clock."""

    scalar: float = inf
    block: float = inf
    embedding: float = inf  # φ(x)·φ(y) has no negative eigenvalue to search for
    probes: float = inf

    def spent(self, trial: Trial) -> bool:
        assert trial.space
        if trial.probes >= self.probes:
            return True
        if trial.is_quick:
            # The checks around one block cost as much as about 1,000 values in it.
            cost = trial.evaluations * trial.space.weight + 1000 * trial.probes
            return cost >= (self.embedding if isinstance(trial.kernel, Embedding) else self.block)
        return trial.evaluations >= self.scalar


class Search:
    """Keeps the gravest fault of any number of trials of one kernel."""

    def __init__(self) -> None:
        self.trials: list[Trial] = []
        self.gravest: tuple[Trial, Fault] | None = None
        self.known: set[Verdict] = set()
        self.patience: float = inf

    @property
    def settled(self) -> bool:
        return self.patience <= 0

    @property
    def is_spectral(self) -> bool:
        return self.gravest is not None and self.gravest[1].verdict in SPECTRAL

    def absorb(self, other: "Search") -> None:
        self.trials += other.trials
        if other.gravest:
            self._note(*other.gravest)
            self.patience = self.patience if other.gravest[1].verdict in MILD else 0

    def over_domain(self, trial: Trial, budget: Budget) -> None:
        assert trial.space
        self.trials.append(trial)
        trial.space.constants = telling_constants(trial.kernel)
        with trial.watching():
            for probe in trial.space.probes(trial.peek):
                if self.settled or budget.spent(trial):
                    break
                if trial.is_quick or count(probe.samples) ** 2 / 2 < budget.scalar:
                    self._examine(trial, probe)
            if budget.block == inf and not self.settled and not budget.spent(trial):
                self._note(trial, _box_fault(trial))
            if not self.gravest and all(
                trial.peek(trial.space.cloud(1, scale)) is None for scale in (1, 1e-7)
            ):
                # Overflow was excused on every probe, but this kernel has no range in which it works.
                self._note(trial, examine(Trial(trial.kernel, None, 0), Probe(trial.space.cloud(1))))
            if trial.kernel.has_features and trial.kernel.approximate_map and not self.gravest:
                self._note(trial, approximate_mismatch(trial))

    def _examine(self, trial: Trial, probe: Probe) -> None:
        assert trial.space
        fault = examine(trial, probe, self.known)
        self._note(trial, fault)
        if fault and fault.verdict == Verdict.CONDITIONALLY_PSD and count(fault.samples) <= MOST_COPIED:
            doubled = trial.space.far_copy(fault.samples)
            if doubled is not None:
                self._note(trial, examine(trial, Probe(doubled, extreme=True), {*self.known, fault.verdict}))

    def over_data(self, trial: Trial, X: Samples, rows: Array, careful: bool = False) -> None:
        if trial not in self.trials:
            self.trials.append(trial)
        if not self.settled:
            with trial.watching():
                fault = examine(trial, Probe(X[rows], careful), self.known)
            self._note(trial, fault and replace(fault, rows=rows[fault.rows]))

    def _note(self, trial: Trial, fault: Fault | None) -> None:
        self.patience -= 1
        if not fault:
            return
        if not self.gravest or fault.gravity > self.gravest[1].gravity:
            self.gravest = trial, fault
        if fault.verdict not in MILD:
            self.patience = 0 if fault.size >= CLEAR or not trial.space else min(self.patience, PATIENCE)
        elif fault.size >= CLEAR / 100:
            self.known.add(fault.verdict)

    def report(
        self,
        kernel: Kernel,
        *earlier: Report,
        proof: str | None = None,
        tested_rows: int = 0,
        may_centre: bool = True,
    ) -> Report:
        work: list[Trial | Report] = [*self.trials, *earlier]
        cost = sum(part.probes for part in work), sum(part.evaluations for part in work)
        if not self.gravest:
            return messages.approval(
                kernel, *cost, any(part.map_checked for part in work), proof, tested_rows
            )
        trial, fault = self.gravest
        with trial.watching():
            fault = fault if isinstance(fault.samples, Box) else shrink(trial, fault)
            return messages.refusal(
                trial.kernel, fault, None if trial.space else fault.rows, *cost, may_centre
            )


def _box_fault(trial: Trial) -> Fault | None:
    assert trial.space
    dip = trial.space.dip(trial.peek)
    if dip is None or dip.depth < DOUBLE or dip.depth < trial.least_share:
        return None
    return Fault(
        Verdict.NOT_PSD, dip.box, np.empty(0), detail=dip.box.recipe(dip.quotient), size=min(dip.depth, CLEAR)
    )


def telling_constants(kernel: Kernel) -> list[float]:
    """Those that the kernel's own code might compare a value with. Small whole numbers are in every probe."""
    numbers = [] if is_built_in(kernel) else numbers_in(kernel)
    return [number for number in numbers if number not in (0, 1, 2, 3, -1, -2, 0.5)][:MOST_CONSTANTS]
