"""What the probes of all domains have in common."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from kernelreg.data.samples import Array, Samples
from kernelreg.parallel.forking import cached_property
from kernelreg.validation.probes.boxes import Dip


class Peek(Protocol):
    def __call__(self, X: Samples, Y: Samples | None = None) -> Array | None:
        """The kernel's values between X and Y (by default, X), or None where it fails."""


class Probe(NamedTuple):
    """`careful` asks for the checks of conduct too. On `extreme` samples, overflow is no fault."""

    samples: Samples
    careful: bool = False
    extreme: bool = False


class Space:
    """A seeded source of probes."""

    # Whether samples can be multiplied by a number. Only then does `scale` mean anything.
    scalable = False
    # Whether any multiple of a sample is in the domain too.
    unbounded = False
    # The distance over which the kernel changes, once `probes` has looked for it.
    length = 1.0
    # The size of a sample, as a multiple of an ordinary one.
    weight = 1.0
    # Numbers that the kernel's code holds.
    constants: Sequence[float] = ()

    def __init__(self, domain: Any, like: Samples | None, seed: int) -> None:
        self.domain, self.like, self.seed = domain, like, seed

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @property
    def key(self) -> Hashable:
        """What the probes took from the data."""
        return None

    def fixed(self) -> Samples:
        """A few samples that involve no random numbers, and so never change."""
        raise NotImplementedError

    def cloud(self, n: int, scale: float = 1.0) -> Samples:
        """Ordinary random samples."""
        raise NotImplementedError

    def pairs(self, n: int) -> Samples:
        """Samples to be taken two by two, each about `length` from its partner."""
        return self.cloud(2 * n, self.length)

    def probes(self, peek: Peek) -> Iterator[Probe]:
        """Those that find most for their cost come first, so that any budget is well spent."""
        raise NotImplementedError

    def dip(self, peek: Peek) -> Dip | None:
        """A negative sum over a grid too large to try, once `probes` has run."""
        return None

    def simpler(self, X: Samples) -> Iterator[Samples]:
        """Plainer versions of these samples, the boldest first."""
        return iter(())

    def far_copy(self, X: Samples) -> Samples | None:
        """X with a distant copy of itself. Opposite signs on the two make any vector sum to zero."""
        return None

    def find_length(self, peek: Peek, pair: Callable[[float], Samples]) -> float:
        """The scale at which the Gram matrix of a pair of samples is half-way through a change of shape."""
        grams = {exponent: peek(pair(10**exponent)) for exponent in np.arange(-7, 7.1, 0.5)}
        shapes = {
            exponent: K.ravel() / np.abs(K).max()
            for exponent, K in grams.items()
            if K is not None and K.any()
        }
        if len(shapes) < 2:
            return self.length
        exponents = np.array(list(shapes))
        change = np.abs(np.diff(list(shapes.values()), axis=0)).max(axis=1)
        runs = [
            run
            for run in np.split(np.arange(len(change)), np.flatnonzero(change < 0.01))
            if change[run].sum() > 0.02
        ]
        if runs:
            # Far from 1, a change of shape may be rounding's.
            run = min(runs, key=lambda run: np.abs(exponents[run]).min())
            total = np.append(0, change[run].cumsum())
            self.length = float(
                10 ** np.interp(min(total[-1], 1) / 2, total, exponents[run[0] : run[-1] + 2])
            )
        return self.length


def roundings(values: Array) -> Iterator[Array]:
    """The values to more and more decimal places, starting from the leading digit of the largest."""
    if top := np.abs(values).max():
        leading = -int(np.floor(np.log10(top)))
        for places in range(leading, leading + 6):
            rounded = values.round(places) + 0.0
            if np.array_equal(rounded, values):
                return
            yield rounded
