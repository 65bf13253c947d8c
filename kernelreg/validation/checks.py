"""All checks on one probe, in the order in which one fault can mimic another."""

from collections.abc import Collection

import numpy as np

from kernelreg.data.samples import Array, Samples, count
from kernelreg.validation import conduct, spectrum
from kernelreg.validation.fault import Fault, found, worst
from kernelreg.validation.maps import exact_mismatch
from kernelreg.validation.probes.space import Probe
from kernelreg.validation.report import Verdict
from kernelreg.validation.trial import LARGE, Trial, if_finite

# Larger synthetic probes only serve to find negative eigenvalues.
SMALL = 15
# Enough to map every letter of an alphabet, or the whole sample of the data.
MOST_MAPPED = 64
# Values beyond this are about to overflow, in the kernel or in the checks.
HUGE = 1e150
# A fault of this size shows in three digits. A witness may weaken to it, or to a quarter of what it was.
PLAIN = 1e-3


def examine(trial: Trial, probe: Probe, known: Collection[Verdict] = ()) -> Fault | None:
    """The gravest fault on a probe, but for the milder ones that are `known` already."""
    X = probe.samples
    trial.probes += 1
    trial.signals.clear()
    # A formula shows what a function would raise, so at other scales it can stand in for the function.
    by_formula = trial.formula is not None and (probe.extreme or not probe.careful)
    if by_formula or (trial.space and count(X) > SMALL and not trial.kernel.vectorised and not probe.careful):
        K = if_finite(trial.by_formula if by_formula else trial.half_gram, X)
        if K is not None and np.abs(K).max() > HUGE:
            return None
        slack, zero_sum = 0 if K is None else trial.slack(X, K, 0), Verdict.CONDITIONALLY_PSD in known
        if K is not None and np.abs(K - K.T).max() <= slack and spectrum.is_semidefinite(K, slack, zero_sum):
            return _map_fault(trial, X, K, known) if probe.careful or not probe.extreme else None
        if by_formula and count(X) > LARGE and (K is None or np.abs(K - K.T).max() <= slack):
            return None if K is None else _shown_by_few(trial, probe, K, known)
    if probe.careful and (fault := conduct.wrong_type(trial, X, [(0, 0), (0, count(X) - 1)])):
        return fault
    used = conduct.copied(X) if probe.careful else X
    try:
        K = trial.gram(used)
        if probe.careful and (fault := conduct.alteration(X, used)):
            return fault
        fault = _value_fault(trial, probe, K, known)
        if fault or (probe.careful and np.abs(K).max() < HUGE):
            fault = conduct.nondeterminism(trial, X, K) or _form_fault(trial, X, K) or fault
    except Exception as error:
        if isinstance(error, OverflowError) and trial.space:
            return None
        # Far out, a divisor may underflow to zero, and a recursion may run too deep.
        out_of_range = probe.extreme and isinstance(error, ArithmeticError | RecursionError)
        return None if out_of_range else conduct.failure(trial, X, error)
    return None if fault and probe.extreme and _nearly_overflows(trial, X) else fault


def _shown_by_few(trial: Trial, probe: Probe, K: Array, known: Collection[Verdict]) -> Fault | None:
    """The formula's matrix picks the rows, and the function itself must show the fault on them."""
    if not (fault := _negative_part(trial, probe.samples, K, known)):
        return None
    rows = spectrum.fewest_rows(K, fault.verdict == Verdict.NOT_PSD, min(PLAIN, fault.size / 4), fault.slack)
    few = Probe(probe.samples[rows], extreme=probe.extreme)
    own = if_finite(trial.gram, few.samples)
    fault = None if own is None else _value_fault(trial, few, own, known)
    return None if fault and probe.extreme and _nearly_overflows(trial, few.samples) else fault


def _form_fault(trial: Trial, X: Samples, K: Array) -> Fault | None:
    return conduct.disagreement(trial, X, K) if np.isfinite(K).all() else None


def _value_fault(trial: Trial, probe: Probe, K: Array, known: Collection[Verdict]) -> Fault | None:
    X, top = probe.samples, np.abs(K).max()
    if trial.space and ("overflow" in trial.signals or HUGE < top < np.inf):
        return None
    if not np.isfinite(top):
        if probe.extreme and _may_be_out_of_range(trial, K):
            return None
        bad = ~np.isfinite(K)
        pair = worst(np.diag(bad.diagonal()) if bad.diagonal().any() else bad)
        detail = "overflow" if "overflow" in trial.signals else ""
        return conduct.wrong_type(trial, X, [pair]) or found(Verdict.NON_FINITE, X, K, detail=detail).on(pair)
    skew = np.abs(K - K.T)
    if (gap := skew.max()) > trial.slack(X, K, gap):
        return found(Verdict.ASYMMETRIC, X, K, K.T, size=gap / top).on(worst(skew))
    return _negative_part(trial, X, K, known) or _map_fault(trial, X, K, known)


def _may_be_out_of_range(trial: Trial, K: Array) -> bool:
    """Python's floats and compiled code overflow without a signal."""
    if "underflow" in trial.signals or (np.isinf(K).any() and "divide by zero" not in trial.signals):
        return True
    return trial.kernel.vectorised and not trial.signals


def _nearly_overflows(trial: Trial, X: Samples) -> bool:
    """Just short of overflow, one term of a formula may overflow in silence and leave finite nonsense."""
    if not (trial.space and trial.space.scalable) or (larger := trial.nudged(X, 3.0)) is None:
        return False
    trial.signals.clear()
    try:
        trial.gram(trial.kernel.domain.check(larger))
    except Exception as error:
        return isinstance(error, OverflowError)
    return "overflow" in trial.signals


def _negative_part(trial: Trial, X: Samples, K: Array, known: Collection[Verdict]) -> Fault | None:
    S = K / 2 + K.T / 2
    conditional = Verdict.CONDITIONALLY_PSD in known
    if spectrum.is_semidefinite(S, trial.slack(X, K, 0), zero_sum=conditional):
        return None
    for verdict in [Verdict.NOT_PSD] + ([Verdict.CONDITIONALLY_PSD] if not conditional else []):
        zero_sum = verdict == Verdict.NOT_PSD
        excess = spectrum.lowest(S, zero_sum)[0]
        if excess > (slack := trial.slack(X, K, excess)):
            return found(verdict, X, S, size=float(spectrum.depth(S, zero_sum)), slack=slack)
    return None


def _map_fault(trial: Trial, X: Samples, K: Array, known: Collection[Verdict]) -> Fault | None:
    kernel = trial.kernel
    if not kernel.has_features or kernel.approximate_map or Verdict.FEATURE_MAP_MISMATCH in known:
        return None
    n = SMALL if trial.space and trial.space.scalable else MOST_MAPPED
    fault = exact_mismatch(trial, X[:n], K[:n, :n])
    return None if trial.space and "overflow" in trial.signals else fault
