"""Reports in words: what is wrong, the samples that show it, and what to do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelreg.data.domains import RowNumbers, Series, Undeclared
from kernelreg.data.samples import Array, count, each
from kernelreg.kernels.embedding import Embedding
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.literals import literal
from kernelreg.kernels.profile import is_plain_profile
from kernelreg.registry import is_named
from kernelreg.validation import spectrum
from kernelreg.validation.fault import Fault, gaps, worst
from kernelreg.validation.probes.boxes import Box
from kernelreg.validation.report import SPECTRAL, Report, Verdict, listed, listed_rows, plain, sample_name

# What is wrong, and what to do about it.
WORDS = {
    Verdict.NONDETERMINISTIC: (
        "is not deterministic",
        "Draw any random numbers once, outside the kernel, and keep no state between calls.",
    ),
    Verdict.RAISES: (
        "raises an error",
        "Handle such samples, or declare a domain or dim that leaves them out.",
    ),
    Verdict.WRONG_TYPE: ("does not return real numbers", "Return one real number for each pair of samples."),
    Verdict.ALTERS_ARGUMENTS: ("alters its arguments", "Work on copies: x = x - y, not x -= y."),
    Verdict.NON_FINITE: ("is not finite", "Handle this case, or declare a domain that leaves it out."),
    Verdict.BATCH_DEPENDENT: (
        "depends on the rest of the batch",
        "Compute each value from its two samples alone. What is learnt from data belongs in fit.",
    ),
    Verdict.BLOCK_MISMATCH: ("has two forms that disagree", "Make both compute one formula."),
    Verdict.ASYMMETRIC: ("is not symmetric", "Make it symmetric, for instance as (k(x, y) + k(y, x)) / 2."),
    Verdict.NOT_PSD: ("is not positive semi-definite", "To train on the nearest valid kernel, use clip({})."),
    Verdict.CONDITIONALLY_PSD: (
        "is not positive semi-definite, though it seems conditionally so",
        "Use centered({}): it is valid then, and classifiers and regressors reach the same solution.",
    ),
    Verdict.FEATURE_MAP_MISMATCH: (
        "does not agree with its feature map",
        "Correct the map, or leave it out.",
    ),
}
NEAREST_MATRIX = 'To train on the nearest valid matrix, use kernel="clip(precomputed)".'
# A larger grid stays a recipe, which makes each point when it is asked for.
LISTED_POINTS = 5000
# The largest matrix and the longest sample that a message shows.
MOST_ROWS, LONGEST_SAMPLE = 4, 70


def refusal(
    kernel: Kernel, fault: Fault, rows: Array | None, probes: int, evaluations: int, may_centre: bool
) -> Report:
    """`rows` are the witness's row numbers, if it comes from the data."""
    lines = [f"{kernel!r} {WORDS[fault.verdict][0]}."]
    if isinstance(fault.samples, Box):
        witness: Sequence[Any] = list(fault.samples) if fault.samples.size <= LISTED_POINTS else fault.samples
        lines.append(fault.detail)
    else:
        witness = list(each(fault.samples))
        samples = listed(list(map(_sample, witness))) if rows is None else listed_rows(rows.tolist())
        lines.append(f"On {samples} {_evidence(fault)}")
    if fault.verdict == Verdict.FEATURE_MAP_MISMATCH and fault.detail and fault.gram is not None:
        lines.append(fault.detail)
    message = "\n  ".join([*lines, _advice(kernel, fault, may_centre)])
    numbers = None if rows is None else rows.tolist()
    return Report(repr(kernel), fault.verdict, message, witness, numbers, probes, evaluations)


def approval(
    kernel: Kernel, probes: int, evaluations: int, map_checked: bool, proof: str | None, tested_rows: int
) -> Report:
    tried = [f"{probes:,} probe{'s' * (probes != 1)} ({evaluations:,} kernel values)"] if probes else []
    tried += [f"the whole Gram matrix of {tested_rows:,} rows"] if tested_rows else []
    if proof:
        lines = [f"{kernel!r} is proved valid.", *proof.splitlines()]
        lines += [f"Its code shows no fault in {' or in '.join(tried)}."] if tried else []
    else:
        lines = [f"{kernel!r} passed: no violation in {' or in '.join(tried)}. It is tested, not proved."]
    if kernel.has_features and probes and not map_checked:
        lines.append("Its feature map is too long to build here, and was not checked.")
    counts = probes, evaluations, map_checked
    return Report(
        repr(kernel), Verdict.VALID, "\n  ".join(lines), None, None, *counts, (), proof, tested_rows
    )


def _evidence(fault: Fault) -> str:
    K, other = fault.gram, fault.other
    if fault.verdict == Verdict.ALTERS_ARGUMENTS:
        return "it leaves the samples changed."
    if K is None:
        subject = "the map" if fault.verdict == Verdict.FEATURE_MAP_MISMATCH else "it"
        return f"{subject} fails. {fault.detail}"
    if fault.verdict in SPECTRAL:
        eigenvalue = f"eigenvalue {np.linalg.eigvalsh(K)[0]:.2g}"
        if count(K) > MOST_ROWS:
            return f"its Gram matrix has {eigenvalue}, with entries up to {np.abs(K).max():.3g}."
        digits = _digits(float(spectrum.depth(K, zero_sum=False)))
        matrix = ", ".join("[" + ", ".join(f"{value + 0:.{digits}g}" for value in row) + "]" for row in K)
        return f"its Gram matrix is [{matrix}], with {eigenvalue}."
    i, j = worst(~np.isfinite(K) if other is None else gaps(K, other))
    x, y = sample_name(i), sample_name(j)
    if other is None:
        return f"it {'overflows:' if fault.detail else 'gives'} k({x}, {y}) = {K[i, j]}."
    digits = _digits(abs(K[i, j] - other[i, j]) / max(abs(K[i, j]), abs(other[i, j])))
    contradiction = {
        Verdict.NONDETERMINISTIC: "a second call gives",
        Verdict.BATCH_DEPENDENT: "with fewer samples in the batch it gives",
        Verdict.BLOCK_MISMATCH: f"that is by its block form, and its {fault.detail} gives",
        Verdict.ASYMMETRIC: f"k({y}, {x}) =",
        Verdict.FEATURE_MAP_MISMATCH: f"φ({x})·φ({y}) =",
    }[fault.verdict]
    return f"it gives k({x}, {y}) = {K[i, j]:.{digits}g}, but {contradiction} {other[i, j]:.{digits}g}."


def _digits(relative_size: float) -> int:
    """Enough to see a difference of this size."""
    return int(np.clip(2 - np.floor(np.log10(relative_size)), 3, 17)) if 0 < relative_size < 0.01 else 3


def _as_typed(kernel: Kernel) -> str:
    """How the user can name this kernel inside a repair."""
    if all(map(is_named, kernel.leaves)) and not any(
        name.rpartition(".")[0].endswith("param") for name in kernel.arrays
    ):
        return repr(kernel)
    plain = not kernel.parts and not kernel.given and kernel.name.isidentifier() and kernel.name != "custom"
    return kernel.name if plain else "k"


def _advice(kernel: Kernel, fault: Fault, may_centre: bool) -> str:
    verdict, domain = fault.verdict, kernel.domain
    spectral = verdict in SPECTRAL
    fails = verdict in (Verdict.RAISES, Verdict.WRONG_TYPE)
    if verdict == Verdict.NON_FINITE and fault.detail:
        return "Scale the data, or choose parameters that keep the kernel within the range of floats."
    if isinstance(domain, RowNumbers):
        repairable = spectral or verdict == Verdict.ASYMMETRIC
        return "Check how the matrix was made." + (f" {NEAREST_MATRIX}" if repairable else "")
    if verdict == Verdict.NONDETERMINISTIC and isinstance(domain, Undeclared):
        return f"If its values are measured, compute their matrix once. {NEAREST_MATRIX}"
    if isinstance(domain, Undeclared) and fails:
        return (
            "A bare callable f(X, Y) must give a matrix for any two sets of rows. "
            "Wrap a function of two samples in kernelreg.kernel(f)."
        )
    typed = _as_typed(kernel) if spectral else ""
    advice = WORDS[Verdict.NOT_PSD if spectral and not may_centre else verdict][1].format(typed)
    advice += " Here k is this kernel." if typed == "k" else ""
    if fails and is_plain_profile(kernel) and not isinstance(kernel, Embedding):
        advice += " A profile takes and gives an array: use np.exp, not math.exp, and np.where, not `if`."
    if spectral and isinstance(domain, Series):
        advice += " For time warping, global_alignment is a valid kernel."
    return advice


def _sample(x: object) -> str:
    value = plain(x)
    if isinstance(value, list):
        brackets = "{}" if isinstance(x, set | frozenset) else "[]"
        text = ", ".join(map(literal, value[:LONGEST_SAMPLE])).join(brackets)
    else:
        text = repr(x) if isinstance(value, str) else repr(value)
    return text if len(text) <= LONGEST_SAMPLE else text[:LONGEST_SAMPLE] + "…"
