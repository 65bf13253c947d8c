"""One pool of helper threads, shared by every fit in the process so that cores are not oversubscribed."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from kernelreg.parallel.blas import serial_blas

Item = TypeVar("Item")
Result = TypeVar("Result")

# Threads that the current job may use, and the flags of the jobs that it is part of.
_allowed: ContextVar[int | None] = ContextVar("allowed", default=None)
_failures: ContextVar[tuple[list[BaseException], ...]] = ContextVar("failures", default=())


@cache
def cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, cores() - 1), thread_name_prefix="kernelreg")


def thread_count(n_jobs: int | None) -> int:
    if n_jobs is not None:
        return max(1, min(cores(), n_jobs if n_jobs > 0 else cores() + 1 + n_jobs))
    # joblib and Dask tell a worker process its share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    return _allowed.get() or (thread_count(int(share)) if share.isdigit() else cores())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@contextmanager
def limited(n_jobs: int | None = None) -> Iterator[None]:
    """Cap `spread` at n_jobs threads, and keep BLAS serial so that no result depends on their number."""
    token = _allowed.set(thread_count(n_jobs))
    try:
        with serial_blas():
            yield
    finally:
        _allowed.reset(token)


def checkpoint() -> None:
    """Stop a long job once another part of it has failed or been interrupted."""
    if any(_failures.get()):
        raise CancelledError


def spread(work: Callable[[Item], Result], items: Sequence[Item], threaded: bool = True) -> list[Result]:
    """`work` on each item, in this thread and in as many helpers as are allowed and idle."""
    helpers = min(thread_count(None), len(items)) - 1 if threaded and len(items) > 1 else 0
    if not helpers:
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    queue = enumerate(items)
    failures: list[BaseException] = []

    def drain() -> None:
        _failures.set((*_failures.get(), failures))
        try:
            with serial_blas():
                for position, item in queue:
                    checkpoint()
                    results[position] = work(item)
        except BaseException as error:
            failures.append(error)

    with limited():
        # A cancelled job stays in a busy pool's queue, where it must not keep the work's arrays alive.
        wanted = [drain]
        jobs = [_pool().submit(copy_context().run, lambda: wanted[0]()) for _ in range(helpers)]
        try:
            copy_context().run(drain)
            # A helper that has not started is busy elsewhere, and waiting for it could deadlock.
            wait([job for job in jobs if not job.cancel()])
        except BaseException as error:
            failures.insert(0, error)
        wanted.clear()
    if failures:
        raise failures[0]
    return results
