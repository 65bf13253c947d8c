"""For very many rows: find the few near the margin first, and give cvxopt only those.

An interior-point method needs more iterations as rows are added, and passes over all of them eight times
in each. Newton's method on a smoothed hinge gets near the optimum in about one pass an iteration.
"""

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.solver.primal.operators import Point, Primal

# Parts left for cvxopt: this many for each column, since about one for each ends on the margin, and no fewer.
BAND_PER_COLUMN, SMALLEST_BAND = 15, 500
# A stage ends when a Newton step is this share of its width, and the next has this share of the width.
SETTLED, NARROWING = 0.3, 0.3
NEWTON_STEPS, MOST_STEPS, ATTEMPTS = 10, 40, 4


def screened(primal: Primal, cost: Array) -> Point | None:
    """The optimum, or None if there are too few rows for this to pay, or it does not settle."""
    band = max(SMALLEST_BAND, BAND_PER_COLUMN * primal.head)
    if primal.parts < 3 * band:
        return None
    shortfall, width, steps = _smoothed_optimum(primal, cost, band)
    near = np.abs(shortfall) <= max(width, _smallest(np.abs(shortfall), band))
    for _ in range(ATTEMPTS):
        parts = primal.split.bound * (~near & (shortfall > 0))
        point = primal.restricted(np.flatnonzero(near)).interior_point(cost - primal.pull(parts))
        steps += point.steps
        misplaced = ~near & ((primal.shortfall(point.head) > 0) != (shortfall > 0))
        if point.converged and not misplaced.any():
            parts[near] = point.parts
            return Point(point.head, parts, steps, True)
        if point.converged and misplaced.sum() <= near.sum():
            near |= misplaced
        else:
            near |= np.abs(shortfall) <= _smallest(np.abs(shortfall), 3 * near.sum())
    return None


def _smallest(values: Array, rank: float) -> float:
    rank = min(int(rank), len(values) - 1)
    return float(np.partition(values, rank)[rank])


def _smoothed_optimum(primal: Primal, cost: Array, band: int) -> tuple[Array, float, int]:
    """Each part's shortfall, when the hinge's corner is rounded over ± a width that holds about `band`."""
    bound, shortfall, head = primal.split.bound, primal.split.target.copy(), np.zeros(primal.head)
    width, steps = np.abs(shortfall).max() or 1.0, 0
    parts, pulled = np.zeros(primal.parts), np.zeros(primal.head)
    smoothed = np.abs(shortfall) <= width
    while True:
        for _ in range(NEWTON_STEPS):
            steps += 1
            # A stage's first step keeps the band of the one before, and so follows the path of optima.
            before, parts = parts, bound * np.where(smoothed, shortfall * (0.5 / width) + 0.5, shortfall > 0)
            pulled += primal.pull(parts - before)  # few parts change, and the rest are not read
            curvature = bound * smoothed / (2 * width)
            direction = primal.inverse(curvature)(pulled - cost - primal.ridge * head)
            change = primal.margins(direction)
            slope, bend = direction @ (primal.ridge * head + cost), primal.ridge @ direction**2
            length = _line_search(bound, shortfall, change, width, float(slope), float(bend))
            head += length * direction
            shortfall -= length * change
            # The nearest few count in any case, or the intercept would have no curvature.
            smoothed = np.abs(shortfall) <= max(width, _smallest(np.abs(shortfall), 8))
            if curvature @ change**2 < curvature.sum() * (SETTLED * width) ** 2:
                break
        if smoothed.sum() < band / 2 or steps > MOST_STEPS:
            return shortfall, width, steps
        width *= NARROWING


def _parts(bound: Array, shortfall: Array, width: float) -> Array:
    return np.asarray(bound * np.clip(shortfall * (0.5 / width) + 0.5, 0, 1))


def _line_search(
    bound: Array, shortfall: Array, change: Array, width: float, slope: float, bend: float
) -> float:
    """A step length at which the objective has nearly stopped falling."""

    def derivative(length: float) -> float:
        return float(slope + bend * length - change @ _parts(bound, shortfall - length * change, width))

    low, high, length, flat = 0.0, np.inf, 1.0, 0.1 * abs(derivative(0))
    for _ in range(20):
        if abs(value := derivative(length)) <= flat:
            break
        low, high = (length, high) if value < 0 else (low, length)
        length = 4 * length if high == np.inf else (low + high) / 2 if low else high / 4
    return length
