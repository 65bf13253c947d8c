"""How the package compiles its inner loops."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import numba
from numba.core import event
from numba.extending import register_jitable

from kernelreg.core.running.progress import report

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _checksum(folder: Path) -> int:
    return crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


def jit(func: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL, and keep the result on disk if anywhere is writable."""
    # numba's cache notices a change only in the function's own file, and not in what it calls.
    own = Path(func.__code__.co_filename).parent if func.__module__.startswith("kernelreg.") else None
    func.__qualname__ += "".join(
        f"_{_checksum(folder):x}" for folder in (Path(__file__).parent, own) if folder
    )
    compiled: Any = numba.njit(func, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled  # type: ignore[no-any-return]


def inline(func: Function) -> Function:
    """A step that compiled code may call, and that stays a plain function for Python."""
    return register_jitable(error_model="numpy", forceinline=True, _nrt=False)(func)  # type: ignore[no-any-return]


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says why the first run after installing is slow."""

    def on_start(self, _: object) -> None:
        report("compiling", 0, 1)

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())
