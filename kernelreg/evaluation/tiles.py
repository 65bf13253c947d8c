"""Compiled values of a profile kernel: one row against a tile of LANES rows at a time.

A tile holds its rows transposed, one line of lanes for each column that they use. The other row is read
as (column, value) pairs, so its zeros cost nothing, and dense and sparse data take the same path.
"""

from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.evaluation.jit import inline, jit
from kernelreg.evaluation.lanes import LANES, absolute, filled, load, maximum, padded, store
from kernelreg.evaluation.program import Program, run, set_registers

# What the profile acts on. DIFFERENCES is a squared distance that needs every entry stored, and
# EXPANSION is |x|² + |y|² − 2x·y.
DOT, DIFFERENCES, EXPANSION, MANHATTAN = range(4)


class Table(NamedTuple):
    """Rows in CSR form, with their norms: L1 for MANHATTAN, else squared L2."""

    starts: Array
    columns: Array
    values: Array
    norms: Array
    measure: int
    width: int


class Weights(NamedTuple):
    """For each row, the sums that it counts in and its weight in each: a CSR matrix."""

    starts: Array
    outputs: Array
    values: Array
    width: int


@jit
def compress(X: Array, centre: Array, table: Table) -> None:
    """Fill the table with the rows of X − centre."""
    starts, columns, values, _, measure, width = table
    stored = 0
    for row in range(len(X)):
        starts[row] = stored
        for column in range(width):
            value = X[row, column] - centre[column]
            columns[stored], values[stored] = column, value
            stored += (value != 0) | (measure == DIFFERENCES)
    starts[len(X)] = stored


@jit
def set_norms(table: Table) -> None:
    for row in range(len(table.norms)):
        total = 0.0
        for k in range(table.starts[row], table.starts[row + 1]):
            value = np.float64(table.values[k])
            total += abs(value) if table.measure == MANHATTAN else value * value
        table.norms[row] = total


@inline
def transpose(table: Table, rows: Array, first: int, tile: Array, at: int, lines: Array) -> None:
    """Write rows[first:first + LANES] into zeroed lines of the tile at offset `at`. Line 0 is the norms."""
    for lane in range(min(LANES, len(rows) - first)):
        row = rows[first + lane]
        tile[at + lane] = table.norms[row]
        for k in range(table.starts[row], table.starts[row + 1]):
            tile[at + lines[table.columns[k]] + lane] = table.values[k]


@inline
def measure_row(table: Table, row: int, tile: Array, at: int, lines: Array) -> Any:
    starts, columns, values, norms, measure, _ = table
    total = filled(tile, 0)
    start, stop = starts[row], starts[row + 1]
    if measure == DIFFERENCES:
        for k in range(start, stop):
            difference = load(tile, at + lines[columns[k]]) - values[k]
            total = total + difference * difference
        return total
    if measure == MANHATTAN:
        for k in range(start, stop):
            line = load(tile, at + lines[columns[k]])
            total = total + (absolute(line - values[k]) - absolute(line))
        return maximum(total + load(tile, at), 0)
    for k in range(start, stop):
        total = total + load(tile, at + lines[columns[k]]) * values[k]
    return total if measure == DOT else maximum(load(tile, at) + norms[row] - total * 2, 0)


@jit
def evaluate(
    program: Program,
    table: Table,
    rows: Array,
    weights: Weights,
    other: Table,
    other_rows: Array,
    scratch: Array,
    lines: Array,
    sums: Array,
    out: Array,
    offset: int,
) -> None:
    """out[o, offset + t] = Σᵢ weights[i, o] · k(table[rows[i]], other[other_rows[t]]), summed in float64.

    Without weights, `sums` gets the values themselves: for each i, a line of len(other_rows), padded.
    `lines` has room for one number a column, and `scratch` for the registers and one tile.
    """
    at = len(program.registers) * LANES
    set_registers(program, scratch)
    unused = LANES  # the line of zeros for every column that the tile does not use
    store(scratch, at + unused, 0)
    for column in range(len(lines)):
        lines[column] = unused
    for first in range(0, len(other_rows), LANES):
        count = min(LANES, len(other_rows) - first)
        if not first or other.measure != DIFFERENCES:
            _claim_lines(other, other_rows, first, count, scratch, at, lines)
        transpose(other, other_rows, first, scratch, at, lines)
        for output in range(len(out)):
            store(sums, output * LANES, 0)
        for i in range(len(rows)):
            values = run(program.steps, scratch, measure_row(table, rows[i], scratch, at, lines))
            if not weights.width:
                store(sums, i * padded(len(other_rows)) + first, values)
                continue
            for k in range(weights.starts[i], weights.starts[i + 1]):
                place = weights.outputs[k] * LANES
                store(sums, place, load(sums, place) + filled(sums, values) * weights.values[k])
        for output in range(len(out)):
            for lane in range(count):
                out[output, offset + first + lane] = sums[output * LANES + lane]


@inline
def _claim_lines(
    table: Table, rows: Array, first: int, count: int, tile: Array, at: int, lines: Array
) -> None:
    """Take the lines back from the tile before, and give a zeroed one to each column that this one uses."""
    for t in range(max(0, first - LANES), first):
        for k in range(table.starts[rows[t]], table.starts[rows[t] + 1]):
            lines[table.columns[k]] = LANES
    store(tile, at, 0)
    free = 2 * LANES
    for t in range(first, first + count):
        for k in range(table.starts[rows[t]], table.starts[rows[t] + 1]):
            if lines[table.columns[k]] == LANES:
                lines[table.columns[k]] = free
                store(tile, at + free, 0)
                free += LANES


@jit
def add_rows(table: Table, rows: Array, weights: Weights, total: Array) -> None:
    """total[o] += Σᵢ weights[i, o] · table[rows[i]]"""
    for i in range(len(rows)):
        for w in range(weights.starts[i], weights.starts[i + 1]):
            line, weight = total[weights.outputs[w]], weights.values[w]
            for k in range(table.starts[rows[i]], table.starts[rows[i] + 1]):
                line[table.columns[k]] += weight * table.values[k]


@jit
def dot_rows(table: Table, rows: Array, vectors: Array, out: Array, offset: int) -> None:
    """out[o, offset + t] = vectors[o] · table[rows[t]]"""
    for output in range(len(out)):
        vector = vectors[output]
        for t in range(len(rows)):
            total = 0.0
            for k in range(table.starts[rows[t]], table.starts[rows[t] + 1]):
                total += vector[table.columns[k]] * table.values[k]
            out[output, offset + t] = total
