"""Stand-ins for a function's arguments. They have the shapes and types of real values, and record nodes."""

import operator
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from kernelreg.data.samples import is_sparse
from kernelreg.formula import nodes
from kernelreg.formula.nodes import BOOL, COMPARISONS, FLOAT, LOGICAL, OBJECT, PAIR, Node, apply, constant
from kernelreg.formula.recording import current, fail
from kernelreg.formula.replay import Call, Slot, replay, results
from kernelreg.formula.rewriting import chosen, zipped
from kernelreg.formula.sparse import Entries

# How each of numpy's and Python's functions acts on stand-ins. `functions.py` fills it.
FUNCTIONS: dict[Any, Callable[..., Any]] = {}
SAME_AS = {np.fabs: np.absolute, np.float_power: np.power, np.fmax: np.maximum, np.fmin: np.minimum}
# What an operation is when its result is a truth value. numpy's True + True is True.
ON_TRUTHS: dict[Any, Any] = {
    **dict.fromkeys([np.add, np.bitwise_or, np.maximum], np.logical_or),
    **dict.fromkeys([np.multiply, np.bitwise_and, np.minimum], np.logical_and),
    **dict.fromkeys([np.bitwise_xor, np.logical_xor], np.not_equal),
    **dict.fromkeys([np.absolute, np.positive], np.logical_or),
    np.invert: np.logical_not,
}


class StandIn:
    """`native` is bool, int or float for a Python number. With a `mask`, only some entries count."""

    __array_priority__ = 100

    def __init__(self, node: Node, native: type | None = None, mask: Node | None = None) -> None:
        self.node, self.native, self.mask = node, native, mask

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance`."""
        if self.node.dtype == OBJECT:
            return object
        return self.native or (np.ndarray if self.node.shape else self.node.dtype.type)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        (target,), where = options.pop("out", [None]), options.pop("where", True)
        if method == "outer" and not options:
            inputs = inputs[0][(..., *[None] * len(lifted(inputs[1]).node.shape))], inputs[1]
        elif method == "reduce" and ufunc.reduce in FUNCTIONS and target is None:
            return invoke(ufunc.reduce, inputs, options)
        elif method != "__call__" or options:
            return opaque(getattr(ufunc, method), inputs, options) if target is None else fail("it uses out=")
        result = invoke(ufunc, inputs, {}) if ufunc.signature else operate(ufunc, *inputs)
        result = result if where is True else select(where, result, target)
        if is_stand_in(target):
            return target.becomes(result)
        return result if target is None else fail("it writes into an array of its own")

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return invoke(function, args, options)

    def __getattr__(self, name: str) -> Any:
        node = self.node
        if name.startswith("_"):
            raise AttributeError(name)
        if node.dtype != OBJECT and name in ("shape", "size", "ndim", "dtype") and not self.mask:
            current.get().knows_width |= name in ("shape", "size")
            return getattr(np.broadcast_to(np.zeros((), node.dtype), node.shape), name)
        if node.dtype != OBJECT and name == "T":
            return invoke(np.transpose, (self,), {})
        if node.dtype == OBJECT or not callable(getattr(np.ndarray, name, None)):
            return opaque(getattr, (self, name), {})
        method = getattr(np.ndarray, name)
        return lambda *args, **options: invoke(method, (self, *args), options)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return opaque(operator.call, (self, *args), options)

    def __len__(self) -> int:
        if self.node.dtype == OBJECT or not self.node.shape:
            fail("it loops over a sample, or takes its length")
        return int(self.shape[0])

    def __iter__(self) -> Iterator["StandIn"]:
        return (self[at] for at in range(len(self)))

    def __getitem__(self, index: Any) -> "StandIn":
        node = self.node
        if node.dtype != OBJECT and not self.mask:
            if not stand_ins(index):
                current.get().step()
                single = type(index) is int and len(node.shape) == 1
                positions = range(node.shape[0]) if single else nodes.positions_in(node.shape)
                part = nodes.rearranged(node, np.asarray(positions[index]))
                current.get().shared.update([node, part] if part.shape else [])
                return StandIn(part)
            if is_stand_in(index) and (index.node.dtype, index.node.shape) == (BOOL, node.shape):
                if node.sides | index.node.sides == PAIR:
                    return StandIn(node, mask=index.node)
                return opaque(operator.getitem, (self, index), {}, ragged=True)
        return opaque(operator.getitem, (self, index), {})

    def __setitem__(self, index: Any, value: Any) -> None:
        value = lifted(value)
        whole = is_stand_in(index) and (index.node.dtype, index.node.shape) == (BOOL, self.node.shape)
        if whole and (not value.node.shape or value.mask is index.node):
            self.becomes(select(index, StandIn(value.node), self))
        else:
            self.becomes(opaque(_assigned, (self, index, value), {}))

    def becomes(self, other: "StandIn") -> "StandIn":
        """Change in place, as an array does."""
        if other.node.dtype.kind != self.node.dtype.kind or self.node in current.get().shared:
            fail("it changes an array in place")
        self.node = other.node
        return self

    def __bool__(self) -> bool:
        if self.node.shape not in ((), (1,)):
            fail("it branches on an array")
        condition = truth(self[0] if self.node.shape else self)
        return current.get().branch(condition) if condition.sides else bool(condition.data)

    def __round__(self, digits: int | None = None) -> Any:
        return operate(np.rint, self, python=round) if digits is None else opaque(round, (self, digits), {})

    if TYPE_CHECKING:  # the operators are set below

        def __add__(self, other: Any) -> "StandIn": ...
        def __sub__(self, other: Any) -> "StandIn": ...
        def __mul__(self, other: Any) -> "StandIn": ...
        def __rmul__(self, other: Any) -> "StandIn": ...

    def _needs_a_real_value(self, *args: Any, **options: Any) -> NoReturn:
        fail("it needs a plain value")

    __array__ = __float__ = __int__ = __index__ = __complex__ = _needs_a_real_value
    __hash__ = __str__ = __repr__ = __format__ = __contains__ = _needs_a_real_value


def _define(name: str, ufunc: np.ufunc, reflected: bool = True) -> None:
    python = getattr(operator, f"__{name}__")

    def forward(*operands: Any) -> Any:
        return invoke(ufunc, operands, {}) if ufunc.signature else operate(ufunc, *operands, python=python)

    def in_place(self: StandIn, other: Any) -> Any:
        return self.becomes(forward(self, other)) if self.node.shape else forward(self, other)

    setattr(StandIn, f"__{name}__", forward)
    if reflected:
        setattr(StandIn, f"__r{name}__", lambda self, other: forward(other, self))
        setattr(StandIn, f"__i{name}__", in_place)


for _name, _ufunc in zip(
    ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "xor", "and", "or"],
    [np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.remainder, np.power, np.matmul,
     np.bitwise_xor, np.bitwise_and, np.bitwise_or],
    strict=True,
):  # fmt: skip
    _define(_name, _ufunc)
for _name, _ufunc in zip(
    ["lt", "le", "gt", "ge", "eq", "ne", "neg", "pos", "abs", "invert"],
    [*COMPARISONS, np.negative, np.positive, np.absolute, np.invert],
    strict=True,
):
    _define(_name, _ufunc, reflected=False)


def is_stand_in(value: object) -> bool:
    return type(value) is StandIn


def stand_ins(value: Any) -> list[StandIn]:
    """Those in a value, which may be a nest of lists and tuples."""
    if type(value) in (list, tuple):
        return [found for item in value for found in stand_ins(item)]
    return [value] if is_stand_in(value) else []


def sides_of(value: Any) -> int:
    return int(
        np.bitwise_or.reduce(
            [0, *(each.node.sides | (each.mask or each.node).sides for each in stand_ins(value))]
        )
    )


def lifted(value: Any) -> StandIn:
    if is_stand_in(value):
        return value  # type: ignore[no-any-return]
    if not stand_ins(value):
        if np.asarray(value).dtype.kind not in "biufc":
            fail(f"it works with a {type(value).__name__}")
        return StandIn(constant(value), type(value) if type(value) in (bool, int, float) else None)
    items = [lifted(item).node for item in value]
    if any(item.shape or item.dtype == OBJECT for item in items):
        return opaque(np.array, (value,), {})
    vector = zipped(items) or fail("it makes an array of unlike values")
    return StandIn(vector if vector.shape else apply(np.multiply, vector, constant(np.ones(len(items)))))


def truth(value: Any) -> Node:
    node = lifted(value).node
    if node.dtype == OBJECT:
        return opaque(bool, (value,), {}).node
    return node if node.dtype == BOOL else apply(np.not_equal, node, 0)


@lru_cache(maxsize=1024)
def _result_type(function: Callable[..., Any], *kinds: Any) -> tuple[np.dtype[Any], type | None]:
    """Found by trying the operation on ones of these types."""
    with np.errstate(all="ignore"):
        result = function(*(kind(1) if isinstance(kind, type) else kind.type(1) for kind in kinds))
    if type(result) in (bool, int, float):
        return BOOL if type(result) is bool else FLOAT, type(result)  # Python's integers do not overflow
    return result.dtype, None


def operate(
    ufunc: np.ufunc, *inputs: Any, python: Callable[..., Any] | None = None, math: Any = None
) -> StandIn:
    """An elementwise operation. `python` is the operator or function that was written, if not the ufunc."""
    current.get().step()
    foreign = any(isinstance(v, str | bytes | None) for v in inputs if not is_stand_in(v))
    if foreign or ufunc.nout > 1 or any(each.node.dtype == OBJECT for each in stand_ins(inputs)):
        return opaque(python or ufunc, inputs, {})
    operands = list(map(lifted, inputs))
    dtype, native = _result_type(python or ufunc, *(each.native or each.node.dtype for each in operands))
    args, op = [each.node for each in operands], SAME_AS.get(ufunc, ufunc)
    if dtype == BOOL and (op in ON_TRUTHS or op in LOGICAL):
        op, args = ON_TRUTHS.get(op, op), list(map(truth, operands))
        args *= op.nin // len(args)
    node = apply(op, *args, dtype=dtype, data=math)
    if node.sides == PAIR:
        if any(arg.dtype.kind == "c" for arg in args):
            fail("it works on complex numbers of both samples")
        small = dtype.kind in "iu" and (dtype != np.int64 or node.op is np.power)
        if (small and op not in (np.maximum, np.minimum)) or dtype == np.float16:
            fail(f"it works in {dtype}, which can overflow")
        if op not in (*COMPARISONS, *LOGICAL) and "d" * op.nin + "->d" not in op.types:
            fail(f"it applies {op.__name__} to both samples")
    return StandIn(node, native, _common_mask(operands))


def select(condition: Any, yes: Any, no: Any) -> StandIn:
    operands = [lifted(each) for each in (condition, yes, no)]
    if any(each.node.dtype == OBJECT for each in operands[1:]):
        fail("it chooses between objects")
    return StandIn(chosen(truth(condition), operands[1].node, operands[2].node), mask=_common_mask(operands))


def _common_mask(operands: list[StandIn]) -> Node | None:
    masks = {each.mask for each in operands if each.node.shape}
    return fail("it combines differently chosen entries") if len(masks) > 1 else next(iter(masks), None)


def invoke(function: Any, args: Any, options: dict[str, Any]) -> Any:
    """A call with stand-ins among its arguments."""
    if function in FUNCTIONS and not any(each.node.dtype == OBJECT for each in stand_ins(args)):
        try:
            return FUNCTIONS[function](*args, **options)
        except (TypeError, NotImplementedError):  # options that have no formula
            pass
    return opaque(function, args, options)


def opaque(function: Any, args: Any, options: dict[str, Any], ragged: bool = False) -> StandIn:
    """A call that reads one sample only, recorded to be made again on each row."""
    recording, inputs = current.get(), stand_ins([args, *options.values()])
    if sides_of(inputs) == PAIR:
        fail(f"it gives both samples to {getattr(function, '__name__', 'a function').strip('_')}")
    slots = iter(range(len(inputs)))

    def template(item: Any) -> Any:
        if is_stand_in(item):
            return Slot(next(slots)) if item.node.sides else item.node.data
        return type(item)(map(template, item)) if type(item) in (list, tuple) else item

    call = Call(function, template(tuple(args)), tuple((name, template(v)) for name, v in options.items()))
    args = [each.node for each in inputs if each.node.sides]
    values = replay([arg.args[0] for arg in args], recording.examples)
    found = list(results(call, *(Entries(v) if is_sparse(v) else v for v in values)))
    examples = [each for each in found if not isinstance(each, Exception)]
    if not examples or any(each is None for each in examples):
        fail(
            f"{getattr(function, '__name__', 'a call')} gives no value on a sample that is not to be changed"
        )
    shape, dtype = ((), OBJECT) if ragged else form_of(examples)
    result = nodes.node("call", args, shape, dtype, call)
    if shape:
        recording.guards.append(result.args[0])
    native = type(examples[0])
    return StandIn(result, native if native in (bool, int, float) and dtype != OBJECT else None)


def form_of(examples: Any) -> tuple[nodes.Shape, np.dtype[Any]]:
    """The shape and type that these share, if they are numbers or arrays of numbers."""
    if all(isinstance(each, np.ndarray | np.generic | bool | int | float | complex) for each in examples):
        arrays = [np.asarray(each, float if type(each) is int else None) for each in examples]
        if (
            len({(a.shape, a.dtype.kind) for a in arrays}) == 1
            and arrays[0].dtype.kind in "biufc"
            and arrays[0].size
        ):
            return arrays[0].shape, arrays[0].dtype
    return (), OBJECT


def _assigned(array: Any, index: Any, value: Any) -> Any:
    changed = array.copy()
    changed[index] = value
    return changed
