"""Witnesses far too large to list, for a radial kernel that is used beyond its dimension.

Weigh a grid by a product of sine windows, with alternating signs along some axes. Then vᵀKv = Σₘ c[m] f(h√m),
where c is the convolution over the axes of each window's autocorrelation, placed at the squared offsets.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.samples import Array

SIDES, MOST_AXES = (16, 40), 24
# Spacings, in the kernel's own length.
SPACINGS = np.geomspace(0.2, 4, 28)
# The squared offsets that are tried first: a kernel that ends before the last of them is asked no further.
NEAREST = 400


@dataclass(frozen=True)
class Box(Sequence[Array]):
    """The points of a grid, each made when it is asked for."""

    side: int
    axes: int
    spacing: float
    alternating: int  # the first so many axes
    width: int

    @property
    def size(self) -> int:
        return int(self.side**self.axes)

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.width

    def __len__(self) -> int:
        return min(self.size, 2**62)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(self.size)[index]]
        index = range(self.size)[index]
        steps = [index // self.side**axis % self.side for axis in range(self.axes)]
        return self.spacing * np.pad(np.array(steps, float), (0, self.width - self.axes))

    def recipe(self, quotient: float) -> str:
        signs = " + ".join(f"i{axis + 1}" for axis in range(self.alternating))
        return (
            f"On the grid of {self.side}^{self.axes} points {self.spacing:.6g}·(i1, ..., i{self.axes}), "
            f"each i from 0 to {self.side - 1}, take the weights "
            f"v = (−1)^({signs}) Π sin(π(i + 1)/{self.side + 1}). "
            f"They sum to zero, and vᵀKv / vᵀv = {quotient:.2g}."
        )


class Dip(NamedTuple):
    box: Box
    quotient: float  # vᵀKv / vᵀv
    depth: float  # against the sum of its terms' sizes


@lru_cache(maxsize=64)
def _weights(side: int, axes: int, alternating: int) -> Array:
    window = np.sin(np.pi * np.arange(1, side + 1) / (side + 1))
    overlaps = np.correlate(window, window, "full")[side - 1 :] / (window @ window)
    plain, signed = np.zeros((2, (side - 1) ** 2 + 1))
    plain[np.arange(side) ** 2] = overlaps * np.where(np.arange(side), 2, 1)
    signed[np.arange(side) ** 2] = plain[np.arange(side) ** 2] * (-1.0) ** np.arange(side)
    return reduce(np.convolve, [signed] * alternating + [plain] * (axes - alternating))


def deepest(profile: Callable[[Array], Array | None], length: float, width: int, reach: float) -> Dip | None:
    """`profile` gives k at these distances. No side of a grid is longer than `reach`."""
    axes, best = min(width, MOST_AXES), None
    for spacing in (float(f"{h:.3g}") for h in length * SPACINGS):
        values = profile(spacing * np.sqrt(np.arange(NEAREST)))
        if values is None:
            continue
        ended = np.abs(values[NEAREST // 2 :]).max() <= 1e-18 * np.abs(values).max()
        sides = [side for side in (SIDES if ended else SIDES[:1]) if (side - 1) * spacing <= reach]
        for side, alternating in ((s, a) for s in sides for a in range(1, min(axes, 3) + 1)):
            weights = _weights(side, axes, alternating)
            if not ended and len(values) < len(weights):
                values = profile(spacing * np.sqrt(np.arange(len(weights))))
            if values is None:
                break
            terms = weights[: len(values)] * values[: len(weights)]
            depth = -terms.sum() / (np.abs(terms).sum() + 1e-300)
            if depth > (best.depth if best else 0):
                best = Dip(Box(side, axes, spacing, alternating, width), float(terms.sum()), float(depth))
    return best
