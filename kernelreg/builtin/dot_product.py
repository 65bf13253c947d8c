"""Kernels of x·y."""

from typing import Any

import numpy as np

from kernelreg import DotProduct, integer, inverse_variance, positive


class Linear(DotProduct):
    """x·y: a flat boundary. The first choice for text and other wide data."""

    def profile(self, dot: Any) -> Any:
        return dot

    def feature_block(self, X: Any) -> Any:
        return X


class Polynomial(DotProduct):
    """(γ x·y + coef0)^degree: products of up to `degree` columns."""

    aliases = ("poly",)
    degree: int = integer(3, low=0)
    gamma: float = positive(1.0, from_data=inverse_variance)
    coef0: float = 0.0

    def profile(self, dot: Any) -> Any:
        return (self.gamma * dot + self.coef0) ** self.degree


class Sigmoid(DotProduct):
    """tanh(γ x·y + coef0): not positive semi-definite, so it is refused."""

    gamma: float = positive(1.0, from_data=inverse_variance)
    coef0: float = 0.0

    def profile(self, dot: Any) -> Any:
        return np.tanh(self.gamma * dot + self.coef0)
