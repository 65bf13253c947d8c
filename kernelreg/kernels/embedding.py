"""Kernels that are defined by their feature map."""

from collections.abc import Sequence
from typing import Any, ClassVar

from kernelreg.data.samples import Samples
from kernelreg.kernels.kernel import Named
from kernelreg.kernels.profile import DotProduct


class Embedding(DotProduct):
    """k(x, y) = φ(x)·φ(y). A subclass gives only `prepare`, which returns φ as a dense or CSR table."""

    keeps_columns: ClassVar[bool] = False  # whether each feature stands for the column in its place

    def profile(self, dot: Any) -> Any:
        return dot

    def feature_block(self, X: Samples) -> Any:
        return self.prepare(X)

    def named_features(self, X: Samples, columns: Sequence[str]) -> Named:
        if self.keeps_columns:
            return self.feature_block(X), list(columns)
        return super().named_features(X, columns)
