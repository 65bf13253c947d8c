"""Each format gives the model that the same data gives as plain text or in Python."""

import bz2
import csv
import io
import lzma
import random

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from scipy.io import arff

import kernelreg
from kernelreg import InputError
from kernelreg.tables.columns.values import numbers
from kernelreg.tables.reading import grids, readers, text
from kernelreg.tables.reading.readers import read_batches, read_table
from tests.cli.helpers import PENGUINS, cli, error, summary, written

rng = np.random.default_rng(0)


def decisions(folder, train, *options, new=None):
    outcome = cli("train", train, "--model", folder / "m", *options)
    assert outcome.status == 0, outcome.err
    lines = cli("predict", folder / "m", new or train, "--decision").out.splitlines()
    return np.array([line.split("\t")[1:] for line in lines], float)


@pytest.mark.parametrize("form", ["bz2", "xz", "parquet"])
def test_the_same_table_in_another_wrapping(tmp_path, form):
    if form == "parquet":
        pl.read_csv(PENGUINS, null_values="NA").write_parquet(tmp_path / "d")
    else:
        written(tmp_path, {"bz2": bz2, "xz": lzma}[form].compress(PENGUINS.read_bytes()), "d")
    assert (
        decisions(tmp_path, tmp_path / "d", "--target", 1) == decisions(tmp_path, PENGUINS, "--target", 1)
    ).all()
    assert "damaged" in error("train", written(tmp_path, (tmp_path / "d").read_bytes()[:-40]))


ARFF = """% A remark
@RELATION birds
@attribute 'body mass' NUMERIC
@attribute kind {1, 2, 3}
@attribute class {'not so', rare}

@DATA
1.5,1,'not so'
?,3,rare
% another
-2,2,?
"""


def test_arff(tmp_path):
    table, (expected, _) = read_table(written(tmp_path, ARFF)), arff.loadarff(io.StringIO(ARFF))
    np.testing.assert_array_equal(numbers(table, "body mass"), expected["body mass"])
    assert table.column("class") == [label.decode() for label in expected["class"]]
    assert table.lines.tolist() == [8, 9, 11] and list(table.categorical) == ["kind", "class"]
    more = read_table(written(tmp_path, ARFF + "{0 4, 2 rare}\n3, 2 , 'it\\'s, so' % why\n"))
    assert [[cell.strip() for cell in row] for row in more.cells.rows()[3:]] == [
        ["4", "1", "rare"],
        ["3", "2", "it's, so"],
    ]
    for line in ("1,2\n", "{7 1}\n"):
        assert "line 12" in error("train", written(tmp_path, ARFF + line))


def test_fasta(tmp_path):
    sequences, labels = ["".join(rng.choice(list("ACGT"), 30)) for _ in range(20)], ["x", "y"] * 10
    records = [
        f">{label} more words\n{s[:20]}\n{s[20:].lower()}\n\n"
        for label, s in zip(labels, sequences, strict=True)
    ]
    expected = kernelreg.SVC(kernel="gapped").fit(sequences, labels).decision_function(sequences)
    assert decisions(tmp_path, written(tmp_path, "".join(records)), "--kernel", "gapped")[
        :, 0
    ] == pytest.approx(expected)
    outcome = cli(
        "predict", tmp_path / "m", written(tmp_path, f">seq1 a\n{sequences[0]}\n"), "--keep", "header"
    )
    assert outcome[1:] == ("seq1 a\tx\n", "")
    assert "line 3: no sequence" in error("train", written(tmp_path, ">a\nAC\n>b\n>c\nGT\n"))


def test_ts(tmp_path):
    series, labels = [rng.normal(size=(2 + at % 3, 5)).round(2) for at in range(12)], ["1", "2"] * 6
    rows = [
        ":".join([*(",".join(map(str, channel)) for channel in x.T), y])
        for x, y in zip(series, labels, strict=True)
    ]
    content = "# notes\n@problemName toy\n@classLabel true 1 2\n@data\n" + "\n".join(rows)
    given = kernelreg.series(series, time_axis=1)
    expected = kernelreg.SVC(kernel="global_alignment").fit(given, labels).decision_function(given)
    assert decisions(tmp_path, written(tmp_path, content))[:, 0] == pytest.approx(expected)
    assert "unequal lengths" in error("train", tmp_path / "data.csv", "--kernel", "rbf")
    assert "line 17" in error("train", written(tmp_path, content + "\n1,2:3:1"))
    assert "line 17 has 1 channels" in error("train", written(tmp_path, content + "\n1,2:1"))


def test_a_folder_of_graphs(tmp_path):
    graphs = [(nx.path_graph if at % 2 else nx.cycle_graph)(3 + at // 2) for at in range(10)]
    whole = nx.disjoint_union_all(graphs)
    files = {
        "A": [f"{u + 1}, {v + 1}" for u, v in whole.to_directed().edges],
        "graph_indicator": [at + 1 for at, graph in enumerate(graphs) for _ in graph],
        "node_labels": [node % 2 for graph in graphs for node in graph],
        "graph_labels": [-1, 1] * 5,
    }
    (folder := tmp_path / "toy").mkdir()
    for part, lines in files.items():
        written(folder, "".join(f"{line}\n" for line in lines), f"TOY_{part}.txt")
    for graph in graphs:
        nx.set_node_attributes(graph, {node: node % 2 for node in graph}, "label")
    expected = kernelreg.SVC(kernel="shortest_path").fit(graphs, [-1, 1] * 5).decision_function(graphs)
    assert decisions(tmp_path, folder, "--kernel", "shortest_path")[:, 0] == pytest.approx(expected)
    assert "weisfeiler_lehman" in summary("train", folder)["kernel"]
    written(folder, "1, 2\n1, 40\n", "TOY_A.txt")
    assert "line 2: not two nodes of one graph" in error("train", folder)


def test_a_gram_file(tmp_path):
    X = rng.normal(size=(30, 3))
    K, y, order = X @ X.T, np.where(X[:, 0] > 0, 1, -1), rng.permutation(24)

    def lines(rows, serial):
        pairs = (" ".join(f"{j + 1}:{K[i, j]}" for j in range(24)) for i in rows)
        return "".join(f"{y[i]} 0:{serial(i)} {text}\n" for i, text in zip(rows, pairs, strict=True))

    train, new = (
        written(tmp_path, lines(order, lambda i: i + 1)),
        written(tmp_path, lines(range(24, 30), lambda _: "?"), "n"),
    )
    expected = kernelreg.SVC(kernel="linear").fit(X[:24], y[:24]).decision_function(X[24:])
    assert decisions(tmp_path, train, "--kernel", "precomputed", new=new)[:, 0] == pytest.approx(
        expected, abs=1e-6
    )
    for command in ("train", "tune"):
        assert (
            summary(command, train, "--kernel", "precomputed", "--cv", 3)["scores"]["cross_validation"][
                "accuracy"
            ]
            > 0.7
        )
    assert "--kernel precomputed" in error("train", train)
    kernelreg.save(kernelreg.SVC(kernel="precomputed").fit(K[:24, :24], y[:24]), tmp_path / "m")
    assert cli("predict", tmp_path / "m", new).out.split() == np.where(expected > 0, "1", "-1").tolist()


def test_libsvm_labels_and_indices(tmp_path):
    cli("train", written(tmp_path, "1 1:5\n-1 1:-5\n"), "--model", tmp_path / "m")
    for mark in ("?", "UNK"):
        assert cli("predict", tmp_path / "m", written(tmp_path, f"{mark} 1:4\n"))[1:] == ("1\n", "")
    assert "several labels" in error("train", written(tmp_path, "1,2 1:3 2:1\n1 1:2\n"))
    assert "above the limit" in error("train", written(tmp_path, f"1 1:3 {2**63}:1\n"))


def test_tables_that_spaces_part(tmp_path):
    words = "".join(f"A{i % 3} B{i % 4} {i} C{i % 2} D{i % 5}\n" for i in range(20))
    assert read_table(written(tmp_path, words)).cells.row(1) == ("A1", "B1", "1", "C1", "D1")
    cars = "".join(f'{i}.5   {i % 3}   {i}00.  {i % 2}\t"car no {i}"\n' for i in range(1, 20))
    assert read_table(written(tmp_path, cars)).cells.row(0) == ("1.5", "1", "100.", "1", "car no 1")


def test_a_class_before_a_series_is_the_target(tmp_path):
    frame = pd.DataFrame(rng.normal(size=(20, 30))).assign(kind=[1, 2] * 10).iloc[:, ::-1]
    result = summary("train", written(tmp_path, frame.to_csv(sep="\t", header=False, index=False)))
    assert (result["task"], result["target"]) == ("classification", "column 1")


def test_a_quoted_cell_keeps_its_spaces(tmp_path):
    table = read_table(written(tmp_path, 'a,b\n"size 12"" , big" ,1\nplain,2\n'))
    assert table.column("a") == ['size 12" , big', "plain"]


def test_merged_cells_and_hidden_sheets(tmp_path):
    book = openpyxl.Workbook()
    for row in [["A title"], ["site", "u", "v"], ["Ayr", 1, 2], [None, 3, None], ["Bath", 5, 6]]:
        book.active.append(row)
    for cells in ("A1:C1", "A3:A4", "B4:C4"):
        book.active.merge_cells(cells)
    lookup = book.create_sheet("codes")
    lookup.sheet_state, lookup["E40"], lookup["A1"] = "hidden", 1, 1
    book.save(tmp_path / "b.xlsx")
    assert read_table(tmp_path / "b.xlsx").cells.rows() == [
        ("Ayr", "1", "2"),
        ("Ayr", "3", "3"),
        ("Bath", "5", "6"),
    ]


@pytest.mark.parametrize("seed", range(40))
def test_polars_splits_as_the_csv_module_does(tmp_path, monkeypatch, seed):
    draw, content = random.Random(seed), io.StringIO()
    words = ["plain", "", "a,b", 'say "hi"', "x;y", "two\nlines", "total", "u", "é"][: draw.randint(2, 9)]
    rows = [
        [draw.choice(words[:1] * 30 + words), str(draw.random()), draw.choice(words[:3])] for _ in range(400)
    ]
    writer = csv.writer(
        content, delimiter=draw.choice(",;|\t"), quoting=draw.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    )
    writer.writerows([["u", "v", "w"], *rows, ["last", "1", "row"]])
    path, taken, add = written(tmp_path, content.getvalue()), [], grids.Grid.add_plain
    whole = read_table(path)
    monkeypatch.setattr(grids.Grid, "add_plain", lambda *given: taken.append(add(*given)) or taken[-1])
    for name in ("FIRST_BLOCK", "BLOCK"):
        monkeypatch.setattr(text, name, draw.randint(50, 300))
    batches = list(read_batches(path, size=draw.randint(1, 500)))
    assert [list(row) for table in batches for row in table.cells.rows()][:-1] == rows
    assert np.concatenate([table.lines for table in batches]).tolist() == whole.lines.tolist()
    assert any(taken)


@pytest.mark.parametrize("row", ["1,2", "1,2,3,4", '1,"2"x,3'])
def test_a_bad_row_far_down_is_found(tmp_path, row):
    lines = ["a,b,c", *["1.5,2,3", "1,2,4"] * 10_000, row, "4,5,3"]
    assert "line 20002" in error("train", written(tmp_path, "\n".join(lines)))


def test_each_format_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "MOST_CELLS", 4)
    pl.DataFrame({"a": range(9)}).write_parquet(parquet := io.BytesIO())
    for content in (ARFF, ">a\nACGT\n" * 9, "@problemName a\n@data\n" + "1,2,3\n" * 9, parquet.getvalue()):
        with pytest.raises(InputError, match="more than 4 cells"):
            read_table(written(tmp_path, content))
