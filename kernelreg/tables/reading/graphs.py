"""A folder of graphs in the TU Dortmund format."""

from pathlib import Path
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, objects
from kernelreg.errors import InputError, optional
from kernelreg.tables.reading.table import Table, frame_of

# networkx takes some 40 times the room of the text.
MOST_BYTES = 2**28


def graph_table(folder: Path) -> Table:
    """Nodes and edges get their numbers from NAME_node_labels.txt and NAME_edge_labels.txt as `label`."""
    if len(found := list(folder.glob("*_graph_indicator.txt"))) != 1:
        raise InputError(
            f"{folder} is a folder, but not one of graphs: that has one NAME_graph_indicator.txt."
        )
    networkx, name = (
        optional("networkx", "A folder of graphs", "graph"),
        found[0].name.removesuffix("graph_indicator.txt"),
    )

    def read(part: str, rows: int | None = None, kind: Any = np.int64, width: int = 1) -> Array | None:
        """None for a file that may be absent, which is one whose rows are known."""
        if not (path := folder / f"{name}{part}.txt").exists() and rows is not None:
            return None
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than the limit, {MOST_BYTES >> 20} MB.")
        lines = path.read_text("utf-8-sig", "replace").strip().splitlines()
        try:
            values = (
                np.loadtxt(lines, kind, delimiter=",", usecols=range(width), ndmin=2)
                if any(lines)
                else np.empty((0, width), kind)
            )
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
        if rows not in (None, len(values)):
            raise InputError(f"{path} has {len(values)} rows, where {rows} are needed.")
        return values if width > 1 else values[:, 0]

    owners: Any = read("graph_indicator")
    edges: Any = read("A", width=2)
    if not len(owners) or not np.array_equal(np.unique(owners), np.arange(1, len(np.unique(owners)) + 1)):
        raise InputError(f"{found[0]} must number the graphs 1, 2, 3 and so on.")
    inside = ((edges >= 1) & (edges <= len(owners))).all(axis=1)
    if not inside.all() or not (inside := np.equal(*owners[edges.T - 1])).all():
        raise InputError(f"{folder / name}A.txt, line {inside.argmin() + 1}: not two nodes of one graph.")
    graphs = [networkx.Graph() for _ in range(owners.max())]
    for node, (owner, own) in enumerate(
        zip(owners.tolist(), _labels(read("node_labels", len(owners)), len(owners)), strict=True), 1
    ):
        graphs[owner - 1].add_node(node, **own)
    for (u, v), own in zip(edges.tolist(), _labels(read("edge_labels", len(edges)), len(edges)), strict=True):
        graphs[owners[u - 1] - 1].add_edge(u, v, **own)
    targets = (read(part, len(graphs), str) for part in ("graph_labels", "graph_attributes"))
    labels = next((each.tolist() for each in targets if each is not None), [""] * len(graphs))
    numbers = np.arange(1, len(graphs) + 1)
    return Table(
        str(folder),
        ["label"],
        frame_of([labels]),
        numbers,
        samples=objects(graphs),
        form="graph",
        unit="graph",
    )


def _labels(values: Array | None, total: int) -> list[dict[str, int]]:
    return [{}] * total if values is None else [{"label": value} for value in values.tolist()]
