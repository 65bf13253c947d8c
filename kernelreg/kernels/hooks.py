"""The one hook through which kernels arrive."""

from collections.abc import Iterable
from typing import Any

import pluggy

PROJECT = "kernelreg"
hookimpl = pluggy.HookimplMarker(PROJECT)


@pluggy.HookspecMarker(PROJECT)
def kernelreg_kernels() -> Iterable[Any]:
    """Return the plugin's kernels: `Kernel` objects, or subclasses to be built with their defaults."""
    raise NotImplementedError
