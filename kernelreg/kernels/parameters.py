"""Declared kernel parameters: a default, and the values that may replace it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelreg.data.samples import frozen
from kernelreg.data.scales import Rule
from kernelreg.errors import InputError

# The value of a parameter that is left for `fit` to choose.
FROM_DATA = "scale"


@dataclass(frozen=True)
class Parameter:
    """`default` also stands in for a `from_data` parameter until the kernel is fitted."""

    default: Any
    kind: type = object
    low: float = -math.inf
    high: float = math.inf
    low_open: bool = False
    choices: tuple[Any, ...] = ()
    from_data: Rule | None = None
    per_column: bool = False  # whether it may be a tuple, of one number for each column

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(map(repr, self.choices))
        words = {float: "a number", int: "a whole number", str: "text", np.ndarray: "an array of numbers"}
        text = words.get(self.kind, "any value")
        if self.low > -math.inf:
            text += f" {'>' if self.low_open else '>='} {self.low:g}"
        if self.high < math.inf:
            text += f"{' and' * (self.low > -math.inf)} <= {self.high:g}"
        return text + (", or one for each column" if self.per_column else "")

    def check(self, value: Any, label: str) -> Any:
        """The value in its canonical form."""
        if self.choices:
            if np.isscalar(value) or value is None:
                for option in self.choices:
                    if option == value:
                        return option
        elif self.kind in (float, int):
            if self.holds(value):
                return self.kind(value)
            several = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
            if self.per_column and several and all(self.holds(v) or v == 0 for v in value) and any(value):
                return tuple(map(float, value))
        elif self.kind is np.ndarray or (self.kind is object and isinstance(value, np.ndarray)):
            if np.asarray(value).dtype.kind in "biuf":
                return frozen(value)
        elif isinstance(value, self.kind):
            return value.item() if isinstance(value, np.generic) else value
        raise InputError(f"{label} must be {self.allowed}, not {value!r}.")

    def holds(self, value: Any) -> bool:
        number = value.item() if isinstance(value, np.generic) else value
        if isinstance(number, bool) or not isinstance(number, int | float) or not abs(number) < 1e308:
            return False
        above = number > self.low if self.low_open else number >= self.low
        return above and number <= self.high and (self.kind is float or number % 1 == 0)


def declared(default: Any, annotation: Any = None) -> Parameter:
    """The declaration that a plain default implies."""
    if isinstance(default, Parameter):
        return default
    if isinstance(default, bool):
        return Parameter(default, choices=(False, True))
    if isinstance(default, float) or (isinstance(default, int) and annotation in (float, "float")):
        return Parameter(float(default), float) if math.isfinite(default) else Parameter(default)
    if isinstance(default, int):
        return Parameter(default, int)
    if isinstance(default, np.ndarray):
        return Parameter(frozen(default), np.ndarray)
    return Parameter(default, str if isinstance(default, str) else object)


# These return Any so that `gamma: float = positive(1.0)` type-checks.


def positive(
    default: float, *, high: float = math.inf, from_data: Rule | None = None, per_column: bool = False
) -> Any:
    """A number above zero. With `from_data(X, weights)`, `fit` chooses it unless the user does."""
    return Parameter(
        float(default), float, 0, high, low_open=True, from_data=from_data, per_column=per_column
    )


def nonnegative(default: float) -> Any:
    return Parameter(float(default), float, 0)


def between(default: float, low: float, high: float) -> Any:
    return Parameter(float(default), float, low, high)


def integer(default: int, low: float = 1, high: float = math.inf) -> Any:
    return Parameter(default, int, low, high)


def choice(default: Any, *others: Any) -> Any:
    return Parameter(default, choices=(default, *others))
