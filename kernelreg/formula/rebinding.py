"""Copies of a user's function in which the names that it reads mean something else."""

import builtins
import dis
from collections.abc import Callable
from contextlib import suppress
from types import CellType, CodeType, FunctionType
from typing import Any

from kernelreg.formula.recording import is_library


def is_helper(value: Any) -> bool:
    """Whether this is a Python function of the user's own."""
    return type(value) is FunctionType and not is_library(value.__globals__.get("__name__"))


def plain_function(func: Any) -> Any:
    """The Python function inside one that the user has jitted already."""
    return getattr(func, "py_func", func)


def codes_in(code: CodeType) -> list[CodeType]:
    return [
        code,
        *(inner for const in code.co_consts if isinstance(const, CodeType) for inner in codes_in(const)),
    ]


def names_in(code: CodeType) -> tuple[str, ...]:
    """The globals, attributes and imports that the code names."""
    return tuple(name for inner in codes_in(code) for name in inner.co_names)


def catches_errors(code: CodeType) -> bool:
    """Compiled code raises none, so it would not take the same way."""
    if not any(inner.co_exceptiontable for inner in codes_in(code)):
        return False
    steps = [step.opname for inner in codes_in(code) for step in dis.get_instructions(inner)]
    return steps.count("PUSH_EXC_INFO") > steps.count("WITH_EXCEPT_START") or "suppress" in names_in(code)


def rebound(
    func: FunctionType, translate: Callable[[Any], Any], code: CodeType | None = None
) -> FunctionType:
    """A copy that reads `translate` of each global, builtin and closure variable. It may run other code."""
    known, cells = vars(builtins) | func.__globals__, {}
    for name, cell in zip(func.__code__.co_freevars, func.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            cells[name] = translate(cell.cell_contents)
    code = code or func.__code__
    scope = {name: translate(known[name]) for name in names_in(code) if name in known}
    importing = {"__import__": lambda *args: translate(__import__(*args))}
    scope |= cells | {"__builtins__": vars(builtins) | importing, "__name__": known.get("__name__")}
    closure = tuple(CellType(cells[name]) if name in cells else CellType() for name in code.co_freevars)
    copy = FunctionType(code, scope, func.__name__, func.__defaults__, closure)
    copy.__kwdefaults__ = func.__kwdefaults__
    return copy
