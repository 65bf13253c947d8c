"""Turns a user's Python function of two vectors into a compiled loop over pairs. It loads numba."""

import inspect
import re
import threading
import warnings
from collections import namedtuple
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from types import FunctionType
from typing import Any

import numba
import numpy as np

from kernelreg.core.scalar.rebinding import is_helper, plain_function, rebound
from kernelreg.data.samples import Array
from kernelreg.evaluation.surroundings import surroundings
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.forking import free_after_forks

# numba checks no index unless asked, and by default holds the GIL.
_njit = partial(numba.njit, nogil=True, boundscheck=True, error_model="numpy", no_cfunc_wrapper=True)
_warnings_lock = free_after_forks(threading.RLock())


def pair_loop(scalar: partial[Any]) -> Callable[..., Array]:
    """scalar(x, y) over all pairs of rows. Other values of its bound arguments need no new compiling."""
    func, leading = plain_function(scalar.func), scalar.args
    if not is_helper(func):
        raise TypeError("it is not a plain function")
    call = inspect.signature(func, follow_wrapped=False).bind(*leading, None, None, **scalar.keywords)
    call.apply_defaults()
    if func.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        raise TypeError("it takes *args or **kwargs")
    values = tuple(map(_argument, call.arguments.values()))
    before, after = values[: len(leading)], values[len(leading) + 2 :]
    return partial(_run, _loop(_Frozen(func, surroundings(func))), before, after)


def _argument(value: Any) -> Any:
    if isinstance(value, Kernel):  # a method's `self`, of which only the parameters can be read
        return _record(tuple(value.declarations))(*(_argument(getattr(value, n)) for n in value.declarations))
    if isinstance(value, list | set):
        raise TypeError(f"a parameter is a {type(value).__name__}: a tuple or an array would do")
    return value


@cache
def _record(names: tuple[str, ...]) -> Any:
    return namedtuple("Parameters", names)


def _run(loop: Any, before: Any, after: Any, a: Array, a_starts: Array, b: Array, b_starts: Array) -> Array:
    values = np.empty((len(a_starts) - 1, len(b_starts) - 1))
    loop(before, after, a, a_starts, b, b_starts, values)
    return values


@dataclass(frozen=True)
class _Frozen:
    """A function, equal to another only if all that it reads is too: numba fixes those values for good."""

    func: FunctionType = field(compare=False)
    reads: Hashable


def _defaults(func: FunctionType) -> tuple[Any, ...]:
    code = func.__code__
    keywords = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    return *(func.__defaults__ or ()), *map((func.__kwdefaults__ or {}).get, keywords)


def _jitted(value: Any) -> Any:
    if not is_helper(value):
        return value
    # numba takes keyword-only arguments only as ordinary ones.
    code, defaults = value.__code__, _defaults(value)
    value.__code__ = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    value.__defaults__, value.__kwdefaults__ = defaults, None
    return _njit(value, forceinline=True)


@lru_cache(maxsize=64)
def _loop(frozen: _Frozen) -> Any:
    func = rebound(frozen.func, _jitted)

    def loop(
        before: Any, after: Any, a: Array, a_starts: Array, b: Array, b_starts: Array, out: Array
    ) -> None:
        for i in range(out.shape[0]):
            x = a[a_starts[i] : a_starts[i + 1]]
            for j in range(out.shape[1]):
                out[i, j] = func(*(*before, x, b[b_starts[j] : b_starts[j + 1]], *after))

    return _njit(loop)


@contextmanager
def quietly() -> Iterator[None]:
    """numba's advice on code that was never written for it would only puzzle."""
    with _warnings_lock, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def reason(error: Exception) -> str:
    """The line of numba's long message that says what went wrong."""
    lines = [line.strip() for line in re.sub(r"\x1b\[[\d;]*m", "", str(error)).splitlines()]
    telling = (line for line in lines if line and not line.startswith("Failed in"))
    return re.sub(r" at 0x\w+", "", next(telling, type(error).__name__))[:160].rstrip(":. ")
