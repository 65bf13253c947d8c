"""Shrinking a fault to the fewest samples and the roundest numbers that still show it."""

from dataclasses import replace

from kernelreg.data.samples import count
from kernelreg.validation import conduct, spectrum
from kernelreg.validation.checks import PLAIN, examine
from kernelreg.validation.fault import Fault
from kernelreg.validation.probes.space import Probe
from kernelreg.validation.report import SPECTRAL, Verdict
from kernelreg.validation.trial import Trial

SHRINKABLE = (*SPECTRAL, Verdict.ASYMMETRIC, Verdict.NON_FINITE, Verdict.RAISES, Verdict.FEATURE_MAP_MISMATCH)
# What the search for rounder numbers may cost: candidates, and kernel values.
MOST_TRIES, MOST_EVALUATIONS = 200, 30_000


def shrink(trial: Trial, fault: Fault) -> Fault:
    least = min(PLAIN, fault.size / 4)
    fault = _fewest(fault, least)
    if trial.space and fault.verdict in SHRINKABLE:
        last_try, last_evaluation = trial.probes + MOST_TRIES, trial.evaluations + MOST_EVALUATIONS
        candidates = trial.space.simpler(fault.samples)
        while trial.probes < last_try and trial.evaluations < last_evaluation:
            if (X := next(candidates, None)) is None:
                break
            again = examine(trial, Probe(X))
            if again and again.verdict == fault.verdict and again.size >= least and _alike(again, fault):
                detail = again.detail if again.gram is None else fault.detail
                fault = _fewest(replace(again, detail=detail), least)
                candidates = trial.space.simpler(fault.samples)
    return _confirmed(trial, fault)


def _alike(one: Fault, other: Fault) -> bool:
    """One that raised must still raise, and one that gave values must still give them."""
    return (one.gram is None) == (other.gram is None)


def _fewest(fault: Fault, least: float) -> Fault:
    if fault.verdict not in SPECTRAL:
        return fault
    assert fault.gram is not None
    return fault.on(spectrum.fewest_rows(fault.gram, fault.verdict == Verdict.NOT_PSD, least, fault.slack))


def _confirmed(trial: Trial, fault: Fault) -> Fault:
    """Where the kernel has a scalar form of its own, that must show the fault too."""
    if fault.verdict not in (*SPECTRAL, Verdict.ASYMMETRIC) or count(fault.samples) > 128:
        return fault
    try:
        other = conduct.disagreement(trial, fault.samples, trial.gram(fault.samples), every_pair=True)
    except Exception as error:
        other = conduct.raised(fault.samples, error)
    return replace(other, rows=fault.rows[other.rows]) if other else fault
