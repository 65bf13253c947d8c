"""How the package compiles its inner loops."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import numba

# numba's cache notices a change only in a function's own file, and these files are inlined into others.
_SHARED_CODE = crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def jit(func: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL, and keep the result on disk if anywhere is writable."""
    func.__qualname__ += f"_{_SHARED_CODE:x}"
    compiled: Any = numba.njit(func, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled  # type: ignore[no-any-return]


def inline(func: Callable[..., Any]) -> Callable[..., Any]:
    """A step that only compiled code calls."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(func, error_model="numpy", **options)  # type: ignore[no-any-return]
