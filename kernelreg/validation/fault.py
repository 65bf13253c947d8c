"""The evidence against a kernel."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kernelreg.data.samples import Array, Samples
from kernelreg.validation.report import Verdict


@dataclass(frozen=True)
class Fault:
    """`gram` holds the kernel's values on `samples`, and `other` any values that contradict them."""

    verdict: Verdict
    samples: Samples
    rows: Array  # where the samples stood in the probe
    gram: Array | None = None
    other: Array | None = None
    detail: str = ""
    size: float = 1.0  # relative to the kernel's values
    slack: float = 0.0  # the rounding error that was allowed for

    def on(self, positions: Any) -> Self:
        """The same fault on some of its samples."""
        keep = np.array(list(dict.fromkeys(map(int, positions))))
        gram, other = (None if K is None else K[np.ix_(keep, keep)] for K in (self.gram, self.other))
        return replace(self, samples=self.samples[keep], rows=self.rows[keep], gram=gram, other=other)

    @property
    def gravity(self) -> tuple[int, float]:
        """Orders faults: a verdict listed earlier can mimic the later ones, and so outranks them."""
        return -list(Verdict).index(self.verdict), self.size


def found(
    verdict: Verdict, X: Samples, gram: Array | None = None, other: Array | None = None, **fields: Any
) -> Fault:
    return Fault(verdict, X, np.arange(X.shape[0]), gram, other, **fields)


def gaps(K: Array, other: Array) -> Array:
    """|K − other|, infinite where only one of them is finite."""
    same = (other == K) | (np.isnan(K) & np.isnan(other))
    return np.where(same, 0.0, np.nan_to_num(np.abs(K - other), nan=np.inf, posinf=np.inf))


def worst(values: Array) -> tuple[int, int]:
    return divmod(int(values.argmax()), int(values.shape[1]))
