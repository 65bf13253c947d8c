"""Turns a kernel's profile into a few instructions that precompiled code runs on lanes.

So a plugin's one-line profile is as fast as a built-in, and nothing is compiled for it.
"""

import math
from collections.abc import Callable
from copy import copy
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from kernelreg.data.samples import Array
from kernelreg.evaluation.jit import inline
from kernelreg.evaluation.lanes import LANES, absolute, exp2, load, log2, maximum, minimum, sqrt, store
from kernelreg.kernels.profile import whole_power

MULTIPLY, ADD, EXP2, SUBTRACT, DIVIDE, SQRT, LOG2, ABSOLUTE, MAXIMUM, MINIMUM = range(10)
_DIRECT = {
    np.add: ADD,
    np.exp2: EXP2,
    np.subtract: SUBTRACT,
    np.divide: DIVIDE,
    np.sqrt: SQRT,
    np.log2: LOG2,
    np.absolute: ABSOLUTE,
    np.maximum: MAXIMUM,
    np.minimum: MINIMUM,
}
_DERIVED: dict[Any, Callable[..., Any]] = {
    np.multiply: lambda x, y: x.times(y) if isinstance(x, _Value) else y.times(x),
    np.negative: lambda x: x * -1.0,
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1.0 / x,
    np.exp: lambda x: np.exp2(x * (1 / math.log(2))),
    np.log: lambda x: np.log2(x) * math.log(2),
    np.log1p: lambda x: np.log(1.0 + x),
    np.power: lambda x, p: _power(x, p),
}


class Program(NamedTuple):
    """Register 0 is the input. Each step is (operation, target, left, right); the last gives the result."""

    steps: Array
    registers: Array  # the starting value of each, which matters for constants


class _Value(NDArrayOperatorsMixin):
    """Stands in for the profile's argument, and records what is done with it."""

    def __init__(self, steps: list[list[int]], registers: list[float], start: float = 0.0) -> None:
        self.steps, self.registers, self.register = steps, registers, len(registers)
        registers.append(start)
        self.scaled: tuple[_Value, float] | None = None  # the value and constant whose product this is

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, out: Any = None) -> Any:
        if method != "__call__":
            return NotImplemented
        result = _DERIVED[ufunc](*inputs) if ufunc in _DERIVED else self._record(_DIRECT[ufunc], inputs)
        if out is None:
            return result
        vars(out[0]).update(vars(result))
        return out[0]

    def times(self, other: Any) -> "_Value":
        """Two constant factors in a row, as in exp(−γr), become one step."""
        if isinstance(other, _Value):
            return self._record(MULTIPLY, (self, other))
        base, factor = self.scaled or (self, 1.0)
        result = self._record(MULTIPLY, (base, factor * float(other)))
        result.scaled = copy(base), factor * float(other)
        return result

    def _record(self, operation: int, inputs: tuple[Any, ...]) -> "_Value":
        operands = [
            x if isinstance(x, _Value) else _Value(self.steps, self.registers, float(x)) for x in inputs
        ]
        result = _Value(self.steps, self.registers)
        self.steps.append([operation, result.register, operands[0].register, operands[-1].register])
        return result


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(exponent, Real) or (2 * float(exponent)) % 1 or abs(float(exponent)) > 64:
        return np.exp2(np.log2(base) * exponent)
    whole, half = divmod(abs(float(exponent)), 1)
    power = whole_power(base, int(whole))
    if half:
        power = power * np.sqrt(base) if whole else np.sqrt(base)
    return 1.0 / power if float(exponent) < 0 else power


def trace(profile: Callable[[Any], Any], dtype: Any) -> Program | None:
    """None for a profile that does more than these instructions can."""
    steps: list[list[int]] = []
    registers: list[float] = []
    try:
        needed = {profile(_Value(steps, registers)).register}
    except Exception:  # a plugin's code can reject the stand-in in any way; numpy then runs it
        return None
    kept: list[list[int]] = []
    for step in reversed(steps):
        if step[1] in needed:
            kept.insert(0, step)
            needed.update(step[2:])
    if np.abs(registers).max() > np.finfo(dtype).max:
        return None
    return Program(np.array(kept, np.int64).reshape(-1, 4), np.array(registers, dtype))


@inline
def set_registers(program: Program, registers: Array) -> None:
    for register in range(len(program.registers)):
        store(registers, register * LANES, program.registers[register])


@inline
def run(steps: Array, registers: Array, value: Any) -> Any:
    store(registers, 0, value)
    latest = 0
    for s in range(len(steps)):
        operation, left, right = steps[s, 0], steps[s, 2], steps[s, 3]
        if left != latest:
            value = load(registers, left * LANES)
        if operation == MULTIPLY:
            value = value * load(registers, right * LANES)
        elif operation == EXP2:
            value = exp2(value)
        elif operation == ADD:
            value = value + load(registers, right * LANES)
        elif operation == SUBTRACT:
            value = value - load(registers, right * LANES)
        elif operation == DIVIDE:
            value = value / load(registers, right * LANES)
        elif operation == SQRT:
            value = sqrt(value)
        elif operation == LOG2:
            value = log2(value)
        elif operation == ABSOLUTE:
            value = absolute(value)
        elif operation == MAXIMUM:
            value = maximum(value, load(registers, right * LANES))
        else:
            value = minimum(value, load(registers, right * LANES))
        latest = steps[s, 1]
        store(registers, latest * LANES, value)
    return value
