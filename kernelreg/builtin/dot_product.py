"""Kernels of x·y."""

from typing import Any

import numpy as np

from kernelreg import DotProduct, Embedding, InputError, integer, inverse_variance, positive
from kernelreg.toolkit import whole_power


class Linear(Embedding):
    """x·y: a flat boundary. The first choice for text and other wide data."""

    keeps_columns = True


class Polynomial(DotProduct):
    """(γ x·y + coef0)^degree: products of up to `degree` columns."""

    aliases = ("poly",)
    degree: int = integer(3, low=0, high=1000)
    gamma: float = positive(1.0, from_data=inverse_variance)
    coef0: float = 0.0

    def profile(self, dot: Any) -> Any:
        return whole_power(self.gamma * dot + self.coef0, self.degree)

    @property
    def has_features(self) -> bool:
        return self.coef0 >= 0

    @property
    def _expanded(self) -> Any:
        """The same kernel in the algebra, which knows the maps of sums and powers."""
        if not self.has_features:
            raise InputError(f"{self!r} has no feature map: coef0 is negative.")
        return (self.gamma * Linear() + (self.coef0 or 0)) ** self.degree

    def feature_block(self, X: Any) -> Any:
        return self._expanded.feature_block(X) if self.degree else np.ones((X.shape[0], 1))

    def named_features(self, X: Any, columns: Any) -> Any:
        return self._expanded.named_features(X, columns) if self.degree else (self.feature_block(X), ["1"])

    def feature_count(self, X: Any) -> int:
        return int(self._expanded.feature_count(X)) if self.degree else 1


class Sigmoid(DotProduct):
    """tanh(γ x·y + coef0): not positive semi-definite, so it is refused."""

    gamma: float = positive(1.0, from_data=inverse_variance)
    coef0: float = 0.0

    def profile(self, dot: Any) -> Any:
        return np.tanh(self.gamma * dot + self.coef0)
