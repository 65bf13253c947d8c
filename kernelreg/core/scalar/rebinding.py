"""Copies of a user's function in which the names that it reads mean something else."""

import builtins
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

from kernelreg.evaluation.surroundings import is_library, names_in


def is_helper(value: Any) -> bool:
    """Whether this is a Python function of the user's own."""
    return isinstance(value, FunctionType) and not is_library(value.__module__)


def plain_function(func: Any) -> Any:
    """The Python function inside one that the user has jitted already."""
    return getattr(func, "py_func", func)


def rebound(value: Any, translate: Callable[[Any], Any], copies: dict[Any, Any] | None = None) -> Any:
    """`translate(value)`. A helper is first copied, with all that it reads rebound in the same way."""
    copies = {} if copies is None else copies
    if not is_helper(value):
        return translate(value)
    if value not in copies:
        copies[value] = value  # recursion reaches the original
        known = vars(builtins) | value.__globals__
        scope = {n: rebound(known[n], translate, copies) for n in names_in(value.__code__) if n in known}
        cells = tuple(CellType(rebound(c.cell_contents, translate, copies)) for c in value.__closure__ or ())
        copy = FunctionType(
            value.__code__, value.__globals__ | scope, value.__name__, value.__defaults__, cells
        )
        copy.__kwdefaults__ = value.__kwdefaults__
        copies[value] = translate(copy)
    return copies[value]
