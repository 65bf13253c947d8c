"""A scan of large lattices over many spacings, for kernels that depend only on |x − y| in each column.

Such a kernel's whole Gram matrix on a lattice follows from one row, so a scan is cheap. It only points to a
spacing: that lattice is then examined like any other probe.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kernelreg.data.samples import Array, frozen
from kernelreg.validation import spectrum

# A lattice is worth examining if its fault seems deeper than float32's rounding.
WORTHWHILE = 2e-8


class Shape(NamedTuple):
    side: int
    dimensions: int
    checkered: bool = False  # every other point, which packs more tightly


@lru_cache(maxsize=64)
def grid(side: int, dimensions: int) -> Array:
    return frozen(np.indices((side,) * dimensions).reshape(dimensions, -1).T)


@lru_cache(maxsize=16)
def layout(shape: Shape) -> tuple[Array, Array]:
    """The lattice's points, and for each pair the number of the point that stands so from the origin."""
    points = grid(shape.side, shape.dimensions)
    points = points[points.sum(axis=1) % 2 == 0] if shape.checkered else points
    places = shape.side ** np.arange(shape.dimensions)[::-1]
    offsets = sum(
        np.abs(column[:, None] - column) * place for column, place in zip(points.T, places, strict=True)
    )
    return points, np.asarray(np.searchsorted(points @ places, offsets))


def scan(shape: Shape, steps: Array, first_row: Callable[[Array], Array | None]) -> Array | None:
    """The lattice's points at the most promising of these spacings, if any promises a fault."""
    points, offsets = layout(shape)
    best, deepest = None, WORTHWHILE
    for step in steps:
        row = first_row(step * points)
        if row is None or not row.any():
            continue
        K = (row / np.abs(row).max())[offsets]
        if not spectrum.is_semidefinite(K, deepest * len(K) / 2, zero_sum=True):
            best, deepest = step * points, float(spectrum.depth(K, zero_sum=True))
    return best
