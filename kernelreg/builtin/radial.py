"""Kernels of a distance."""

from typing import Any

import numpy as np

from kernelreg import Manhattan, Radial, inverse_variance, positive


class RBF(Radial):
    """exp(−γ‖x − y‖²): smooth, and the first choice for dense numeric data."""

    gamma: float = positive(1.0, from_data=inverse_variance)

    def profile(self, r2: Any) -> Any:
        return np.exp(-self.gamma * r2)


class Laplacian(Manhattan):
    """exp(−γ‖x − y‖₁): rougher than rbf, and less swayed by one far-off column."""

    gamma: float = positive(1.0, from_data=inverse_variance)

    def profile(self, r: Any) -> Any:
        return np.exp(-self.gamma * r)
