from collections import Counter

import networkx as nx
import pytest
from numpy.testing import assert_allclose

from kernelreg import SVC, InputError, get_kernel
from kernelreg.builtin.graphs import WeisfeilerLehman
from kernelreg.data.samples import objects
from tests.builtin.samples import by_definition, samples


def subtree(graph, node, depth):
    if not depth:
        return repr(graph.nodes[node].get("label"))
    return repr((subtree(graph, node, depth - 1), sorted(subtree(graph, n, depth - 1) for n in graph[node])))


@pytest.mark.parametrize("iterations", [0, 1, 3])
def test_weisfeiler_lehman_counts_shared_subtrees(iterations):
    X = [
        *samples("graph"),
        nx.grid_2d_graph(2, 3),
        nx.DiGraph([(0, 1), (1, 2), (2, 2)]),
        nx.path_graph("abc"),
    ]
    counts = [Counter(subtree(g, node, depth) for node in g for depth in range(iterations + 1)) for g in X]
    expected = by_definition(lambda a, b: sum(a[key] * b[key] for key in a), counts)
    assert_allclose(get_kernel("weisfeiler_lehman", iterations=iterations).gram(X), expected)


def test_the_label_attribute_can_be_chosen_and_must_be_hashable():
    a, b = nx.Graph(), nx.Graph()
    a.add_node(0, atom="C", position=[0, 1])
    b.add_node(0, atom="N")
    assert get_kernel("weisfeiler_lehman(label='atom')").gram([a, b]).tolist() == [[4, 0], [0, 4]]
    with pytest.raises(InputError, match="Row 1"):
        get_kernel("weisfeiler_lehman(label='position')").gram([b, a])


@pytest.mark.filterwarnings("ignore")
def test_matches_grakel():
    grakel = pytest.importorskip("grakel")
    X = [graph for graph in samples("graph", 30) if len(graph) > 1 and nx.is_connected(graph)]
    expected = grakel.WeisfeilerLehman(n_iter=3).fit_transform(grakel.graph_from_networkx(X, "label"))
    assert_allclose(get_kernel("weisfeiler_lehman").gram(X), expected)


def test_a_graph_changed_after_fit_is_counted_afresh():
    for X in ([nx.path_graph(2)], objects([nx.path_graph(2)])):
        fitted = get_kernel("weisfeiler_lehman(iterations=0)").fit(X)
        X[0].add_node(2)
        assert fitted.gram(X) == 9


@pytest.mark.parametrize("spec", ["weisfeiler_lehman", "normalized(weisfeiler_lehman)"])
def test_a_fit_counts_the_training_set_once(spec, monkeypatch):
    X, sizes, patterns = samples("graph", 100), [], WeisfeilerLehman.patterns
    monkeypatch.setattr(WeisfeilerLehman, "patterns", lambda k, X: sizes.append(len(X)) or patterns(k, X))
    SVC(kernel=spec).fit(X, [0, 1] * 50)
    assert sizes.count(100) == 1


def with_bonds(graphs):
    for graph in graphs:
        for u, v, own in graph.edges(data=True):
            own["bond"] = (3 * u + 3 * v + len(graph)) % 2
    return graphs


def test_weisfeiler_lehman_with_edge_labels():
    def tree(graph, node, depth):
        if not depth:
            return repr(graph.nodes[node].get("label"))
        around = sorted(
            (own["bond"], tree(graph, n, depth - 1)) for _, n, own in graph.edges(node, data=True)
        )
        return repr((tree(graph, node, depth - 1), around))

    X = with_bonds([*samples("graph"), nx.MultiGraph([(0, 1), (0, 1), (1, 3)]), nx.DiGraph([(0, 1), (1, 3)])])
    counts = [Counter(tree(g, node, depth) for node in g for depth in range(3)) for g in X]
    expected = by_definition(lambda a, b: sum(a[key] * b[key] for key in a), counts)
    assert_allclose(get_kernel("weisfeiler_lehman(iterations=2, edge_label='bond')").gram(X), expected)
    with pytest.raises(InputError, match=r"Row 0 lacks the edge attribute 'order'.*'bond'"):
        SVC(kernel="weisfeiler_lehman(edge_label='order')").fit(X[-2:], [0, 1])


def test_shortest_path():
    X = [
        *samples("graph"),
        nx.Graph(),
        nx.DiGraph([(0, 1), (1, 2), (2, 2)]),
        nx.MultiGraph(["ab", "ab", "cd"]),
    ]
    counts = [
        Counter(
            (g.nodes[u].get("label"), g.nodes[v].get("label"), length)
            for u, lengths in nx.all_pairs_shortest_path_length(g)
            for v, length in lengths.items()
            if length
        )
        for g in X
    ]
    expected = by_definition(lambda a, b: sum(a[key] * b[key] for key in a), counts)
    assert_allclose(get_kernel("shortest_path").gram(X), expected)
    with pytest.raises(InputError, match="pairs of nodes"):
        get_kernel("shortest_path").gram([nx.empty_graph(12_000)])
