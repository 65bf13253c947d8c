"""The compiled inner loops of the built-in kernels. They load numba, so each is imported on first use."""

from collections.abc import Callable
from typing import Any

import numba

# For steps that allocate nothing: counting references to their slices would take as long as the arithmetic.
step: Callable[[Any], Callable[..., Any]] = numba.njit(_nrt=False, error_model="numpy", fastmath={"contract"})
