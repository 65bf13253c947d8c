"""The side of a kernel that is plain data: its name, its checked parameters and its fitted state."""

import inspect
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, Self, get_origin

import numpy as np

from kernelreg.data.samples import (
    Array,
    frozen,
    prefixed,
    under,
)
from kernelreg.errors import InputError, suggestion
from kernelreg.kernels.literals import is_literal, literal, written_name
from kernelreg.kernels.parameters import FROM_DATA, Parameter, declared


class Parametrised:
    """An immutable value whose annotated class attributes are its parameters."""

    name: str = "kernel"
    declarations: Mapping[str, Parameter] = MappingProxyType({})
    _settings: tuple[str, ...] = ()  # attributes that a subclass may annotate without making them parameters
    _given: Mapping[str, Any] = MappingProxyType({})
    _state: Mapping[str, Array] = MappingProxyType({})

    @classmethod
    def _reserves(cls, name: str) -> bool:
        """Whether an attribute of this name is something other than a parameter."""
        return hasattr(Parametrised, name)

    def __init_subclass__(cls) -> None:
        if Parametrised in cls.__bases__:  # the contract's own attributes are no parameters
            return
        own = vars(cls)
        annotations, found = inspect.get_annotations(cls), dict(cls.declarations)
        for name, value in list(own.items()):
            note = annotations.get(name)
            constant = get_origin(note) is ClassVar or str(note).startswith("ClassVar")
            setting = name.startswith("_") or name in cls._settings
            if isinstance(value, Parameter) or name in found or (note and not constant and not setting):
                if name not in found and (cls._reserves(name) or _is_method(cls, name)):
                    raise InputError(
                        f"{cls.__name__} cannot have a parameter {name!r}: Kernel uses that name."
                    )
                found[name] = declared(value, note)
                setattr(cls, name, found[name].default)
        cls.declarations = found

    def __init__(self, /, **params: Any) -> None:
        self._assign(params)

    def __post_init__(self) -> None:
        """A frozen dataclass sets its fields itself, and then calls this."""
        fields = {name: getattr(self, name) for name in self._own}
        self._assign({name: value for name, value in fields.items() if value is not self._own[name].default})

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(
            f"A kernel is immutable: with_params({name}=...) returns a changed copy. A subclass needs no "
            f"__init__: it declares `{name}: float = 1.0`, and its fit returns with_state(...)."
        )

    @property
    def params(self) -> dict[str, Any]:
        """Each parameter's value; "scale" for one that `fit` has yet to choose."""
        return {
            name: self._given.get(name, FROM_DATA if parameter.from_data else parameter.default)
            for name, parameter in self.declarations.items()
        }

    @property
    def given(self) -> dict[str, Any]:
        """The parameters that were set, as opposed to left at their defaults."""
        return dict(self._given)

    def with_params(self, /, **params: Any) -> Self:
        """A copy with other parameters, and without the fitted state that the old ones led to."""
        if not params:
            return self
        changed = self._copy(_state={})
        changed._assign(params)
        return changed

    @property
    def state(self) -> Mapping[str, Array]:
        """What `fit` learnt beyond parameters: named, frozen arrays of numbers or text."""
        return self._state

    def with_state(self, /, **arrays: Any) -> Self:
        return self._copy(_state={**self._state, **{name: frozen(a) for name, a in arrays.items()}})

    @property
    def arrays(self) -> dict[str, Array]:
        """All that the spec leaves out: array parameters and fitted state."""
        params = {name: value for name, value in self._own_values.items() if isinstance(value, np.ndarray)}
        return prefixed("param", params) | prefixed("state", self.state)

    def with_arrays(self, arrays: Mapping[str, Array]) -> Self:
        """`get_kernel(repr(k)).with_arrays(k.arrays)` is k again."""
        return self.with_params(**under("param", arrays)).with_state(**under("state", arrays))

    def renamed(self, name: str) -> Self:
        return self._copy(name=name)

    @property
    def _own(self) -> Mapping[str, Parameter]:
        """The declarations, without those of any parts."""
        return self.declarations

    @property
    def _own_values(self) -> dict[str, Any]:
        """What its own parameters stand at, with the default for any that is still to be fitted."""
        return {name: self._given.get(name, parameter.default) for name, parameter in self._own.items()}

    def _assign(self, params: Mapping[str, Any]) -> None:
        given = dict(self._given)
        for name, value in params.items():
            if name not in self._own:
                known = ", ".join(self.declarations) or "none"
                hint = suggestion(name, self.declarations)
                raise InputError(f"{self.name} has no parameter {name!r} (it has: {known}).{hint}")
            if self._own[name].from_data and isinstance(value, str) and value == FROM_DATA:
                given.pop(name, None)
            else:
                given[name] = self._own[name].check(value, f"{name} of {self.name}")
        vars(self)["_given"] = given
        vars(self).update(
            {name: value for name, value in self._own_values.items() if not self._reserves(name)}
        )

    def _copy(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(self.__getstate__(), **changes)
        return copy

    def __getstate__(self) -> dict[str, Any]:
        # What a cached_property worked out is left behind: it may not hold for a changed copy.
        cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached}

    def __deepcopy__(self, memo: object) -> Self:
        return self

    # Identity

    def __repr__(self) -> str:
        """The spec. Arrays are left out, as are values that are still to be fitted."""
        shown = [
            f"{name}={literal(value, self.declarations[name].kind)}"
            for name, value in self.params.items()
            if not isinstance(value, np.ndarray)
            and (name in self.given or (is_literal(value) and not self.declarations[name].from_data))
        ]
        name = written_name(self.name)
        return f"{name}({', '.join(shown)})" if shown else name

    @property
    def identity(self) -> tuple[Any, ...]:
        """Equal for two kernels that run the same code on the same parameters and state."""
        values = (*self.params.items(), *sorted(self.state.items()))
        return type(self), self.name, *((name, _comparable(value)) for name, value in values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Parametrised) and self.identity == other.identity

    def __hash__(self) -> int:
        return hash(self.identity)


def _is_method(cls: type, name: str) -> bool:
    """Whether a base class has a method or a property of this name."""
    return any(hasattr(vars(base).get(name), "__get__") for base in cls.__mro__[1:])


def _comparable(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, value.tobytes()
    if isinstance(value, list | tuple):
        return type(value), *map(_comparable, value)
    return value if isinstance(value, float | int | str | Parametrised) else repr(value)
