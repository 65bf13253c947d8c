"""Samples of any domain as a few plain arrays, and back. Nothing in them is ever imported or run.

A dense table is `dense`. CSR is `data`, `indices`, `indptr` and `shape`. Anything else is `json` (the bytes
of a list, with a `[tag, ...]` list for each value that JSON lacks) and `bytes` (the numeric arrays in it).
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from kernelreg.core.data.samples import Array, Samples, is_sparse, objects
from kernelreg.core.errors import InputError

COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
GRAPHS = ("Graph", "DiGraph", "MultiGraph", "MultiDiGraph")
ARRAY_KINDS = "biufcSU"


def pack(samples: Samples) -> dict[str, Array]:
    if is_sparse(samples):
        csr = samples.tocsr()
        return {"data": csr.data, "indices": csr.indices, "indptr": csr.indptr, "shape": np.array(csr.shape)}
    if isinstance(samples, np.ndarray) and samples.dtype != object:
        return {"dense": samples}
    buffer = bytearray()
    try:
        text = json.dumps([_encode(sample, buffer) for sample in samples], separators=(",", ":"))
    except RecursionError:
        raise InputError("A sample that holds itself, or is nested this deeply, cannot be stored.") from None
    return {"json": np.frombuffer(text.encode(), np.uint8), "bytes": np.frombuffer(buffer, np.uint8)}


def unpack(arrays: Mapping[str, Array]) -> Samples:
    try:
        if "dense" in arrays:
            if arrays["dense"].ndim != 2 or arrays["dense"].dtype.kind not in "biuf":
                raise ValueError("not a table of numbers")
            return arrays["dense"]
        if "json" in arrays:
            reader = _Reader(arrays["bytes"].tobytes())
            return objects(reader.decode(["list"] + json.loads(arrays["json"].tobytes())))  # noqa: RUF005
        return _csr(arrays)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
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
    if hasattr(value, "adj") and hasattr(value, "is_multigraph"):
        edges = value.edges(keys=True, data=True) if value.is_multigraph() else value.edges(data=True)
        kind = GRAPHS[2 * value.is_multigraph() + value.is_directed()]
        return tagged(kind, value.graph, list(value.nodes(data=True)), list(edges))
    raise InputError(
        f"A sample holds a {type(value).__name__}, which cannot be stored without pickle. Give the kernel "
        "text, numbers, arrays, graphs or containers of these, and build such objects in its `prepare`."
    )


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
        if tag == "bytes":
            return bytes.fromhex(*items)
        return _graph(tag, *items) if tag in GRAPHS else COLLECTIONS[tag](items)


def _graph(kind: str, attributes: dict[Any, Any], nodes: list[Any], edges: list[Any]) -> Any:
    try:
        import networkx
    except ImportError:
        raise InputError("they are graphs, and networkx is not installed") from None

    graph = getattr(networkx, kind)()
    graph.graph.update(attributes)
    try:
        graph.add_nodes_from(nodes)
        graph.add_edges_from(edges)
    except networkx.NetworkXError as error:
        raise ValueError(error) from None
    return graph
