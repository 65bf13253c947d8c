"""How the package compiles its inner loops."""

import gc
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from kernelreg.errors import KernelregError
from kernelreg.evaluation.disk_cache import DiskCache
from kernelreg.parallel.forking import whole_across_forks
from kernelreg.parallel.progress import report

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _checksum(folder: Path) -> int:
    return crc32(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py"))))


def jit(func: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL, and keep the result on disk if anywhere is writable."""
    # numba's cache notices a change only in the function's own file, and not in what it calls.
    package, _, inside = func.__module__.partition(".")
    own = Path(__file__).parents[1] / inside.partition(".")[0] if package == "kernelreg" else None
    func.__qualname__ += "".join(
        f"_{_checksum(folder):x}" for folder in (Path(__file__).parent, own) if folder
    )
    if numba.config.DISABLE_JIT:
        return _switched_off if own and "builtin" not in func.__module__ else func
    compiled: Any = numba.njit(func, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    compiled.compile = _interruptible()(_without_collection()(compiled.compile))
    with suppress(RuntimeError):  # nowhere to keep it
        compiled._cache = DiskCache(func)
    return compiled  # type: ignore[no-any-return]


def _switched_off(*arguments: object) -> None:
    raise KernelregError("The solver runs only compiled, and NUMBA_DISABLE_JIT forbids that. Unset it.")


class _Interrupts(event.Listener):  # type: ignore[misc]
    """Ctrl-C is kept until numba's next pass starts. Raised in one of LLVM's callbacks, it would be lost."""

    pending = False

    def keep(self, *_: object) -> None:
        self.pending = True

    def on_start(self, _: object) -> None:
        if self.pending and threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def _interruptible() -> Iterator[None]:
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupts = _Interrupts()
    signal.signal(signal.SIGINT, interrupts.keep)
    try:
        with event.install_listener("numba:run_pass", interrupts):
            yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupts.on_start(None)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Compiling makes many objects that live on. Searching them for garbage takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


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
whole_across_forks(global_compiler_lock)
