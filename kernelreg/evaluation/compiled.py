"""The evaluator of a formula: its rows packed for its machine code."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kernelreg.data.samples import Array, Bundle, is_sparse, spans
from kernelreg.evaluation import bits, codegen, tiles
from kernelreg.evaluation.evaluator import Blocks, Evaluator, settled
from kernelreg.evaluation.lanes import LANES, address, aligned, padded
from kernelreg.evaluation.listing import listed
from kernelreg.evaluation.lowering import BLAS_FROM, Given, Lowering, ties
from kernelreg.evaluation.numbering import Numbering
from kernelreg.evaluation.tiles import BURST, Packed, Program, Source, Weights
from kernelreg.formula.formula import Formula
from kernelreg.formula.nodes import Node, measure
from kernelreg.formula.sparse import Entries, as_dense, require_room
from kernelreg.parallel.threads import spread

# Up to this many nanoseconds, a value is quicker to compute than to keep in a cache.
CHEAP_UP_TO = 1.6
# SMO computes its own rows from the working set's tiles. With more lines they would leave the L2 cache.
MOST_LINES = 320
# Nanoseconds in one thread's task. Handing it over takes about a sixth of that.
TASK = 3e5
# BLAS repacks both operands for each product, which only a large one repays.
BLAS_TILES, BLAS_ROWS, BLAS_TASK = (2**12, 2**18), 384, 2e6
# Numbers that are converted at a time.
CHUNK = 2**17

_NO_WEIGHTS = Weights(np.empty(0, np.int64), np.empty(0, np.uint32), np.empty(0), 0)


@dataclass(slots=True)
class Encoded:
    """Some rows of a packed table, and those rows of the operands of its given blocks."""

    packed: Packed
    terms: Bundle
    rows: Array
    operands: dict[tuple[Any, Node], Any]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Array | slice) -> "Encoded":
        operands = {key: values[index] for key, values in self.operands.items()}
        return Encoded(self.packed, self.terms, self.rows[index], operands)


def compiled(
    formula: Formula, own: Blocks, terms: Bundle, precision: str, blas_from: int = BLAS_FROM
) -> "Compiled | None":
    """None if the formula cannot be computed in this precision."""
    lowering = Lowering(formula, terms, precision, blas_from)
    if not (root := lowering.lowered()):
        return None
    return (Exact if precision == "exact" else Compiled)(
        formula, own, terms, precision, root, lowering.stored
    )


class Compiled(Evaluator):
    """Computes reductions, the rest of the formula and the weighted sum in one pass through the registers.

    It takes the kernel to be symmetric. A value that it cannot vouch for is NaN.
    """

    def __init__(
        self,
        formula: Formula,
        own: Blocks,
        terms: Bundle,
        precision: str,
        root: Node,
        stored: dict[Node, float],
    ) -> None:
        """`root` is the formula lowered, and `stored` has the usual length of each sparse sum in it."""
        super().__init__(own, terms, np.float32 if precision == "float32" else np.float64)
        self.formula, self.precision, self.root = formula, precision, root
        self.listing = listing = listed(root, stored, single=precision == "float32")
        self.code = codegen.compiled(tuple(listing.steps), self.dtype, listing.sharp, precision == "exact")
        with np.errstate(over="ignore"):
            constants = np.concatenate([[], *listing.constants]).astype(self.dtype)
        self.program = Program(self.code.address, np.array(listing.settings, np.int64), constants)
        self._program = address(self.program.settings), address(constants)
        self.threaded = all(block.data.threaded for block in formula.blocks)
        self.cost = listing.cost * self.dtype.itemsize / 4
        # For a plain dot product, a weighted sum of kernel rows is one product with a weighted sum of rows.
        self.linear = (
            not listing.givens and (found := measure(formula.root)) is not None and found[0] == "x·y"
        )
        self.cheap = self.linear or (not listing.givens and listing.cost <= CHEAP_UP_TO)
        self.tile, self.tallest = int(TASK / self.cost), 2**62
        if listing.givens:
            self.tile, self.tallest = (
                max(BLAS_TILES[0], min(int(BLAS_TASK / self.cost), BLAS_TILES[1])),
                BLAS_ROWS,
            )
        self.used = [self._used(pair) for pair in listing.sparse]

    def _used(self, pair: tuple[Node, Node]) -> Numbering | None:
        """The columns of its own rows, where most columns of a sparse quantity are not among them."""
        if pair[0].shape[0] <= 2**16 or pair in self.listing.weighted:
            return None
        tables = self.formula.quantities(list({*pair}), self.terms)
        return Numbering(np.concatenate([_entries(table).indices for table in tables]))

    # Encoding

    def encode(self, terms: Bundle) -> Encoded:
        listing, height = self.listing, len(terms)
        if any(map(is_sparse, terms.parts)):
            require_room(height, listing.width)
        dense = np.empty((height, listing.width), self.dtype)
        products = {(g.kind, u) for g in listing.givens if isinstance(g.kind, str) for u in g[1:]}
        operands: dict[tuple[Any, Node], Any] = {
            (kind, u): bits.blank(height, u.shape[0])
            if kind == "bits"
            else np.empty((height, *u.shape), self.dtype)
            for kind, u in products
        }
        sparse = list(dict.fromkeys(u for pair in listing.sparse for u in pair))
        wanted = [*listing.dense, *(u for _, u in operands), *sparse]

        def convert(part: slice) -> dict[Node, Any]:
            known = dict(
                zip(wanted, self.formula.quantities(wanted, terms if whole else terms[part]), strict=True)
            )
            with np.errstate(over="ignore", invalid="ignore"):
                for u, first in listing.dense.items():
                    dense[part, first : first + math.prod(u.shape)] = as_dense(known[u]).reshape(
                        -1, math.prod(u.shape)
                    )
                for (kind, u), table in operands.items():
                    table[part] = bits.packed(as_dense(known[u])) if kind == "bits" else as_dense(known[u])
            return {u: _entries(known[u]) for u in sparse}

        numbers = sum(part.size for part in terms.parts[1:] if hasattr(part, "size"))
        parts = spans(height, max(64, CHUNK * height // (numbers + 1))) or [slice(0, 0)]
        whole = len(parts) == 1
        packed = self._packed(dense, spread(convert, parts))
        for given in listing.givens:
            if (given.kind, given.x) not in operands:
                operands[given.kind, given.x] = self.formula.quantities([given.x], terms)[0]
        return Encoded(packed, terms, np.arange(height), operands)

    def _packed(self, dense: Array, chunks: list[dict[Node, Any]]) -> Packed:
        sizes, bands, width = [np.zeros(1, np.int64)], list[int](), 0
        columns, values = [np.empty(0, np.uint32)], [np.empty(0, self.dtype)]
        for pair, used in zip(self.listing.sparse, self.used, strict=True):
            for side, quantity in enumerate(pair):
                if side and quantity is pair[0]:  # one band serves both sides
                    sizes.append(np.zeros(len(dense), np.int64))
                    continue
                for table in (chunk[quantity] for chunk in chunks):
                    sizes.append(np.diff(table.indptr))
                    columns.append(width + (table.indices if used is None else used(table.indices)))
                    values.append(table.data)
            bands.append((2 * len(bands) + (pair[0] is not pair[1])) * len(dense))
            width += pair[0].shape[0] if used is None else used.size + 1
        with np.errstate(over="ignore"):
            numbers = np.concatenate(values, dtype=self.dtype)
        places = np.concatenate(columns, dtype=np.uint32, casting="unsafe")
        return Packed(
            dense, np.concatenate(sizes).cumsum(), places, numbers, np.array(bands, np.int64), width
        )

    def encode_weights(self, weights: Any) -> Any:
        if isinstance(weights, np.ndarray):
            return Weights(
                np.arange(len(weights) + 1), np.zeros(len(weights), np.uint32), weights[:, 0].copy(), 1
            )
        starts, outputs = weights.indptr.astype(np.int64), weights.indices.astype(np.uint32)
        return Weights(starts, outputs, weights.data.copy(), weights.shape[1])

    # Values

    def source(self, rows: Array) -> Source | None:
        packed = self.rows.packed
        if self.listing.givens or packed.dense.shape[1] + packed.sparse_width > MOST_LINES:
            return None
        return Source(np.empty((0, 0), self.dtype), self.program, packed, rows)

    def values(self, A: Encoded, B: Encoded) -> Array:
        if len(A) < len(B) and (self.listing.sparse or self.listing.givens):
            return self._values(B, A).T  # tiles of sparse rows are slow to lay, and BLAS is quicker so too
        return self._values(A, B)

    def _values(self, A: Encoded, B: Encoded) -> Array:
        values = aligned(len(A) * padded(len(B)), self.dtype)
        if self.listing.sparse:
            self._evaluate(A, B, _NO_WEIGHTS, 0, values, np.empty((0, 0)), 0)
        else:
            self.run(A.packed.dense, np.ascontiguousarray(A.rows), self.laid(B), values, self._given(A, B))
        return np.reshape(values, (len(A), padded(len(B))))[:, : len(B)]

    def laid(self, B: Encoded) -> Array:
        """Its dense numbers as tiles × columns × lanes. Spare lanes repeat the last row."""
        rows = B.rows.take(np.arange(padded(len(B))).reshape(-1, LANES), mode="clip")
        shape = len(rows), self.listing.width, LANES
        laid: Array = aligned(math.prod(shape), self.dtype).reshape(shape)
        laid[:] = B.packed.dense.take(rows, axis=0).transpose(0, 2, 1)
        return laid

    def run(self, dense: Array, rows: Array, laid: Array, out: Array, given: Array | None = None) -> None:
        """These rows of a table against tiles, for code with no sparse sums. All arrays are contiguous."""
        (count, width, _), stride = laid.shape, len(laid) * LANES
        self.code.call(
            *(*self._program, address(dense), width, 0, 0, 0, 0),
            *(address(rows), len(rows), address(laid), count, width * LANES, 0),
            *(0 if given is None else address(given), stride, len(rows) * stride, address(out), stride),
        )

    def _given(self, A: Encoded, B: Encoded) -> Array:
        given = np.empty((len(self.listing.givens), len(A), padded(len(B))), self.dtype)
        for block, each in zip(given, self.listing.givens, strict=True):
            block[:, len(B) :] = 0
            _give(each, A.operands[each.kind, each.x], B.operands[each.kind, each.y], block[:, : len(B)])
        return given

    def add_sums(
        self, A: Encoded, weights: Weights, rows: slice, B: Encoded, out: Array, columns: slice
    ) -> None:
        self._evaluate(A, B, weights, rows.start, np.empty(0, self.dtype), out, columns.start)

    def sums(self, A: Encoded, weights: Weights, B: Encoded) -> Array:
        if not self.linear or (weights.width - 1) * LANES > len(A):
            return super().sums(A, weights, B)
        vectors = np.zeros((weights.width, A.packed.dense.shape[1] + A.packed.sparse_width))
        tiles.add_rows(A.packed, A.rows, weights, vectors)
        out, parts = (
            np.empty((weights.width, len(B))),
            spans(len(B), self.tile // (weights.width * LANES) + 1),
        )
        spread(lambda part: tiles.dot_rows(B.packed, B.rows[part], vectors, out, part.start), parts)
        return out.T

    def _evaluate(
        self,
        A: Encoded,
        B: Encoded,
        weights: Weights,
        first_weight: int,
        values: Array,
        out: Array,
        offset: int,
    ) -> None:
        packed, given = B.packed, self._given(A, B)
        lines = packed.sparse_width
        if lines > 4096:  # a wide tile needs only as many lines as it has entries
            longest = (
                np.diff(packed.starts[band + B.rows + [[0], [1]]], axis=0).max(initial=0)
                for band in packed.bands
            )
            lines = min(lines, LANES * int(sum(longest)))
        scratch = aligned((BURST + packed.dense.shape[1] + 1 + lines) * LANES, self.dtype)
        tiles.evaluate(
            *(self.program, A.packed, A.rows, packed, B.rows, given.ravel(), weights, first_weight, scratch),
            *(
                np.empty(packed.sparse_width, np.uint32),
                values,
                aligned(weights.width * LANES, np.float64),
                out,
                offset,
            ),
        )


class Exact(Compiled):
    """In float64, and for any kernel. numpy, and then the kernel's own code, settle what is left in doubt."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.linear = self.cheap = False
        self.tile, self.tallest = self.tile if self.listing.givens else Evaluator.tile, Evaluator.tallest
        self.has_ties = bool(ties(self.formula.root, "exact"))

    def source(self, rows: Array) -> None:
        return None

    encode_weights, add_sums = Evaluator.encode_weights, Evaluator.add_sums

    def values(self, A: Encoded, B: Encoded, settle: bool = True) -> Array:
        """Without `settle`, Python is not asked: for rows that were made up."""
        values = self._values(A, B)
        with np.errstate(all="ignore"):
            if np.isfinite(values.sum()):
                return values
        rows, columns = np.divmod(np.flatnonzero(~np.isfinite(values)), len(B))
        for part in spans(len(rows), 1024):
            a, b = A.terms[A.rows[rows[part]]], B.terms[B.rows[columns[part]]]
            found = (
                settled(self.formula, self.blocks, a, b, not self.has_ties)
                if settle
                else self.formula.paired(a, b)
            )
            values[rows[part], columns[part]] = found
        return values


def _give(given: Given, A: Any, B: Any, out: Array) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        if given.kind == "blas":
            np.matmul(A, B.T, out=out)
        else:
            out[:] = bits.shared_bits(A, B.T.copy()) if given.kind == "bits" else given.kind.block(A, B)


def _entries(values: Any) -> Any:
    if isinstance(values, Entries):
        return values.table
    stored = np.flatnonzero(values != 0)
    starts = np.searchsorted(stored, np.arange(len(values) + 1) * values.shape[1])
    return _Stored(
        values.ravel()[stored],
        stored - np.repeat(np.arange(len(values)) * values.shape[1], np.diff(starts)),
        starts,
    )


class _Stored(NamedTuple):
    data: Array
    indices: Array
    indptr: Array
