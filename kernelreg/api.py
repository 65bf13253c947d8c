"""The public `validate`, which joins the registry to the validator."""

from collections.abc import Callable
from typing import Any

from kernelreg.kernels.function import bare
from kernelreg.kernels.kernel import Kernel
from kernelreg.registry.source import resolve
from kernelreg.validation.report import Report
from kernelreg.validation.thorough import judge


def validate(kernel: Kernel | str | Callable[..., Any], X: Any = None, *, seed: int = 0) -> Report:
    """Search for a fault in a kernel, a spec or FILE.py:NAME, on probes and on the samples X if given.

    A refusal comes with a witness. A pass is evidence, not a proof. As in the estimators, a bare callable
    is a batched f(X, Y) without a domain, and is judged on the data alone.
    """
    if callable(kernel) and not isinstance(kernel, Kernel | type):
        kernel = bare(kernel)
    return judge(resolve(kernel), X, seed)  # type: ignore[arg-type]
