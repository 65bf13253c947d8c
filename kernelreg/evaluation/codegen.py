"""Machine code for a listing, through LLVM: one function that gives rows × tiles of kernel values.

A tile holds LANES samples transposed, one line for each column. Each step acts on several vector registers'
worth of a line at once, so that a value never leaves the registers between the data and the result.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, c_int64
from functools import cache, lru_cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import config
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler_lock import global_compiler_lock

from kernelreg.evaluation.lanes import LANES
from kernelreg.evaluation.listing import Step
from kernelreg.evaluation.vector_math import I32, I64, VectorMath

# All are 64-bit integers: addresses, counts, and strides in numbers.
ARGUMENTS = [
    *["settings", "constants", "dense", "width", "starts", "columns", "values", "height"],
    *["rows", "row_count", "tiles", "tile_count", "tile_size", "lines"],
    *["given", "given_stride", "given_size", "out", "out_stride"],
]
STARTS = {np.add.reduce: 0.0, np.multiply.reduce: 1.0, np.maximum.reduce: -np.inf, np.minimum.reduce: np.inf}


class Code(NamedTuple):
    address: int
    engine: Any  # which owns the memory at that address
    call: Callable[..., None]  # from Python, without the GIL


@cache
def _processor() -> tuple[str, str]:
    """As numba sees it, so that its settings hold here too."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return config.CPU_NAME or llvm.get_host_cpu_name(), features


@lru_cache(maxsize=256)
def compiled(steps: tuple[Step, ...], dtype: np.dtype[Any], sharp: bool, careful: bool) -> Code:
    """`sharp` forbids fused multiply-adds. `careful` lets no maximum or minimum lose a NaN."""
    name, features = _processor()
    register = 64 if "+avx512f" in features else 32 if "+avx" in features else 16
    # Enough independent sums to hide an addition's latency, and few enough to leave registers for the rest.
    registers = 8 if sum(step.vector for step in steps) <= 4 and len(steps) < 30 else 4
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64] * len(ARGUMENTS)), "values")
    builder = ir.IRBuilder(function.append_basic_block())
    lanes = min(LANES, registers * register // dtype.itemsize)
    _Writer(VectorMath(builder, dtype, lanes, sharp, careful), steps).write()
    with global_compiler_lock:
        machine = llvm.Target.from_default_triple().create_target_machine(name, features, opt=2, jit=True)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(str(module)), machine)
        engine.finalize_object()
        address = engine.get_function_address("values")
    return Code(address, engine, CFUNCTYPE(None, *[c_int64] * len(ARGUMENTS))(address))


class _Writer:
    def __init__(self, vectors: VectorMath, steps: tuple[Step, ...]) -> None:
        self.v, self.b, self.steps = vectors, vectors.b, steps
        self.argument = dict(zip(ARGUMENTS, self.b.function.args, strict=True))
        self.settings = {
            at: self.read("settings", I64, I64(step.setting))
            for at, step in enumerate(steps)
            if step.setting >= 0
        }

    def address(self, name: str, kind: Any, *offsets: Any) -> Any:
        pointer = self.b.inttoptr(self.argument[name], kind.as_pointer())
        for offset in offsets:
            pointer = self.b.gep(pointer, [offset])
        return pointer

    def read(self, name: str, kind: Any, *offsets: Any) -> Any:
        return self.b.load(self.address(name, kind, *offsets))

    def one(self, name: str, *offsets: Any) -> Any:
        return self.v.broadcast(self.read(name, self.v.number, *offsets))

    def line(self, name: str, *offsets: Any) -> Any:
        return self.b.bitcast(self.address(name, self.v.number, *offsets), self.v.floats.as_pointer())

    def times(self, index: Any, name: str) -> Any:
        return self.b.mul(index, self.argument[name])

    @contextmanager
    def loop(self, start: Any, stop: Any, step: int = 1, totals: list[Any] | None = None) -> Iterator[Any]:
        """Yields the index. `totals` are carried round: the body replaces them, and they hold the results."""
        b, totals = self.b, [] if totals is None else totals
        before, head, body, after = b.block, *(b.append_basic_block() for _ in range(3))
        b.branch(head)
        b.position_at_end(head)
        firsts = [start, *totals]
        index, *carried = phis = [b.phi(first.type) for first in firsts]
        b.cbranch(b.icmp_signed("<", index, stop), body, after)
        b.position_at_end(body)
        totals[:] = carried
        yield index
        for phi, first, later in zip(phis, firsts, [b.add(index, I64(step)), *totals], strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(later, b.block)
        b.branch(head)
        b.position_at_end(after)
        totals[:] = carried

    def write(self) -> None:
        b, argument = self.b, self.argument
        with (
            self.loop(I64(0), argument["row_count"]) as self.i,
            self.loop(I64(0), argument["tile_count"]) as tile,
            self.loop(I64(0), I64(LANES), self.v.floats.count) as lane,
        ):
            self.row = self.read("rows", I64, self.i)
            self.first = self.times(self.row, "width")
            self.tile = b.add(self.times(tile, "tile_size"), lane)
            self.place = b.add(b.mul(tile, I64(LANES)), lane)
            self.done: dict[int, Any] = {}
            for at, step in enumerate(self.steps):
                if not step.vector:
                    self.done[at] = self.step(at, self.done, I64(0))
            out = self.line("out", self.times(self.i, "out_stride"), self.place)
            b.store(self.v.as_floats(self.done[len(self.steps) - 1]), out, align=1)
        b.ret_void()

    def step(self, at: int, done: dict[int, Any], column: Any) -> Any:
        (op, args, _, _), setting, b = self.steps[at], self.settings.get(at), self.b
        if op in STARTS or op == "sparse":
            return self.reduction(at)
        if op == "constant":
            return self.one("constants", setting, column)
        if op == "x":
            return self.one("dense", self.first, setting, column)
        if op == "y":
            return b.load(self.line("tiles", self.tile, b.mul(b.add(setting, column), I64(LANES))), align=1)
        if op == "given":
            offsets = self.times(setting, "given_size"), self.times(self.i, "given_stride"), self.place
            return b.load(self.line("given", *offsets), align=1)
        if isinstance(op, str) and op.startswith("entry"):
            return self.entries[op]
        for arg in args:
            if arg not in done:
                done[arg] = self.step(arg, done, column)
        values = [done[arg] for arg in args]
        if op == "table":
            return self.v.interpolated(self.address("constants", self.v.number, setting), *values)
        return self.v.apply(op, *values)

    def reduction(self, at: int) -> Any:
        (op, (term,), _, _), setting, b = self.steps[at], self.settings[at], self.b
        bounds, totals = (I64(0), setting), [self.v.floats(STARTS.get(op, 0.0))]
        if op == "sparse":  # the kinds of sparse sums lie one below the other: x's rows, then y's
            top = b.add(self.times(b.mul(setting, I64(2)), "height"), self.row)
            bounds = self.read("starts", I64, top), self.read("starts", I64, top, I64(1))
        with self.loop(*bounds, totals=totals) as column:
            if op == "sparse":
                value, column = self.one("values", column), b.zext(self.read("columns", I32, column), I64)
                line = self.line("tiles", self.tile, b.zext(self.read("lines", I32, column), I64))
                self.entries = {
                    "entry x": value,
                    "entry y": b.load(line, align=1),
                    "entry zero": value.type(0.0),
                }
            combine = np.add if op == "sparse" else op.__self__
            totals[0] = self.v.apply(combine, totals[0], self.step(term, dict(self.done), column))
        return totals[0]
