"""Holding BLAS at one thread, so that no result depends on the number of threads."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from kernelreg.parallel.forking import whole_across_forks

if TYPE_CHECKING:
    from threadpoolctl import LibController


@lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> list["LibController"]:
    """Finding them takes milliseconds, and only an import can bring a new one."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _limits_each_thread(library: "LibController") -> bool:
    """Whether a limit holds only in the thread that set it. Otherwise it holds in the whole process."""
    return bool(
        library.internal_api == "mkl"
        or (library.internal_api, getattr(library, "threading_layer", "")) == ("openblas", "openmp")
    )


def _set(library: "LibController", threads: int) -> None:
    library.set_num_threads(threads)
    # threadpoolctl would let no other thread change OpenBLAS's limit from now on.
    getattr(library, "clear_controlling_thread", bool)()


_lock = whole_across_forks(threading.RLock())
# The threads that need BLAS serial, each with the limits that only it can undo.
_holders: dict[int, list[tuple["LibController", int]]] = {}
# The limits of the whole process, which the last of those threads undoes.
_shared: list[tuple["LibController", int]] = []


@contextmanager
def serial_blas() -> Iterator[None]:
    thread = threading.get_ident()
    if thread in _holders:
        yield
        return
    try:
        with _lock:
            own = _holders[thread] = []
            for library in _libraries(len(sys.modules)):
                if (threads := library.get_num_threads() or 1) > 1:
                    (own if _limits_each_thread(library) else _shared).append((library, threads))
                    _set(library, 1)
        yield
    finally:
        with _lock:
            for undone in (_holders.pop(thread, []), [] if _holders else _shared):
                while undone:
                    _set(*undone.pop())


def _forget_other_threads() -> None:
    for thread in _holders.keys() - {threading.get_ident()}:
        del _holders[thread]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
