"""Samples of any domain as a few plain arrays, and back. Nothing in them is ever imported or run.

A dense table is `dense`. CSR is `data`, `indices`, `indptr` and `shape`. Anything else is `json` (the bytes
of a list, with a `[tag, ...]` list for each value that JSON lacks) and `bytes` (the numeric arrays in it).
For a bare callable's rows, `passed` takes the place of `json`, and its list holds just their container.
A mixed table is `uses`, and the arrays of each use under its position.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from kernelreg.data.frames import Records
from kernelreg.data.passed import Passed
from kernelreg.data.samples import Array, Samples, count, is_sparse, objects, prefixed, under
from kernelreg.errors import InputError, optional

COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
GRAPHS = ("Graph", "DiGraph", "MultiGraph", "MultiDiGraph")
FRAMES, SPARSE = ("pandas", "polars"), ("csr_array", "csr_matrix", "csc_array", "csc_matrix")
ARRAY_KINDS = "biufcSU"


def pack(samples: Samples) -> dict[str, Array]:
    if isinstance(samples, Records):
        parts = {key: pack(part) for key, part in samples.parts.items()}
        named = {name: a for at, part in enumerate(parts.values()) for name, a in prefixed(at, part).items()}
        return {"uses": np.array(list(parts)), **named}
    if is_sparse(samples):
        csr = samples.tocsr()
        return {"data": csr.data, "indices": csr.indices, "indptr": csr.indptr, "shape": np.array(csr.shape)}
    if isinstance(samples, np.ndarray) and samples.dtype != object:
        return {"dense": samples}
    buffer = bytearray()
    try:
        passed = isinstance(samples, Passed)
        items = [_encode(item, buffer) for item in ([samples.rows] if passed else samples)]
        text = json.dumps(items, separators=(",", ":"))
    except RecursionError:
        raise InputError("A sample that holds itself, or is nested this deeply, cannot be stored.") from None
    key = "passed" if passed else "json"
    return {key: np.frombuffer(text.encode(), np.uint8), "bytes": np.frombuffer(buffer, np.uint8)}


def unpack(arrays: Mapping[str, Array]) -> Samples:
    try:
        if "uses" in arrays:
            records = Records(
                {key: unpack(under(at, arrays)) for at, key in enumerate(arrays["uses"].tolist())}
            )
            if any(count(part) != len(records) for part in records.parts.values()):
                raise ValueError("columns of different lengths")
            return records
        if "dense" in arrays:
            if arrays["dense"].ndim != 2 or arrays["dense"].dtype.kind not in "biuf":
                raise ValueError("not a table of numbers")
            return arrays["dense"]
        for key in arrays.keys() & {"json", "passed"}:
            items = _Reader(arrays["bytes"].tobytes()).decode(["list"] + json.loads(arrays[key].tobytes()))  # noqa: RUF005
            return Passed(*items) if key == "passed" else objects(items)
        return _csr(arrays)
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError, StopIteration) as error:
        raise InputError(f"The stored samples are damaged ({type(error).__name__}: {error}).") from None


def _csr(arrays: Mapping[str, Array]) -> Samples:
    from scipy.sparse import csr_array

    data, indices, starts = arrays["data"], arrays["indices"], arrays["indptr"]
    if data.dtype.kind != "f" or {indices.dtype.kind, starts.dtype.kind} != {"i"}:
        raise ValueError("arrays of the wrong type")
    table = csr_array((data, indices, starts), shape=tuple(arrays["shape"].tolist()))
    # Compiled code trusts the indices, and scipy checks the row starts only if the last is above zero.
    if table.ndim != 2 or (starts[1:] < starts[:-1]).any():
        raise ValueError("rows out of order")
    table.check_format(full_check=True)
    return table


def _encode(value: Any, buffer: bytearray) -> Any:
    def tagged(tag: str, *items: Any) -> list[Any]:
        return [tag, *(_encode(item, buffer) for item in items)]

    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in ARRAY_KINDS:
        if isinstance(value, np.str_):
            return str(value)
        buffer += value.tobytes()
        return (
            ["array", value.dtype.str, *value.shape]
            if isinstance(value, np.ndarray)
            else ["number", value.dtype.str]
        )
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) in COLLECTIONS.values():
        return tagged(type(value).__name__, *value)
    if type(value) is dict:
        return tagged("dict", *(item for pair in value.items() for item in pair))
    if type(value) is bytes:
        return ["bytes", value.hex()]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return tagged("objects", value.shape, list(value.flat))
    if is_sparse(value):
        return tagged("sparse", type(value).__name__, value.dtype.str, pack(value.astype(np.float64)))
    if (library := type(value).__module__.partition(".")[0]) in FRAMES:
        columns = [value[name] for name in value.columns] if hasattr(value, "columns") else [value]
        return tagged(library, hasattr(value, "columns"), *map(_column, columns))
    if hasattr(value, "adj") and hasattr(value, "is_multigraph"):
        edges = value.edges(keys=True, data=True) if value.is_multigraph() else value.edges(data=True)
        kind = GRAPHS[2 * value.is_multigraph() + value.is_directed()]
        return tagged(kind, value.graph, list(value.nodes(data=True)), list(edges))
    raise InputError(
        f"A sample holds a {type(value).__name__}, which cannot be stored without pickle. Give the kernel "
        "text, numbers, arrays, graphs or containers of these, and build such objects in its `prepare`."
    )


def _column(series: Any) -> tuple[Any, str, Array, list[Any]]:
    """Of a data frame: its name, type and values, and any categories."""
    values = series.to_numpy()
    if values.dtype.kind in "mM":
        values = values.astype(str)
    elif values.dtype == object and hasattr(series, "isna"):
        values = series.to_numpy(object, na_value=None)
    return (
        series.name,
        str(series.dtype),
        values,
        list(series.cat.categories) if series.dtype == "category" else [],
    )


def _frame(library: str, whole: bool, *columns: tuple[Any, str, Array, list[Any]]) -> Any:
    module = optional(library, "A model of a data frame")
    if library == "polars":
        series = [module.Series(name, v.tolist() if v.dtype == object else v) for name, _, v, _ in columns]
    else:
        series = [
            module.Series(values, name=name).astype(module.CategoricalDtype(levels) if levels else kind)
            for name, kind, values, levels in columns
        ]
    return module.DataFrame({each.name: each for each in series}) if whole else series[0]


def _sparse(kind: str, dtype: str, arrays: dict[str, Array]) -> Any:
    import scipy.sparse

    return getattr(scipy.sparse, SPARSE[SPARSE.index(kind)])(_csr(arrays).astype(dtype))


class _Reader:
    """Arrays are taken from the bytes in turn, so that no file unpacks to more than it holds."""

    def __init__(self, buffer: bytes) -> None:
        self.buffer, self.position = buffer, 0

    def array(self, code: str, *shape: int) -> Array:
        dtype = np.dtype(str(code))
        if dtype.kind not in ARRAY_KINDS or not all(type(n) is int and 0 <= n < 2**62 for n in shape[:65]):
            raise ValueError("an array of an unknown type or shape")
        values = np.frombuffer(self.buffer, dtype, math.prod(shape[:65]), self.position)
        self.position += values.nbytes
        return values.reshape(shape).copy()

    def decode(self, value: Any) -> Any:
        if isinstance(value, dict):
            raise ValueError("an untagged object")
        if not isinstance(value, list):
            return value
        tag, items = value[0], [self.decode(item) for item in value[1:]]
        if tag in ("array", "number"):
            return self.array(*items) if tag == "array" else self.array(*items)[()]
        if tag == "dict":
            return dict(zip(items[::2], items[1::2], strict=True))
        if tag == "objects":
            return objects(items[1]).reshape(items[0])
        if tag == "sparse" or tag in FRAMES:
            return _sparse(*items) if tag == "sparse" else _frame(tag, *items)
        if tag == "bytes":
            return bytes.fromhex(*items)
        return _graph(tag, *items) if tag in GRAPHS else COLLECTIONS[tag](items)


def _graph(kind: str, attributes: dict[Any, Any], nodes: list[Any], edges: list[Any]) -> Any:
    networkx = optional("networkx", "A model of graphs", "graph")

    graph = getattr(networkx, kind)()
    graph.graph.update(attributes)
    try:
        graph.add_nodes_from(nodes)
        graph.add_edges_from(edges)
    except networkx.NetworkXError as error:
        raise ValueError(error) from None
    return graph
