import json

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array

from kernelreg import InputError
from kernelreg.data.packing import pack, unpack
from kernelreg.data.samples import objects
from tests.builtin.samples import samples

PLAIN = [
    *(
        "",
        "é\0\ud800",
        b"\0",
        None,
        True,
        2**70,
        -0.0,
        0.1,
        float("inf"),
        np.float32(0.1),
        frozenset([(1, "a")]),
    ),
    *(
        {1: [2, (3,)], "list": {4}},
        ["dict", 1],
        np.arange(6).reshape(2, 3).T,
        np.empty((0, 2)),
        np.array(["ab"]),
    ),
]


def test_plain_objects_come_back_with_their_types():
    assert repr(unpack(pack(objects(PLAIN))).tolist()) == repr(PLAIN)


def test_tables():
    X = samples("real")
    assert (unpack(pack(X)) == X).all()
    assert (unpack(pack(csr_array(X))).toarray() == X).all()


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_graphs_keep_their_attributes(kind):
    graph = kind([((0, 1), "b", {"bond": 2}), ("b", (0, 1), {"bond": 1.5})], name="water")
    graph.add_node(7, label=("C", 1))
    (restored,) = unpack(pack(objects([graph])))
    assert type(restored) is kind
    assert nx.utils.graphs_equal(restored, graph)


def test_what_cannot_be_stored_is_refused():
    loop = []
    loop.append(loop)
    for sample in (object(), np.array([object()]), loop):
        with pytest.raises(InputError, match="cannot be stored"):
            pack(objects([sample]))


@pytest.mark.parametrize(
    "text",
    [
        *map(
            json.dumps,
            ([["array", "O", 1]], [["array", "<f8", 10**9]], [["array", "<f8", -1]], [["print"]], [[]]),
        ),
        *map(
            json.dumps,
            ([["set", ["list"]]], [["Graph", 1, 2, 3]], [["array", "<f8", 1], ["array", "<f8", 1]]),
        ),
        "[" * 10_000,
        "{}",
    ],
    ids=range(10),
)
def test_damaged_objects_are_refused(text):
    with pytest.raises(InputError, match="damaged"):
        unpack({"json": np.frombuffer(text.encode(), np.uint8), "bytes": np.zeros(8, np.uint8)})


@pytest.mark.parametrize(
    "damage",
    [{"indices": [0, 9]}, {"indices": [-1, 0]}, {"indptr": [0, 9, 0]}, {"shape": [3, 2]}, {"data": ["a"]}],
)
def test_damaged_sparse_rows_are_refused(damage):
    with pytest.raises(InputError, match="damaged"):
        unpack(pack(csr_array(np.eye(2))) | {name: np.array(values) for name, values in damage.items()})
