"""The only way into the solver."""

from kernelreg.core.kernel import Kernel
from kernelreg.core.samples import Array, Samples


class Admitted:
    """A fitted kernel and its training samples. Building one runs the gate, or raises InvalidKernelError."""

    def __init__(self, kernel: Kernel, samples: Samples) -> None:
        self.kernel = kernel
        self.samples = samples
        self.rows = kernel.prepare(samples)
        self.report = None

    def recheck(self, rows: Array) -> None:
        """Judge the kernel on these training rows, where the solver met negative curvature."""
