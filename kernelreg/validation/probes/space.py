"""What the probes of all domains have in common."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kernelreg.core.samples import Array, Samples

# The kernel's Gram matrix on some samples, or None where it fails.
Peek = Callable[[Samples], Array | None]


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

    def probes(self, peek: Peek) -> Iterator[Probe]:
        """Those that find most for their cost come first, so that any budget is well spent."""
        raise NotImplementedError

    def simpler(self, X: Samples) -> Iterator[Samples]:
        """Plainer versions of these samples, the boldest first."""
        return iter(())

    def find_length(self, peek: Peek, pair: Callable[[float], Samples]) -> float:
        """The scale at which the Gram matrix of a pair of samples has changed its shape by half."""
        exponents, shapes = [], []
        for exponent in np.arange(-7, 7.1, 0.5):
            K = peek(pair(10**exponent))
            if K is not None and K.any():
                exponents.append(exponent)
                shapes.append(K.ravel() / np.abs(K).max())
                # Past a whole change of shape, a periodic kernel would only go round again.
                if np.abs(shapes[-1] - shapes[0]).max() > 0.9:
                    break
        if len(shapes) > 1:
            change = np.append(0, np.abs(np.diff(shapes, axis=0)).max(axis=1).cumsum())
            if change[-1] > 0.01:
                self.length = float(10 ** np.interp(min(change[-1], 1) / 2, change, exponents))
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
