"""Kernels of the angle between two vectors."""

from typing import Any

import numpy as np

from kernelreg import Embedding, integer
from kernelreg.toolkit import FormulaKernel, unit_rows


class Cosine(Embedding):
    """x·y / (‖x‖‖y‖), and 0 for a zero vector: for counts and embeddings whose length means nothing."""

    keeps_columns = True

    def prepare(self, X: Any) -> Any:
        return unit_rows(X)


class Arccos(FormulaKernel):
    """‖x‖ⁿ‖y‖ⁿ Jₙ(θ) / π for the angle θ: what an infinitely wide neural layer computes.

    n is `order`. Step units (0): J₀ = π − θ. ReLU units (1): J₁ = sin θ + (π − θ) cos θ.
    Squared ReLU units (2): J₂ = 3 sin θ cos θ + (π − θ)(1 + 2 cos² θ).
    A zero vector stands at a right angle to all others.
    """

    order: int = integer(1, low=0, high=2)

    def formula(self, x: Any, y: Any) -> Any:
        sizes = [np.linalg.norm(v) for v in (x, y)]
        a, b = (v / np.where(size > 0, size, 1) for v, size in zip((x, y), sizes, strict=True))
        if self.order == 0:
            # J₀ has a corner at θ = 0 and π, where the arccosine would lose half the digits.
            return 1 - np.arctan2(np.linalg.norm(a - b), np.linalg.norm(a + b)) * (2 / np.pi)
        cos = np.clip(a @ b, -1, 1)
        sin, rest = np.sqrt((1 - cos) * (1 + cos)), np.arccos(-cos)
        shape = sin + rest * cos if self.order == 1 else 3 * sin * cos + rest * (1 + 2 * cos**2)
        return shape / np.pi * (sizes[0] ** self.order * sizes[1] ** self.order)
