"""Random Fourier features."""

from typing import Self

import numpy as np

from kernelreg.data.samples import Array, Prepared, Samples, count, spans
from kernelreg.errors import InputError
from kernelreg.evaluation.evaluator import TILE
from kernelreg.kernels.combining.landmarks import MAX_RANK, LearntMap
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.parameters import integer
from kernelreg.parallel.threads import spread

# Numbers in all the frequencies: 2 GB.
MOST_FREQUENCIES = 2**28


class Fourier(LearntMap):
    """A shift-invariant k as the mean of cos(ω·(x − y)) over random ω: a map of `rank` features."""

    rank: int = integer(512, low=2, high=10 * MAX_RANK)
    seed: int = integer(0, low=0)

    def _learn(self, X: Samples, weights: Array | None) -> Self:
        if self.state:
            return self
        width, number = X.shape[-1], self.rank // 2
        if width * number > MOST_FREQUENCIES:
            raise InputError(f"{self!r} on {width:,} columns would hold too many numbers. Use nystroem(...).")
        frequencies = self.inner.draw_frequencies(np.random.default_rng(self.seed), width, number)
        height = self.inner.diag(np.zeros((1, width)))[0]
        return self.with_state(width=width, frequencies=frequencies, amplitude=np.sqrt(height / number))

    def prepare(self, X: Samples) -> Prepared:
        frequencies = self._learnt("frequencies")
        number = frequencies.shape[1]
        features = np.empty((count(X), 2 * number))

        def fill(span: slice) -> None:
            # One tangent of the half angle gives both the cosine and the sine, at a fraction of their cost.
            tangent = np.tan(X[span] @ frequencies / 2)
            factor = 2 * self.state["amplitude"] / (1 + tangent**2)
            np.subtract(factor, self.state["amplitude"], out=features[span, :number])
            np.multiply(factor, tangent, out=features[span, number:])

        spread(fill, spans(count(X), max(16, TILE // number)))
        return features

    def feature_count(self, X: Samples) -> int:
        return self.rank // 2 * 2

    @property
    def unapproximated(self) -> Kernel:
        return self.inner.unapproximated


def fourier(kernel: Kernel, rank: int = Fourier.rank, seed: int = 0) -> Kernel:
    """Approximate a shift-invariant kernel by `rank` random features: a cosine and a sine a frequency."""
    return Fourier(kernel, rank=rank, seed=seed)
