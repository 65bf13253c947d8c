"""From a Python function of two samples to a node: it is run on stand-ins, once along each of its paths."""

from collections.abc import Callable
from contextlib import suppress
from dis import opmap
from functools import partial
from types import FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

import numpy as np

from kernelreg.formula import (
    branches,
    functions,  # noqa: F401 (it fills FUNCTIONS)
)
from kernelreg.formula.nodes import PAIR, Node, X, Y, of_side
from kernelreg.formula.rebinding import catches_errors, is_helper, plain_function, rebound
from kernelreg.formula.recording import Untraceable, current, fail, is_library
from kernelreg.formula.rewriting import chosen, rolled
from kernelreg.formula.standins import (
    FUNCTIONS,
    StandIn,
    invoke,
    is_stand_in,
    lifted,
    opaque,
    sides_of,
    stand_ins,
)

# These work on stand-ins as they are, through their methods.
UNCHANGED = (
    abs,
    round,
    pow,
    zip,
    enumerate,
    range,
    reversed,
    map,
    iter,
    next,
    print,
    super,
    any,
    all,
)


def trace(function: Callable[..., Any], quantity: Node) -> Node:
    """function(x, y), where x and y are this quantity of two samples. It needs a current recording."""
    recording = current.get()
    try:
        with suppress(Untraceable):
            root = _with_helpers(function, quantity, flat=False)
            if not recording.branches_in_a_loop:
                return root
        if recording.failure and not recording.branches_in_a_loop:
            raise recording.failure
        return _with_helpers(function, quantity, flat=True)
    finally:
        recording.failure, recording.steps, recording.branches_in_a_loop = None, 0, False
        recording.sites.clear()


def _with_helpers(function: Callable[..., Any], quantity: Node, flat: bool) -> Node:
    """A helper of one sample that cannot be traced is called on each row instead."""
    recording = current.get()
    while True:
        untraced, recording.failure, recording.steps, recording.paths = len(recording.opaque), None, 0, 0
        try:
            return rolled(_along_all_paths(_Names(flat).translate(function), quantity, {}))
        except RecursionError:
            fail("its branches are too long to join")
        except Untraceable:
            if len(recording.opaque) == untraced:
                raise


def _along_all_paths(function: Callable[..., Any], quantity: Node, settled: dict[Node, bool]) -> Node:
    """A condition that is not settled yet is first taken as true, and then as false."""
    recording = current.get()
    recording.answers = dict(settled)
    result = _along_one_path(function, quantity)
    answers = list(recording.answers.items())
    for at in reversed(range(len(settled), len(answers))):
        condition = answers[at][0]
        result = chosen(
            condition, result, _along_all_paths(function, quantity, dict(answers[:at]) | {condition: False})
        )
    return result


def _along_one_path(function: Callable[..., Any], quantity: Node) -> Node:
    recording = current.get()
    x, y = (StandIn(of_side(side, quantity)) for side in (X, Y))
    recording.shared = {x.node, y.node}
    try:
        with np.errstate(all="ignore"):
            result = lifted(function(x, y))
    except Exception as error:
        if recording.failure or len(recording.answers) == 0 or not _is_raised_on_purpose(error):
            _fail_with(error)
        result = lifted(np.nan)  # on rows that take this path, Python will raise it again
    if recording.failure:
        raise recording.failure
    if recording.gives_arrays and result.node.dtype.kind in "biuf":
        return result.node
    if result.node.shape == (1,):
        result = result[0]
    if result.node.shape or result.node.dtype.kind not in "biuf":
        fail("it does not return a number")
    return result.node


def _is_raised_on_purpose(error: Exception) -> bool:
    frame = _innermost(error)
    return frame.tb_frame.f_code.co_code[frame.tb_lasti] == opmap["RAISE_VARARGS"] and not is_library(
        frame.tb_frame.f_globals.get("__name__")
    )


def _innermost(error: Exception) -> Any:
    frame: Any = error.__traceback__
    while frame.tb_next:
        frame = frame.tb_next
    return frame


def _fail_with(error: Exception) -> None:
    last = _innermost(error)
    current.get().fail(f"on stand-ins it raises {type(error).__name__}", last.tb_frame, last.tb_lineno)


class _Names:
    """Gives each name that a function reads a meaning under which stand-ins can be passed to it."""

    def __init__(self, flat: bool) -> None:
        self.flat = flat
        self.copies: dict[FunctionType, FunctionType] = {}

    def translate(self, value: Any) -> Any:
        if is_stand_in(value) or isinstance(value, _Proxy | np.ufunc) or any(value is f for f in UNCHANGED):
            return value
        if isinstance(value, type):
            return _Proxy(value, self) if value in FUNCTIONS or value in (type, set, frozenset) else value
        own_object = hasattr(value, "declarations") or not is_library(type(value).__module__)
        return (
            _Proxy(value, self) if callable(value) or isinstance(value, ModuleType) or own_object else value
        )

    def call(self, function: Any, args: Any, options: dict[str, Any]) -> Any:
        function = plain_function(function)
        if isinstance(function, partial):
            return self.call(function.func, (*function.args, *args), function.keywords | options)
        if isinstance(function, MethodType) and is_helper(function.__func__):
            return self.call(function.__func__, (function.__self__, *args), options)
        if is_helper(type(function).__call__):
            return self.call(type(function).__call__, (function, *args), options)
        if is_helper(function):
            return self._helper(function, args, options)
        if (getattr(function, "__module__", None) or "").startswith("kernelreg."):
            return function(*map(self.translate, args), **options)
        args = [
            list(arg) if isinstance(arg, GeneratorType | map | zip) and function in FUNCTIONS else arg
            for arg in args
        ]
        args, options = list(map(_real, args)), {name: _real(value) for name, value in options.items()}
        if not stand_ins([args, *options.values()]):
            return function(*args, **options)
        if function is len and not is_stand_in(args[0]):
            return len(args[0])
        return invoke(_with_meaning(function), args, options)

    def _helper(self, helper: FunctionType, args: Any, options: dict[str, Any]) -> Any:
        recording, sides = current.get(), sides_of([args, *options.values()])
        if sides in (X, Y) and (helper in recording.opaque or catches_errors(helper.__code__)):
            return opaque(
                helper, list(map(_real, args)), {name: _real(value) for name, value in options.items()}
            )
        if catches_errors(helper.__code__) and sides == PAIR:
            fail(f"{helper.__name__} catches errors")
        if helper not in self.copies:
            code = branches.flattened(helper) if self.flat else None
            self.copies[helper] = rebound(helper, self.translate, code)
            self.copies[helper].__globals__[branches.CHOOSE] = branches.choose
        # `super()` needs the object itself.
        args = list(map(_real if "__class__" in helper.__code__.co_freevars else self.translate, args))
        if sides in (X, Y):
            recording.running.append(helper)
        try:
            return self.copies[helper](*args, **options)
        except Exception as error:
            if sides in (X, Y):
                _fail_with(error)
            raise
        finally:
            del recording.running[len(recording.running) - (sides in (X, Y)) :]


class _Proxy:
    """A module, function or object of which every attribute and every call goes through `_Names`."""

    def __init__(self, real: Any, names: _Names) -> None:
        vars(self).update(_real=real, _names=names)

    def __getattr__(self, name: str) -> Any:
        return (
            np.dtype(self._real)
            if name == "dtype" and isinstance(self._real, type)
            else self._names.translate(getattr(self._real, name))
        )

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self._names.call(self._real, args, options)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self._real)

    def __eq__(self, other: object) -> bool:
        return bool(self._real == _real(other))

    def __hash__(self) -> int:
        return hash(self._real)

    def __bool__(self) -> bool:
        return bool(self._real)


def _real(value: Any) -> Any:
    return value._real if type(value) is _Proxy else value


def _with_meaning(function: Any) -> Any:
    """scipy is not loaded for the sake of these few."""
    module = getattr(function, "__module__", None)
    if module == "scipy.spatial.distance" and function.__name__ in DISTANCES:
        FUNCTIONS[function] = DISTANCES[function.__name__]
    elif module == "math" and function.__name__ in ("erf", "erfc", "gamma"):
        from scipy import special

        FUNCTIONS[function] = getattr(special, function.__name__)
    return function


DISTANCES: dict[str, Callable[..., Any]] = {
    "euclidean": lambda u, v: np.linalg.norm(u - v),
    "sqeuclidean": lambda u, v: np.sum((u - v) ** 2),
    "cityblock": lambda u, v: np.sum(abs(u - v)),
    "chebyshev": lambda u, v: np.max(abs(u - v)),
    "minkowski": lambda u, v, p=2: np.linalg.norm(u - v, p),
    "hamming": lambda u, v: np.mean(u != v),
    "mahalanobis": lambda u, v, inverse: np.sqrt((u - v) @ inverse @ (u - v)),
}
