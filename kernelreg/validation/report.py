"""What the validator found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from typing import Any

import numpy as np

from kernelreg.errors import InvalidKernelError


class Verdict(StrEnum):
    VALID = "valid"
    NONDETERMINISTIC = "nondeterministic"
    RAISES = "raises"
    WRONG_TYPE = "wrong_type"
    ALTERS_ARGUMENTS = "alters_arguments"
    NON_FINITE = "non_finite"
    BATCH_DEPENDENT = "batch_dependent"
    BLOCK_MISMATCH = "block_mismatch"
    ASYMMETRIC = "asymmetric"
    NOT_PSD = "not_psd"
    CONDITIONALLY_PSD = "conditionally_psd"
    FEATURE_MAP_MISMATCH = "feature_map_mismatch"
    UNCHECKED = "unchecked"  # from `validate --all`, for what could not be loaded or tried

    __repr__ = str.__repr__


MOST_SAMPLES = 8
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# The verdicts that rest on a negative eigenvalue.
SPECTRAL = (Verdict.NOT_PSD, Verdict.CONDITIONALLY_PSD)


@dataclass(frozen=True, eq=False)
class Report:
    """The verdict on one kernel. `str(report)` explains it.

    `witness` holds the samples that show a fault, as arguments of the kernel, and `rows` their row numbers
    when they come from the data. `failing_parameters` lists other settings that were tried and refused.
    """

    kernel: str
    verdict: Verdict
    message: str
    witness: Sequence[Any] | None = None
    rows: list[int] | None = None
    probes: int = 0
    evaluations: int = 0
    map_checked: bool = False
    failing_parameters: tuple[tuple[str, Any, Verdict], ...] = ()
    proof: str | None = None  # its steps, a line each
    tested_rows: int = 0  # of the data, whose whole Gram matrix was tested

    @property
    def proved(self) -> bool:
        return self.proof is not None

    @property
    def ok(self) -> bool:
        return self.verdict == Verdict.VALID

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        failing: dict[tuple[str, Verdict], list[str]] = {}
        for name, value, verdict in self.failing_parameters:
            failing.setdefault((name, verdict), []).append(repr(value).removesuffix(".0"))
        lines = [f"  With {name} = {', '.join(v)} it is {verdict}." for (name, verdict), v in failing.items()]
        return "\n".join([self.message, *lines])

    __repr__ = __str__

    def renumbered(self, rows: Sequence[int]) -> "Report":
        """The same report, on samples that were these rows of some larger data."""
        old = self.rows or []
        new = [int(rows[row]) for row in old]
        message = self.message.replace(listed_rows(old), listed_rows(new), 1)
        return replace(self, rows=new, message=message) if old else self

    def require(self) -> None:
        """Raise InvalidKernelError unless the kernel passed."""
        if not self.ok:
            raise InvalidKernelError(self)

    def to_dict(self) -> dict[str, Any]:
        """The report in JSON's types, always with the same keys."""
        return {
            "kernel": self.kernel,
            "ok": self.ok,
            "verdict": str(self.verdict),
            "message": str(self),
            "proved": self.proved,
            "proof": self.proof,
            "tested_rows": self.tested_rows,
            "witness": plain(self.witness) if isinstance(self.witness, list) else None,
            "rows": self.rows,
            "probes": self.probes,
            "evaluations": self.evaluations,
            "failing_parameters": [
                {"name": name, "value": plain(value), "verdict": str(verdict)}
                for name, value, verdict in self.failing_parameters
            ],
        }


def sample_name(position: int) -> str:
    return f"x{position + 1}".translate(SUBSCRIPTS)


def listed(samples: Sequence[str]) -> str:
    """A witness in words. A long one is in the report, but not in its text."""
    named = [f"{sample_name(at)} = {sample}" for at, sample in enumerate(samples[:MOST_SAMPLES])]
    if len(samples) > MOST_SAMPLES:
        named[3:] = [f"and the {len(samples) - 3} other samples in report.witness"]
    return ", ".join(named)


def listed_rows(rows: Sequence[int]) -> str:
    return listed([f"row {row}" for row in rows])


def plain(value: Any, describe: Callable[[Any], Any] = repr) -> Any:
    """A sample or a parameter value in JSON's types. Any other object is left to `describe`."""
    inner = partial(plain, describe=describe)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=lambda item: (len(repr(item)), repr(item)))
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, dict):
        return {str(key): inner(item) for key, item in value.items()}
    if hasattr(value, "nodes") and hasattr(value, "edges"):
        return {"nodes": inner(dict(value.nodes(data=True))), "edges": inner(list(value.edges()))}
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    return value if isinstance(value, str | int | float | None) else describe(value)
