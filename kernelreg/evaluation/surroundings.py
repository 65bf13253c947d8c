"""All that a user's code can read, so that nothing worked out from it is used after a change."""

import io
import pickle
import sys
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from kernelreg.formula.rebinding import codes_in, names_in
from kernelreg.formula.recording import is_library
from kernelreg.parallel import forking

# A container of up to this many items is read item by item, so that a counter in it hides no setting.
FEW = 32
# Only this many values are read, the nearest first: a call into a large framework reaches all of it.
MOST_VALUES = 5000
# Objects that stand for code, and the attributes that lead to it.
WRAPPERS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    classmethod: ("__func__",),
    staticmethod: ("__func__",),
    property: ("fget",),
    cached_property: ("func",),
    forking.cached_property: ("func",),
    partial: ("func", "args", "keywords"),
}


def surroundings(root: Any) -> frozenset[tuple[int, Hashable]]:
    """A place and a summary for each value that can be reached from a kernel or a function."""
    return frozenset(_reached(root))


def numbers_in(root: Any) -> list[float]:
    """The numbers that the user's code holds or can read, the nearest first."""
    numbers: list[Any] = []
    for _, summary in _reached(root):
        value = summary[1] if isinstance(summary, tuple) else None
        own = isinstance(value, CodeType)
        numbers += [c for code in codes_in(value) for c in code.co_consts] if own else [value]  # type: ignore[arg-type]
    return list(dict.fromkeys(float(n) for n in numbers if type(n) in (int, float) and abs(n) < 1e100))


def _reached(root: Any) -> list[tuple[int, Any]]:
    found: list[tuple[int, Any]] = []
    # Each value waits with its place, and the names in the code that led to it.
    pending: deque[tuple[int, Any, tuple[str, ...]]] = deque([(0, root, ())])
    seen: dict[Hashable, tuple[int, Any]] = {}  # the values are held so that their ids stay their own
    while pending and len(found) < MOST_VALUES:
        place, value, names = pending.popleft()
        if isinstance(value, FunctionType):
            names = names_in(value.__code__)
        key = id(value), names if isinstance(value, ModuleType) else ()
        if key in seen:
            found.append((place, seen[key][0]))
            continue
        if isinstance(value, CodeType | str | int | float | None):
            found.append((place, (type(value), value if value == value else "NaN")))
            continue
        summary, members = _opened(value, names) or _pickled(value)
        if members and not isinstance(value, tuple):
            seen[key] = place, value
        found.append((place, summary))
        pending.extend((hash((place, name)), member, names) for name, member in members.items())
    return found


def _opened(value: Any, names: tuple[str, ...]) -> tuple[Hashable, dict[Any, Any]] | None:
    """What kind of value this is and its members by name, if it is read member by member."""
    kind: Any = type(value)
    if isinstance(value, FunctionType):
        return kind, _read_by(value, names)
    if isinstance(value, ModuleType):
        scope = {} if is_library(value.__name__) else vars(value)
        return value, {name: scope[name] for name in names if name in scope}
    if isinstance(value, type):
        return (value, {}) if is_library(value.__module__) else (type, _defined_by(value))
    if kind in (list, tuple) and len(value) <= FEW:
        return kind, dict(enumerate(value))
    if kind is dict and len(value) <= FEW and all(isinstance(name, str) for name in value):
        return kind, value
    if hasattr(kind, "declarations"):
        return object, {"__class__": kind, **value.__getstate__(), "declarations": None}
    if kind is SimpleNamespace or (kind.__new__ is object.__new__ and not is_library(kind.__module__)):
        return object, {"class": kind, "state": object.__getstate__(value) or {}}
    if attributes := WRAPPERS.get(kind):
        return kind, {name: getattr(value, name) for name in attributes}
    if "__wrapped__" in getattr(value, "__dict__", ()):  # cached or jitted
        return kind, {"function": value.__wrapped__}
    return None


def _read_by(func: FunctionType, names: tuple[str, ...]) -> dict[Any, Any]:
    members: dict[Any, Any] = {
        "__code__": repr(func.__code__) if is_library(func.__globals__.get("__name__")) else func.__code__
    }
    for position, cell in enumerate(func.__closure__ or ()):
        with suppress(ValueError):  # not assigned yet
            members[position] = cell.cell_contents
    if not is_library(func.__globals__.get("__name__")):
        members |= {name: getattr(func, name) for name in ("__defaults__", "__kwdefaults__", "__dict__")}
        members |= {name: func.__globals__[name] for name in names if name in func.__globals__}
        members |= {("import", name): sys.modules[name] for name in names if _is_own_module(name)}
    return members


def _is_own_module(name: str) -> bool:
    return name in sys.modules and not is_library(name)


def _defined_by(cls: type) -> dict[Any, Any]:
    own = {name: value for name, value in vars(cls).items() if callable(value) or not name.startswith("__")}
    return own | {"__bases__": cls.__bases__, "declarations": None}


class _Pickler(pickle.Pickler):
    """Pickle's walk over any value, setting aside the code that it meets."""

    aside: list[Any]

    def reducer_override(self, value: Any) -> Any:
        own_class = isinstance(value, type) and not is_library(value.__module__)
        if own_class or isinstance(value, FunctionType | ModuleType):
            self.aside.append(value)
            return int, ()
        return NotImplemented


def _pickled(value: Any) -> tuple[Hashable, dict[Any, Any]]:
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    pickler.aside = []
    try:
        pickler.dump(value)
        summary = hash(buffer.getvalue())
    except Exception:  # a lock or an open file, say
        summary = id(value)
    return summary, dict(enumerate(pickler.aside))
