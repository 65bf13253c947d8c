"""The loops around a formula's machine code: laying rows into tiles, and adding up weighted values.

numba compiles these once for all formulas, since they reach the code by its address.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kernelreg.data.samples import Array
from kernelreg.evaluation.jit import inline, jit
from kernelreg.evaluation.lanes import LANES, filled, load, padded, store

# Rows whose values against one tile are computed at a time, and then added up from the nearest cache.
BURST = 32


class Packed(NamedTuple):
    """All that the code reads of each row.

    The sparse quantities are one CSR matrix, with a band of rows for x's and one for y's in each kind of sum.
    """

    dense: Array
    starts: Array
    columns: Array
    values: Array
    bands: Array  # the first row of each band that is laid into tiles
    sparse_width: int


class Program(NamedTuple):
    address: int
    settings: Array
    constants: Array


class Weights(NamedTuple):
    """For each row, the sums that it counts in and its weight in each: a CSR matrix."""

    starts: Array
    outputs: Array
    values: Array
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.width


class Source(NamedTuple):
    """Where SMO gets a kernel row when it first needs it: from a program if there is one, else a matrix."""

    matrix: Array
    program: Program
    packed: Packed
    rows: Array  # each variable's row there

    @classmethod
    def of_matrix(cls, matrix: Array, rows: Array) -> "Source":
        nothing, none = np.empty(0, matrix.dtype), np.empty(0, np.int64)
        packed = Packed(nothing.reshape(0, 0), none, np.empty(0, np.uint32), nothing, none, 0)
        return cls(matrix, Program(0, none, nothing), packed, rows)


@intrinsic
def _call(_, address, arguments):  # type: ignore[no-untyped-def]
    """The function at this address, on whole numbers and on arrays, which it gets as their addresses."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        word = ir.IntType(64)
        words = [
            builder.ptrtoint(context.make_array(kind)(context, builder, value).data, word)
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.int64)
            for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True)
        ]
        function = ir.FunctionType(ir.VoidType(), [word] * len(words))
        builder.call(builder.inttoptr(values[0], function.as_pointer()), words)

    return types.void(address, arguments), generate


@inline
def run(
    program: Program, packed: Packed, rows: Array, tiles: Any, lines: Array, given: Any, out: Any
) -> None:
    """The tuples are (tiles, their count, their size), (given, stride, block size) and (out, stride)."""
    dense, starts, columns, values, _, _ = packed
    table = dense, dense.shape[1], starts, columns, values, len(dense), rows, len(rows)
    _call(program.address, (program.settings, program.constants, *table, *tiles, lines, *given, *out))


@inline
def lay(packed: Packed, rows: Array, tile: Array, lines: Array) -> None:
    """Write up to LANES rows into a tile. Its sparse lines must be zero. Spare lanes repeat the last row."""
    for lane in range(LANES):
        row = rows[min(lane, len(rows) - 1)]
        numbers = packed.dense[row]
        for column in range(len(numbers)):
            tile[column * LANES + lane] = numbers[column]
        for band in packed.bands:
            for k in range(packed.starts[band + row], packed.starts[band + row + 1]):
                tile[lines[packed.columns[np.uint64(k)]] + np.uint64(lane)] = packed.values[np.uint64(k)]


@inline
def _set_lines(packed: Packed, rows: Array, tile: Array, lines: Array, claim: bool) -> None:
    """Give a zeroed line to each column that these rows use, or take those lines back."""
    unused = packed.dense.shape[1] * LANES
    free = unused + LANES
    for row in rows:
        for band in packed.bands:
            for column in packed.columns[packed.starts[band + row] : packed.starts[band + row + 1]]:
                if not claim:
                    lines[column] = unused
                elif lines[column] == unused:
                    lines[column] = free
                    store(tile, free, 0)
                    free += LANES


@jit
def evaluate(
    program: Program,
    packed: Packed,
    rows: Array,
    other: Packed,
    other_rows: Array,
    given: Array,
    weights: Weights,
    first_weight: int,
    scratch: Array,
    lines: Array,
    values: Array,
    sums: Array,
    out: Array,
    offset: int,
) -> None:
    """out[o, offset + t] += Σᵢ weights[first_weight + i, o] · k(rows[i], other_rows[t]), summed in float64.

    Without weights, `values` gets the values themselves, in padded rows like those of each block in `given`.
    """
    tile, stride, unused = scratch[BURST * LANES :], padded(len(other_rows)), other.dense.shape[1] * LANES
    plane = len(rows) * stride
    store(tile, unused, 0)
    for column in range(len(lines)):
        lines[column] = unused
    for first in range(0, len(other_rows), LANES):
        laid = other_rows[first : first + LANES]
        _set_lines(other, laid, tile, lines, True)
        lay(other, laid, tile, lines)
        if not weights.width:
            run(
                program,
                packed,
                rows,
                (tile, 1, 0),
                lines,
                (given[first:], stride, plane),
                (values[first:], stride),
            )
        else:
            for output in range(weights.width):
                store(sums, output * LANES, 0)
            for start in range(0, len(rows), BURST):
                burst, own = rows[start : start + BURST], given[start * stride + first :]
                run(program, packed, burst, (tile, 1, 0), lines, (own, stride, plane), (scratch, LANES))
                _add_weighted(scratch, weights, first_weight + start, len(burst), sums)
            for output in range(weights.width):
                for lane in range(len(laid)):
                    out[output, offset + first + lane] += sums[output * LANES + lane]
        _set_lines(other, laid, tile, lines, False)


@inline
def _add_weighted(values: Array, weights: Weights, first: int, count: int, sums: Array) -> None:
    if weights.width == 1:  # the sum stays in registers
        total = load(sums, 0)
        for i in range(count):
            for k in range(weights.starts[first + i], weights.starts[first + i + 1]):
                total = total + filled(sums, load(values, i * LANES)) * weights.values[k]
        store(sums, 0, total)
        return
    for i in range(count):
        wide = filled(sums, load(values, i * LANES))
        for k in range(weights.starts[first + i], weights.starts[first + i + 1]):
            place = weights.outputs[k] * LANES
            store(sums, place, load(sums, place) + wide * weights.values[k])


@jit
def add_rows(packed: Packed, rows: Array, weights: Weights, total: Array) -> None:
    """total[o] += Σᵢ weights[i, o] · packed[rows[i]], where the rows are one dense or one sparse vector."""
    for i in range(len(rows)):
        for w in range(weights.starts[i], weights.starts[i + 1]):
            line, weight, numbers = total[weights.outputs[w]], weights.values[w], packed.dense[rows[i]]
            for column in range(len(numbers)):
                line[column] += weight * numbers[column]
            for band in packed.bands:
                for k in range(packed.starts[band + rows[i]], packed.starts[band + rows[i] + 1]):
                    line[packed.columns[k]] += weight * packed.values[k]


@jit
def dot_rows(packed: Packed, rows: Array, vectors: Array, out: Array, offset: int) -> None:
    """out[o, offset + t] = vectors[o] · packed[rows[t]]"""
    for output in range(len(out)):
        vector = vectors[output]
        for t in range(len(rows)):
            total, numbers = 0.0, packed.dense[rows[t]]
            for column in range(len(numbers)):
                total += vector[column] * numbers[column]
            for band in packed.bands:
                for k in range(packed.starts[band + rows[t]], packed.starts[band + rows[t] + 1]):
                    total += vector[packed.columns[np.uint64(k)]] * packed.values[np.uint64(k)]
            out[output, offset + t] = total
