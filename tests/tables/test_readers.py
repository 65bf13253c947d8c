import csv
import gzip
import io
import random

import numpy as np
import openpyxl
import pytest

from kernelreg import InputError
from kernelreg.tables.columns.values import numbers
from kernelreg.tables.reading import readers, text
from kernelreg.tables.reading.cells import key, number
from kernelreg.tables.reading.readers import read_batches, read_table
from kernelreg.tables.reading.settings import Reading
from tests.cli.helpers import written

CLEAN = "kind,size,mass\nAdélie,1.5,3750\nGentoo,-2.25,\nAdélie,3,4100\nGentoo,4.5,5200\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def content(table):
    """Names, kinds, sizes and masses, with -9 for a gap."""
    values = [np.nan_to_num(numbers(table, name), nan=-9).tolist() for name in table.names[1:3]]
    return table.names[:3], [cell.strip() for cell in table.column(table.names[0])], *values


EXPECTED = (["kind", "size", "mass"], ["Adélie", "Gentoo"] * 2, [1.5, -2.25, 3, 4.5], [3750, -9, 4100, 5200])
SAVED = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("3750", "3.750").replace("4100", "4.100").replace("5200", "5.200"),
    "thousands commas": CLEAN.replace("3750", '"3,750"'),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "title": "Birds of the bay\n\n" + CLEAN,
    "padded title": "Survey,2024,\n,,\n" + CLEAN,
    "group names": "who,what,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n  \n") + ",,\n",
    "spaces": CLEAN.replace(",", " , ").replace("Gentoo", '"Gentoo"'),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "joined files": CLEAN.replace("Adélie,3", "kind,size,mass\nAdélie,3"),
    "NUL padding": CLEAN.replace("Gentoo", "Gentoo\0"),
    "brackets": CLEAN.replace("-2.25", "(2.25)"),
    **{
        f"missing as {word}": CLEAN.replace(",\n", f",{word}\n")
        for word in ("NA", "n/a", "NaN", "?", "-", "NULL", "#DIV/0!", r"\N", "..")
    },
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, how):
    assert content(read_table(written(tmp_path, SAVED[how]))) == EXPECTED


@pytest.mark.parametrize(
    ("saved", "what"),
    [
        (CLEAN.replace("mass\n", "mass\n,cm,g\n"), "line 2.*units"),
        (CLEAN + "Total,6.75,13050\n", "line 6.*totals"),
        (CLEAN + "\nSource: our survey\n", "line 7.*note"),
        (CLEAN.replace("mass\n", "mass\n---,---,---\n"), "line 2.*units"),
    ],
)
def test_rows_of_units_and_totals_are_left_out_with_a_warning(tmp_path, saved, what):
    with pytest.warns(UserWarning, match=what):
        assert content(read_table(written(tmp_path, saved))) == EXPECTED


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Birds")
    for row in [["Title"], [], EXPECTED[0], *zip(*EXPECTED[1:], strict=True)]:
        sheet.append([None if cell == -9 else cell for cell in row])
    book.save(tmp_path / "b.xlsx")
    with pytest.warns(UserWarning, match="'Birds', the largest sheet"):
        table = read_table(tmp_path / "b.xlsx")
    assert content(table) == EXPECTED and table.lines.tolist() == [4, 5, 6, 7]
    with pytest.raises(InputError, match="no sheet 'Fish'"):
        read_table(tmp_path / "b.xlsx", Reading(sheet="Fish"))


@pytest.mark.parametrize(
    ("saved", "names", "rows"),
    [
        ("1.5,2,a\n2.5,3,b\n", ["column 1", "column 2", "column 3"], 2),
        ("  1.0e0  2.0e0\n  3.0e0  4.0e0\n", ["column 1", "column 2"], 2),
        ("ham\thello you\nspam\twin now\nham\tsee you\n", ["column 1", "column 2"], 3),
        ('label\ttext\nham\t"so I said\nspam\twin, now"\n', ["label", "text"], 2),
        ("400,410,label\n0.1,0.2,a\n0.3,0.4,b\n", ["400", "410", "label"], 2),
        ("0,1,2,3\n5,6,7,1\n8,9,9,0\n", ["0", "1", "2", "3"], 2),
        ("400,410,420,kind\n" + "3,2,1,a\n1,2,5,b\n" * 9, ["400", "410", "420", "kind"], 18),
        ("a\tb\nr1\t1\t2\nr2\t3\t4\n", ["column 1", "a", "b"], 2),
        ('"a" "b"\n"1" 0.5 "p"\n"2" 1.5 "q"\n"3" 2 "p"\n', ["column 1", "a", "b"], 3),
        ("loss,a,b\npart,1,2\ntotal,3,4\npart,5,6\ntotal,7,8\n", ["loss", "a", "b"], 4),
        ("loss,a,b\npart,1,p\npart,5,q\ntotal,7,p\n", ["loss", "a", "b"], 3),
        ('x\n1\n""\n', ["x"], 2),
        ("a,a,\n1,2,3\n", ["a", "a (2)", "column 3"], 1),
        ("a,b\nNA,NA\n1,2\n3,4\n", ["a", "b"], 3),
        ('x\n1\n""\n\n3\n', ["x"], 3),
        ("text\nhello there\ngood day\n", ["text"], 2),
    ],
)
def test_the_header_is_found_or_found_to_be_absent(tmp_path, saved, names, rows):
    table = read_table(written(tmp_path, saved))
    assert (table.names, len(table)) == (names, rows)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (CLEAN + "Gentoo,1\n", "line 6: the table has 3 columns, but this row has 2"),
        (CLEAN + "Gentoo,1,2,3\n", "line 6: .* has 4"),
        (CLEAN + '"Gentoo,1,2\nAdélie,1,2\n', "line 6: a quote is not closed"),
        (CLEAN + '"two\nlines",1,2\nGentoo,big,2\n', "line 8, column 'size': 'big'"),
        ('a;b\nx;"1,234"\ny;"2,345"\n', "line 2, column 'b': '1,234' has two readings"),
        ("a;b\nx;950\ny;1.037\n", "line 3, column 'b': '1.037' has two readings"),
        ("k,a,b,c,d\nx,abc,,,\ny,1,2,3,4\nz,5,6,7,8\n", "line 2, column 'a': 'abc'"),
        ("1 1:1\n\n1 2:1 1:1\n", "line 3: not LIBSVM"),
        ("1 1:1\n1 1:inf\n", "line 2: .*infinite"),
        ("1 1:1\n1 2000000000:1\n", "line 2: .*limit"),
        ("a,b\n", "no rows"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged gzip"),
        (b"PK\x03\x04 and no more", "damaged workbook"),
        (random.Random(0).randbytes(3000), "not text"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, saved, message):
    with pytest.raises(InputError, match=message):
        content(read_table(written(tmp_path, saved)))


def test_options_settle_what_the_file_leaves_open(tmp_path):
    path = written(tmp_path, "1:2\nЖ:1,234\nЖ:-999\n".encode("cp1251"))
    for mark, value in ((",", 1.234), (".", 1234)):
        table = read_table(path, Reading(":", mark, "cp1251", header_line=1, missing=["-999"]))
        assert table.column("1") == ["Ж", "Ж"]
        assert numbers(table, "2").tolist() == pytest.approx([value, np.nan], nan_ok=True)


def test_a_missing_word_holds_in_any_spelling(tmp_path):
    table = read_table(written(tmp_path, "a,b\n1,2\n-999.0,nd\n3,4\n"), Reading(missing=["-999", "ND"]))
    assert np.isnan([numbers(table, "a")[1], numbers(table, "b")[1]]).all()


def test_the_targets_name_gives_away_a_header_of_years(tmp_path):
    path = written(tmp_path, "2020,2021\n5,1\n7,2\n")
    assert read_table(path, Reading(expected=["2021"])).names == ["2020", "2021"]
    assert not read_table(written(tmp_path, "5,1\n7,2\n"), Reading(expected=["1"])).headed


def test_an_accent_far_down_the_file_settles_the_encoding(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 64)
    monkeypatch.setattr(text, "FIRST_BLOCK", 64)
    for encoding in ("cp1252", "utf-8"):
        saved = ("kind,size\r\n" + "plain,1\r\n" * 100 + "Adélie,2\r\n").encode(encoding)
        table = read_table(written(tmp_path, saved))
        assert (table.column("kind")[-1], table.lines[-1]) == ("Adélie", 102)


@pytest.mark.parametrize("seed", range(12))
def test_what_the_csv_module_writes_comes_back_in_any_batches(tmp_path, seed):
    rng, saved = random.Random(seed), io.StringIO()
    words = ["a,b", 'say "hi"', "x;y", "two\nlines", "plain", "it's", "naïve"]
    rows = [
        [rng.choice(words), repr(rng.gauss(0, 100)), rng.choice(words)] for _ in range(rng.randint(5, 150))
    ]
    csv.writer(saved, delimiter=rng.choice(",;|\t")).writerows([["u", "v", "w"], *rows])
    batches = read_batches(written(tmp_path, saved.getvalue()), size=rng.randint(1, 100))
    assert [row for table in batches for row in map(list, table.cells.rows())] == rows


def test_libsvm_text(tmp_path):
    path = written(tmp_path, "# notes\n-1\n+1 qid:3 1:0.5 3:2 # more\n")
    table = read_table(path)
    assert table.column("label") == ["-1", "+1"] and table.lines.tolist() == [2, 3]
    assert table.samples.toarray().tolist() == [[0, 0, 0, 0], [0, 0.5, 0, 2]]
    assert [len(batch) for batch in read_batches(path, size=1)] == [1, 1]


def test_npz_files(tmp_path):
    path = tmp_path / "d.npz"
    np.savez(path, X=np.eye(2), y=[1.0, 2.0], X_test=np.ones((1, 2)), y_test=["b"])
    assert read_table(path).column("y") == ["1", "2"]
    assert read_table(path, Reading(testing=True)).samples.tolist() == [[1, 1]]
    faults = {
        "plain arrays": {"X": np.array([{}])},
        "no array named X": {"A": [1]},
        "row 1": {"X": [[1], [np.nan]]},
        "shape": {"X": [[1]], "y": [1, 2]},
    }
    for message, arrays in faults.items():
        np.savez(path, **arrays)
        with pytest.raises(InputError, match=message):
            read_table(path)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "MOST_CELLS", 5)
    monkeypatch.setattr(readers, "MOST_UNPACKED", 1000)
    monkeypatch.setattr(text, "LONGEST_LINE", 1000)
    np.savez_compressed(tmp_path / "z.npz", X=np.zeros((100, 100)))
    paths = {
        "cells": written(tmp_path, CLEAN),
        "longer": written(tmp_path, "a" * 2000, "l"),
        "unpacks": tmp_path / "z.npz",
    }
    for message, path in paths.items():
        with pytest.raises(InputError, match=message):
            read_table(path)


def test_cells():
    written_as = ["1 234,5", "1,234.5", "−3", "$12", "50%", "1_000", "1.2.3", "e5"]
    assert list(map(number, written_as)) == [1234.5, 1234.5, -3, 12, 0.5, None, None, None]
    assert (
        key(" Biscoe.") == key("BISCOE") != key("Dream")
        and key("+1") == key("1.0")
        and key("Bb") != key("BB")
    )
