"""The search for a fault: over a domain's probes, and over the user's data."""

from dataclasses import dataclass, replace
from math import inf

from kernelreg.data.samples import Array, Samples, count
from kernelreg.kernels.embedding import Embedding
from kernelreg.validation import messages
from kernelreg.validation.checks import examine
from kernelreg.validation.fault import Fault
from kernelreg.validation.maps import approximate_mismatch
from kernelreg.validation.probes.space import Probe
from kernelreg.validation.report import Report, Verdict
from kernelreg.validation.trial import Trial
from kernelreg.validation.witness import shrink

# A graver fault may hide behind these, so the search goes on.
MILD = (Verdict.CONDITIONALLY_PSD, Verdict.FEATURE_MAP_MISMATCH)
# After a fault weaker than this, so many more probes are tried for a clearer witness.
CLEAR, PATIENCE = 1e-5, 30
# Larger probes are not doubled in the search for a fault on vectors that sum to zero.
MOST_COPIED = 128


@dataclass(frozen=True)
class Budget:
    """Kernel values that a search may ask for, by Python calls and in blocks. It never reads the clock."""

    scalar: float = inf
    block: float = inf
    embedding: float = inf  # φ(x)·φ(y) has no negative eigenvalue to search for

    def spent(self, trial: Trial) -> bool:
        assert trial.space
        if trial.kernel.vectorised:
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

    def over_domain(self, trial: Trial, budget: Budget) -> None:
        assert trial.space
        self.trials.append(trial)
        with trial.watching():
            for probe in trial.space.probes(trial.peek):
                if self.settled or budget.spent(trial):
                    break
                if trial.kernel.vectorised or count(probe.samples) ** 2 / 2 < budget.scalar:
                    self._examine(trial, probe)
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

    def report(self, *earlier: Report) -> Report:
        work: list[Trial | Report] = [*self.trials, *earlier]
        cost = sum(part.probes for part in work), sum(part.evaluations for part in work)
        if not self.gravest:
            map_checked = any(part.map_checked for part in work)
            return messages.approval(self.trials[-1].kernel, *cost, map_checked)
        trial, fault = self.gravest
        with trial.watching():
            fault = shrink(trial, fault)
            return messages.refusal(trial.kernel, fault, None if trial.space else fault.rows, *cost)
