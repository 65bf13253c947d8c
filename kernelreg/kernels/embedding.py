"""Kernels that are defined by their feature map."""

from typing import Any

from kernelreg.data.samples import Samples
from kernelreg.kernels.profile import DotProduct


class Embedding(DotProduct):
    """k(x, y) = φ(x)·φ(y). A subclass gives only `prepare`, which returns φ as a dense or CSR table."""

    def profile(self, dot: Any) -> Any:
        return dot

    def feature_block(self, X: Samples) -> Any:
        return self.prepare(X)
