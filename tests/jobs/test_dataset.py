import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from kernelreg import InputError, get_kernel
from kernelreg.jobs.dataset import TrainingFile
from kernelreg.tables.columns.roles import MOST_CATEGORIES
from kernelreg.tables.columns.scaling import Scaler
from kernelreg.tables.reading.settings import Reading, Roles
from tests.cli.helpers import written

ROWS = np.arange(600)
BASE = {"size": ROWS % 7 / 2, "label": ROWS % 2}


def dataset(folder, columns, kernel="rbf", scale=None, **roles):
    path = written(folder, columns if isinstance(columns, str) else pd.DataFrame(columns).to_csv(index=False))
    return TrainingFile.read(path, Roles(**roles), Reading()).dataset(get_kernel(kernel), scale)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("PassengerId", ROWS * 3, "left out"),
        ("bird", ROWS + 1, "left out"),
        ("lipid", ROWS * 3, "number"),
        ("name", [f"Bird no. {n}" for n in ROWS], "left out"),
        ("ticket", [f"PC {n}" if n % 4 == 0 else n for n in ROWS], "left out"),
        ("patient_id", ROWS // 3, "left out"),
        ("id", ["" if n == 7 else n * 3 for n in ROWS], "left out"),
        ("store_id", ROWS % 4, "number"),
        ("price_index", ROWS * 3, "number"),
        ("notes", [""] * 600, "left out"),
        ("flag", ROWS % 3 == 0, "category"),
    ],
)
def test_each_column_gets_its_role(tmp_path, name, values, kind):
    assert dataset(tmp_path, {name: values, "other": ROWS % 5} | BASE).columns[name].kind == kind


def test_options_override_roles(tmp_path):
    data = dataset(
        tmp_path, {"id": ROWS, "code": ROWS % 3} | BASE, numeric=["ID"], categorical=["2"], ignore=["size"]
    )
    assert data.layout.feature_names == ["id", "code", "code", "code"]
    assert data.X[4].tolist() == [4, 0, 1, 0]


def test_many_categories_do_not_become_as_many_features(tmp_path):
    assert dataset(tmp_path, {"town": [f"t{n % 150}" for n in ROWS]} | BASE).X.shape[1] == MOST_CATEGORIES + 1


def test_a_stray_word_is_an_error_until_an_option_explains_it(tmp_path):
    columns = BASE | {"size": [*BASE["size"][:-1], "large"]}
    with pytest.raises(InputError, match="line 601, column 'size': 'large'"):
        dataset(tmp_path, columns)
    assert dataset(tmp_path, columns, categorical=["size"]).X.shape[1] == 8


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (ROWS % 6, "classification"),
        (ROWS % 26, "classification"),
        (np.sqrt(ROWS).astype(int), "regression"),
        (ROWS % 5 / 2, "regression"),
        (ROWS, "regression"),
    ],
)
def test_the_target_decides_the_task(tmp_path, target, task):
    assert dataset(tmp_path, BASE | {"label": target}).task == task


def test_rows_without_a_target_are_left_out_and_spellings_merge(tmp_path):
    with pytest.warns(UserWarning, match="2 rows with no 'label', at lines 3, 7. 'NA' counts as missing"):
        data = dataset(tmp_path, "a,label\n1,Yes\n2,NA\n3,yes \n4,no\n5,Yes\n6,\n")
    assert data.y.tolist() == ["Yes", "Yes", "no", "Yes"] and data.source.unlabelled.tolist() == [3, 7]


@pytest.mark.parametrize(
    "labels", [("AS", "EU", "NA"), ("Ca", "K", "Na"), ("1.1", "1.10", "1.2"), ("001", "01", "1")]
)
def test_values_that_only_look_missing_or_alike_stay_apart(tmp_path, labels):
    column = labels * 200
    data = dataset(tmp_path, {"kind": column, "label": column}, categorical=["kind"])
    assert data.y.tolist() == list(column)
    assert sorted(data.X[:3].tolist()) == [[0, 0, 1], [0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("values", [("F", "M", "NA"), ("NO", "YES", "NA"), ("No", "Yes", "Na")])
def test_na_among_other_words_is_missing(tmp_path, values):
    assert "200 missing" in dataset(tmp_path, BASE | {"kind": values * 200}).columns["kind"].detail


@pytest.mark.parametrize(
    "column",
    [
        ["ND" if n % 5 < 3 else n / 2 for n in ROWS],
        [f"fault {n % 8}" if n % 5 == 0 else n / 2 for n in ROWS],
    ],
)
def test_many_strays_do_not_make_measurements_words(tmp_path, column):
    with pytest.raises(InputError, match="line 2, column 'size'"):
        dataset(tmp_path, BASE | {"size": column})


@pytest.mark.parametrize("gap", ["-", ".", "None", "missing"])
def test_the_files_own_mark_for_gaps_holds_among_categories_too(tmp_path, gap):
    rows = "size,sex,label\n1,f,0\n{0},m,1\n3,{0},0\n4,f,1\n5,m,0\n"
    assert np.array_equal(
        dataset(tmp_path, rows.format(gap)).scaled(), dataset(tmp_path, rows.format("")).scaled()
    )
    assert gap in dataset(tmp_path, rows.replace("{0},m", "2,m").format(gap)).columns["sex"].levels


@pytest.mark.parametrize("labels", [("+", "-"), ("Mild", "None")])
def test_a_mark_for_gaps_may_also_be_a_class(tmp_path, labels):
    data = dataset(tmp_path, {"dose": [1, labels[1], 3, 4], "label": labels * 2})
    assert data.y.tolist() == [*labels] * 2


def test_a_word_that_makes_numbers_categories_is_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="line 5, column 'children': '3.' makes these numbers categories"):
        data = dataset(tmp_path, BASE | {"children": ["0", "1", "2", "3+"] * 150})
    assert data.columns["children"].levels == ["0", "1", "2", "3+"]


def test_the_default_target_is_neither_the_text_nor_an_ignored_column(tmp_path):
    reviews = "mood,review\ngood,so fine\nbad,too dull\ngood,a joy\nbad,no fun\n"
    assert dataset(tmp_path, reviews, "spectrum").layout.target == "mood"
    assert dataset(tmp_path, "a,b,c\n1,0,5\n2,1,6\n3,0,7\n", ignore=["c"]).layout.target == "b"


def test_blank_rows_of_a_spreadsheet_are_not_samples(tmp_path):
    source = TrainingFile.read(written(tmp_path, "a,b\n1,2\n,\n,4\n5,6\n"), Roles(), Reading(), "one-class")
    assert source.table.lines.tolist() == [2, 4, 5]


def test_a_fold_does_not_know_the_categories_of_the_rows_it_holds_out(tmp_path):
    data = dataset(tmp_path, "town,label\nAyr,0\nBath,1\nAyr,0\nCork,1\n")
    assert data.scaler.fit(data.X[:3]).transform(data.X[2:]).tolist() == [[1, 0, 0], [0, 0, 0]]


def test_a_class_of_one_row_is_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="line 601.*'ctas'"):
        dataset(tmp_path, BASE | {"label": [*["cats", "dogs"] * 299, "cats", "ctas"]})


def test_each_domain_gets_its_form_of_sample(tmp_path):
    table = "label,note,text,t1,t2\na,x,to be or,1,2\nb,y,not to be,3,\n"
    assert dataset(tmp_path, table, "spectrum").X.tolist() == ["to be or", "not to be"]
    assert dataset(tmp_path, table, "spectrum", text="note").X.tolist() == ["x", "y"]
    assert dataset(tmp_path, table, "jaccard").X[0] == {"to", "be", "or"}
    assert [list(series) for series in dataset(tmp_path, table, "global_alignment").X] == [[1, 2], [3]]


def test_each_part_of_a_kernel_keeps_its_own_domain_and_scaling(tmp_path):
    columns = {
        "colour": ["red", "blue"] * 2,
        "bit": [0, 1, 1, 1],
        "count": [2, 4, 6, 10],
        "size": [1, 1, 5, 5],
        "label": [0, 0, 1, 1],
    }
    data = dataset(
        tmp_path, columns, "on(tanimoto, ['colour', 'bit']) + on(chi2, ['count']) + on(rbf, ['size'])"
    )
    assert data.scaled().tolist() == [
        [0, 1, 0, 0, -1],
        [1, 0, 1, 0.25, -1],
        [0, 1, 1, 0.5, 1],
        [1, 0, 1, 1, 1],
    ]


def test_data_that_is_mostly_zeros_stays_sparse(tmp_path):
    scaled = dataset(tmp_path, "1 1:2\n1 1:6\n-1 1000000:-5\n").scaled()
    assert scaled.shape == (3, 1_000_000) and scaled.data.tolist() == [0.5, 1.5, -1]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("way", "peer"),
    [("standard", StandardScaler()), ("minmax", MinMaxScaler((-1, 1))), ("unit", MinMaxScaler(clip=True))],
)
def test_scaling_is_scikit_learns(seed, way, peer):
    rng = np.random.default_rng(seed)
    X, new = rng.exponential(10.0 ** rng.integers(-6, 9, 4), (2, 40, 4)) * (rng.random((2, 40, 4)) < 0.5)
    expected = peer.fit(X).transform(new)
    assert Scaler([way]).fit(X).transform(new) == pytest.approx(expected)
    unshifted = Scaler([way]).fit(csr_array(X)).transform(csr_array(new)).toarray()
    assert unshifted == pytest.approx(expected - peer.transform(np.zeros((1, 4))))


def test_gaps_constant_columns_and_huge_values():
    X = np.array([[1, 0.1, np.nan, 1e300], [np.nan, 0.1, np.nan, -1e300], [0, 0.1, np.nan, np.nan]])
    assert Scaler(["none"]).fit(X).transform(X)[1].tolist() == [0, 0.1, 0, -1e300]
    assert Scaler(["standard"]).fit(X).transform(X)[0] == pytest.approx([2**0.5, 0, 0, 2**0.5])
