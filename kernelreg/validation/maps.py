"""Checks that a feature map gives the kernel."""

import numpy as np

from kernelreg.data.samples import Array, Samples, dense
from kernelreg.validation.fault import Fault, found, gaps, worst
from kernelreg.validation.report import Verdict
from kernelreg.validation.trial import SINGLE, Trial, if_finite, is_single

# The chance that one test refuses a sound random map, by Student's t.
FALSE_ALARM = 1e-6
# An approximate map may be off on average by this share of the kernel's size, however long it is.
ALLOWED_BIAS = 0.03
PAIRS = 128


def exact_mismatch(trial: Trial, X: Samples, K: Array) -> Fault | None:
    try:
        if (mapped := trial.mapped(X)) is None:
            return None
        if mapped.shape != K.shape:
            raise ValueError(f"the map must give one row for each of {len(K)} samples")
    except Exception as error:
        fault = _raised(X, error)
        alone = (i for i in range(len(K)) if if_finite(trial.mapped, X[i : i + 1]) is None)
        return next((fault.on([i]) for i in alone), fault)
    trial.map_checked = True
    gap = gaps(K, mapped)
    slack = trial.slack(X, K, gap.max())
    # The map may round more coarsely than the kernel. What differs from call to call is not rounding.
    if slack < gap.max() < np.inf and np.all(mapped == trial.mapped(X)):
        single = SINGLE * np.abs(K).max() * is_single(dense(trial.features(X)))
        slack = max(single, trial.slack(X, K, gap.max(), trial.mapped))
    if gap.max() <= slack:
        return None
    size = min(1.0, gap.max() / (np.abs(K).max() + 1e-300))
    detail = _simple_cause(K, mapped, gap.max())
    # Of the pairs that show it well, the first is the plainest.
    pair = worst(gap >= max(gap.max() / 10, min(2 * slack, gap.max())))
    return found(Verdict.FEATURE_MAP_MISMATCH, X, K, mapped, detail=detail, size=size).on(pair)


def _simple_cause(K: Array, mapped: Array, gap: float) -> str:
    if not np.isfinite(gap) or len(np.unique(K)) < 3:
        return ""
    offset = float(np.mean(K - mapped))
    factor = float(np.vdot(K, mapped) / (np.vdot(mapped, mapped) + 1e-300))
    if factor > 0 and np.abs(K - factor * mapped).max() < gap / 1000:
        return f"A constant factor of {factor:.9g} explains the gap: multiply the map by {factor**0.5:.9g}."
    if np.abs(K - offset - mapped).max() < gap / 1000:
        cure = (
            f"add a constant feature of {offset**0.5:.6g}"
            if offset > 0
            else "the map has a constant too many"
        )
        return f"A constant offset of {offset:.6g} explains the gap: {cure}."
    return ""


def approximate_mismatch(trial: Trial) -> Fault | None:
    """A t-test of the map's mean error, over the pairs whose kernel values are mid-range.

    Each feature is one draw. Averaging over pairs removes most of a draw's noise but none of a bias.
    """
    from scipy.special import stdtrit

    assert trial.space
    X = trial.space.pairs(PAIRS)
    try:
        if (features := trial.features(X)) is None:
            return None
        rows, features = trial.kernel.prepare(X), dense(features)
        firsts = np.arange(0, len(features) - 1, 2)
        values = np.array([trial.block(rows[i : i + 1], rows[i + 1 : i + 2])[0, 0] for i in firsts])
        size = trial.kernel.diagonal(rows).mean()
    except Exception as error:
        return _raised(X, error)
    if not len(values) or not size > 0:
        return None
    trial.map_checked = True
    middling = np.abs(values / size - 0.5) < 0.25
    if middling.mean() > 0.2:
        firsts, values = firsts[middling], values[middling]
    terms = features[firsts] * features[firsts + 1]
    draws = terms.shape[1] * terms.mean(axis=0)
    # Features often come in twos, a cosine and a sine, so only half of them count as independent.
    independent = max(2, len(draws) // 2)
    allowed = stdtrit(independent - 1, 1 - FALSE_ALARM / 2) * draws.std() / independent**0.5
    bias = draws.mean() - values.mean()
    if abs(bias) <= allowed + ALLOWED_BIAS * size:
        return None
    detail = (
        f"Over {len(values)} pairs the map is off by {bias:.3g} on average. Chance explains at most "
        f"{allowed:.2g}, at a false-alarm rate of {FALSE_ALARM:g}."
    )
    at = firsts[np.abs(terms.sum(axis=1) - values).argmax()]
    pair = X[at : at + 2]
    return found(Verdict.FEATURE_MAP_MISMATCH, pair, trial.gram(pair), trial.mapped(pair), detail=detail)


def _raised(X: Samples, error: Exception) -> Fault:
    return found(Verdict.FEATURE_MAP_MISMATCH, X, detail=f"It raised {type(error).__name__}: {error}")
