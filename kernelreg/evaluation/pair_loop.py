"""A function of two vectors that has no formula, as a loop over pairs that numba compiles."""

import inspect
import re
import threading
import warnings
from collections import namedtuple
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import product
from types import FunctionType
from typing import Any

import numba
import numpy as np

from kernelreg.data.samples import Array, Prepared, count, dense, each, is_sparse, ragged, spans
from kernelreg.evaluation.evaluator import Blocks, agree
from kernelreg.evaluation.surroundings import surroundings
from kernelreg.formula.rebinding import catches_errors, is_helper, names_in, plain_function, rebound
from kernelreg.formula.recording import Untraceable
from kernelreg.parallel.forking import free_after_forks

# numba checks no index unless asked, and by default holds the GIL.
_njit = partial(numba.njit, nogil=True, boundscheck=True, error_model="numpy", no_cfunc_wrapper=True)
_warnings_lock = free_after_forks(threading.RLock())


# numba orders ties, rounds, hashes and draws otherwise than Python does, and its integers overflow.
UNLIKE_PYTHON = {"argsort", "argpartition", "round", "around", "hash", "set", "random"}
# The most numbers of sparse rows that are made dense at a time.
DENSE_AT_ONCE = 2**21


def through_numba(function: partial[Any], python: Blocks, rows: Prepared) -> Blocks:
    """Untraceable, with the reason, unless it compiles and gives Python's values on these rows."""
    try:
        with _warnings_lock, warnings.catch_warnings(action="ignore"):  # numba's advice would only puzzle
            loop, parts = _pair_loop(function)
            checked = _Checked(loop, python)
            found, expected = checked.attempt(rows, rows), python.block(rows, rows)
    except Untraceable:
        raise
    except Exception as error:
        raise Untraceable(f"numba cannot compile it ({_reason(error)})") from None
    for part in parts:
        _require_same_arithmetic(part)
    if not agree(found, expected)[np.isfinite(found)].all():
        raise Untraceable("compiled with numba, it gives other values")
    return Blocks(checked.block, checked.diagonal, threaded=True)


def _require_same_arithmetic(compiled: Any) -> None:
    converts = "int" in names_in(compiled.py_func.__code__)
    for version in compiled.overloads.values():
        types = version.type_annotation.typemap
        for step in version.type_annotation.calltypes:
            if getattr(step, "op", "") not in ("binop", "inplace_binop"):
                continue
            name = step.fn.__name__.removeprefix("i")
            kinds = {type(types[side.name]).__name__.removesuffix("Literal") for side in (step.lhs, step.rhs)}
            overflows = name in ("pow", "lshift", *(["mul"] if converts else [])) and kinds == {"Integer"}
            if overflows or (name == "add" and kinds == {"Boolean"}):
                what = "integers, which overflow" if overflows else "truth values, which add up otherwise"
                raise Untraceable(f"line {step.loc.line} works on {what} in numba")


class _Checked:
    """Each row's first value is compared with Python's. After one difference, Python does all the rest."""

    def __init__(self, loop: Callable[..., Array], python: Blocks) -> None:
        self.loop, self.python, self.trusted = loop, python, True
        self.seen: set[int] = set()

    def attempt(self, A: Prepared, B: Prepared) -> Array:
        values = np.empty((count(A), count(B)))
        most = DENSE_AT_ONCE // A.shape[-1] + 1 if is_sparse(A) or is_sparse(B) else 4096
        for rows, columns in product(spans(count(A), most), spans(count(B), most)):
            values[rows, columns] = self.loop(*_end_to_end(A[rows]), *_end_to_end(B[columns]))
        return values

    def block(self, A: Prepared, B: Prepared) -> Array:
        with suppress(Exception):  # Python will raise it again, if it is one
            if self.trusted and np.isfinite(values := self.attempt(A, B)).all() and self._holds(values, A, B):
                return values
        return self.python.block(A, B)

    def diagonal(self, A: Prepared) -> Array:
        return self.python.diagonal(A)

    def _holds(self, values: Array, A: Prepared, B: Prepared) -> bool:
        keys = [[hash(row.tobytes()) for row in each(X)] for X in (A, B)]
        new = [[at for at, key in enumerate(side) if key not in self.seen] for side in keys]
        # A row with itself would show little.
        pairs = {(i, (i + 1) % count(B)) for i in new[0]} | {((j - 1) % count(A), j) for j in new[1]}
        rows, columns = np.array(list(pairs), np.intp).reshape(-1, 2).T
        expected = np.append(self.python.paired(A[rows], B[columns]), np.abs(values).max())
        self.trusted &= bool(agree(np.append(values[rows, columns], expected[-1]), expected).all())
        self.seen.update(*keys)
        return self.trusted


def _end_to_end(X: Prepared) -> tuple[Array, Array]:
    if X.ndim == 2:
        values, starts = dense(X).ravel(), np.arange(count(X) + 1) * X.shape[1]
    else:
        values, starts = ragged(X)
        if values.ndim != 1 or any(x.dtype != values.dtype for x in X):
            raise TypeError("the samples are arrays of several kinds")
    values = values.view()
    values.flags.writeable = False  # a kernel that writes to its arguments then fails to compile
    return values, starts


def _pair_loop(scalar: partial[Any]) -> tuple[Callable[..., Array], list[Any]]:
    """The loop, and the functions in it. Other values of the bound arguments need no new compiling."""
    func, leading = plain_function(scalar.func), scalar.args
    if not is_helper(func):
        raise TypeError("it is not a plain function")
    call = inspect.signature(func, follow_wrapped=False).bind(*leading, None, None, **scalar.keywords)
    call.apply_defaults()
    if func.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        raise TypeError("it takes *args or **kwargs")
    values = tuple(map(_argument, call.arguments.values()))
    before, after = values[: len(leading)], values[len(leading) + 2 :]
    loop, parts = _loop(_Frozen(func, surroundings(func)))
    return partial(_run, loop, before, after), parts


def _argument(value: Any) -> Any:
    if hasattr(value, "declarations"):  # a method's `self`, of which only the parameters can be read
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


def _jitted(parts: dict[FunctionType, Any], helper: Any) -> Any:
    if not is_helper(helper) or helper in parts:
        return parts[helper] if is_helper(helper) else helper
    unlike = UNLIKE_PYTHON.intersection(names_in(helper.__code__))
    if unlike or catches_errors(helper.__code__):
        raise Untraceable(
            f"{helper.__name__} uses {min(unlike, default='try')}, which numba computes differently"
        )
    parts[helper] = helper  # recursion reaches the original
    value = rebound(helper, partial(_jitted, parts))
    # numba takes keyword-only arguments only as ordinary ones.
    code, defaults = value.__code__, _defaults(value)
    value.__code__ = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    value.__defaults__, value.__kwdefaults__ = defaults, None
    parts[helper] = _njit(value, forceinline=True)
    return parts[helper]


@lru_cache(maxsize=64)
def _loop(frozen: _Frozen) -> Any:
    parts: dict[FunctionType, Any] = {}
    func = _jitted(parts, frozen.func)

    def loop(
        before: Any, after: Any, a: Array, a_starts: Array, b: Array, b_starts: Array, out: Array
    ) -> None:
        for i in range(out.shape[0]):
            x = a[a_starts[i] : a_starts[i + 1]]
            for j in range(out.shape[1]):
                out[i, j] = func(*(*before, x, b[b_starts[j] : b_starts[j + 1]], *after))

    return _njit(loop), list(parts.values())


def _reason(error: Exception) -> str:
    """The line of numba's long message that says what went wrong."""
    lines = [line.strip() for line in re.sub(r"\x1b\[[\d;]*m", "", str(error)).splitlines()]
    telling = (line for line in lines if line and not line.startswith("Failed in"))
    return re.sub(r" at 0x\w+", "", next(telling, type(error).__name__))[:160].rstrip(":. ")
