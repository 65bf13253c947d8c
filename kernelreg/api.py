"""The public `validate`, which joins the registry to the validator."""

from collections.abc import Callable
from typing import Any

from kernelreg.kernels.function import bare
from kernelreg.kernels.kernel import Kernel
from kernelreg.registry.source import resolve
from kernelreg.validation.report import Report
from kernelreg.validation.thorough import judge


def validate(kernel: Kernel | str | Callable[..., Any], X: Any = None, *, seed: int = 0) -> Report:
    """Prove a kernel, a spec or FILE.py:NAME, and search for a fault on probes and on the samples X.

    A refusal comes with a witness. A pass comes with a proof where one is found, and else is evidence.
    As in the estimators, a bare callable is a batched f(X, Y) with no domain, judged on the data alone.
    """
    if callable(kernel) and not isinstance(kernel, Kernel | type):
        kernel = bare(kernel)
    return judge(resolve(kernel), X, seed)  # type: ignore[arg-type]
