import csv
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kernelreg
from tests.cli.helpers import PENGUINS, STEPS, cli, error, written


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "penguins.model"
    cli("train", PENGUINS, "--target", "species", "--probability", "--model", path)
    return path


def trained(folder, content, *options):
    assert cli("train", written(folder, content, "train"), "--model", folder / "m", *options).status == 0
    return folder / "m"


def test_python_and_the_command_agree_and_the_score_goes_to_stderr(model):
    frame, loaded, outcome = pd.read_csv(PENGUINS), kernelreg.load(model), cli("predict", model, PENGUINS)
    for X in (frame, frame.drop(columns="species").to_numpy(), PENGUINS):
        assert loaded.predict(X).tolist() == outcome.out.split()
    assert f"({(frame.species == outcome.out.split()).sum()}/344)" in outcome.err


def test_columns_are_matched_by_name(model, tmp_path):
    frame = pd.read_csv(PENGUINS).iloc[:, :0:-1].assign(extra="x")
    frame.rename(columns=lambda name: name.replace("_", " ").title()).to_csv(
        tmp_path / "d", sep=";", decimal=","
    )
    assert cli("predict", model, tmp_path / "d") == (0, cli("predict", model, PENGUINS).out, "")
    frame.drop(columns="island").to_csv(tmp_path / "d")
    assert "'island'" in error("predict", model, tmp_path / "d")


def test_every_row_gets_a_prediction(model, tmp_path):
    header = PENGUINS.read_text().splitlines()[0]
    rows = "\n,Atlantis,49,15,220,5500,,2008\n,,,,,,,\n\nEmperor,Dream,NA,?,-,3500,MALE,2007\n,,,,,,,\n"
    outcome = cli("predict", model, written(tmp_path, header + rows))
    assert outcome.out.split()[0] == "Gentoo" and len(outcome.out.split()) == 3 and "(0/1)" in outcome.err


@pytest.mark.parametrize(
    ("content", "warned"),
    [
        ('Message\nsee you, then\n"win" cash, win, now\nsee you at 10:30\n', False),
        ('message\n"see you, then"\n"win cash\nwin now"\nsee you\n', False),
        ("see you, then\nwin cash, win now\nsee you\n", True),
        (",message\n0,see you then\n1,win cash\n2,see you\n", False),
        ("Inbox\n\nmessage\nsee you, then\nwin cash\nsee you\n", False),
        ("id,message\n1,see you then\n2,win cash\n3,see you\n", False),
        ('ham,"see you, then"\nspam,win cash\nham,see you\n', False),
    ],
)
def test_a_model_of_text_takes_a_plain_list(tmp_path, content, warned):
    rows = "label,message\n" + "ham,see you then\nspam,win cash now\n" * 2
    outcome = cli("predict", trained(tmp_path, rows, "--kernel", "spectrum"), written(tmp_path, content))
    assert outcome.out.split() == ["ham", "spam", "ham"] and ("no header" in outcome.err) == warned


def test_a_table_without_the_column_of_text_is_not_taken_for_a_list(tmp_path):
    model = trained(tmp_path, "label,message\n" + "ham,see you\nspam,win cash\n" * 2, "--kernel", "spectrum")
    assert "'message'" in error("predict", model, written(tmp_path, "id,body\na,see you\nb,win\n"))


def test_one_column_of_decimal_commas_is_not_two_columns(tmp_path):
    assert cli("predict", trained(tmp_path, STEPS), written(tmp_path, "x\n0,5\n4,5\n")) == (0, "0\n1\n", "")


def test_a_file_saved_like_the_training_file_has_its_decimal_mark(tmp_path):
    model = trained(tmp_path, "mass;size;y\n1;0,5;0\n2;1,5;0\n1.100;0,5;1\n1.300;1,5;1\n")
    assert cli("predict", model, written(tmp_path, "mass;size\n1.200;1\n")).out == "1\n"
    assert cli("predict", model, written(tmp_path, "mass,size\n1.200,1\n")).out == "0\n"


def test_a_class_may_be_spelled_like_a_gap(tmp_path):
    content = STEPS.replace(",0", ",null").replace(",1", ",alt")
    assert "--not-missing" in error("train", written(tmp_path, content))
    outcome = cli("predict", trained(tmp_path, content, "--not-missing", "null"), written(tmp_path, content))
    assert outcome.out.split() == ["null"] * 3 + ["alt"] * 3 and "(6/6)" in outcome.err


def test_probabilities_and_decision_values(model, tmp_path):
    loaded, options = kernelreg.load(model), ("predict", model, PENGUINS, "--probability", "--decision")
    expected = np.hstack([loaded.predict_proba(PENGUINS), loaded.decision_function(PENGUINS)])
    printed = [line.split("\t")[1:] for line in cli(*options).out.splitlines()]
    assert np.array_equal(np.array(printed, float), expected)
    assert json.loads(cli(*options, "--json").out.splitlines()[0])["probability Adelie"] == expected[0, 0]
    cli(*options, "--output", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["decision Gentoo"].to_numpy() == pytest.approx(expected[:, 5])


@pytest.mark.parametrize(
    "labels", [("+1", "-1"), ("007", "1.0"), ("0.5", "2.5"), ("+", "-"), ("a", "A"), ("Été", "None")]
)
def test_labels_keep_their_spelling(tmp_path, labels):
    model = trained(tmp_path, "x,y\n" + "".join(f"{x},{labels[x > 2]}\n" for x in range(6)))
    assert cli("predict", model, written(tmp_path, "x\n0\n5\n")).out.split() == list(labels)


def test_labels_stay_text_in_a_terminal_and_in_a_spreadsheet(tmp_path):
    labels = ["=1+1", "-1", "\x1b[2J", "two\nlines"]
    model = trained(
        tmp_path, "x,y\n" + "".join(f'{x},"{label}"\n' * 2 for x, label in enumerate(labels)), "-C", 100
    )
    data = written(tmp_path, "x\n0\n1\n2\n3\n")
    assert cli("predict", model, data).out.splitlines() == ["=1+1", "-1", "\\x1b[2J", "two\\nlines"]
    cli("predict", model, data, "-o", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["prediction", "'=1+1", *labels[1:]]


def test_the_model_remembers_libsvm_index_base_and_width(tmp_path):
    model = trained(tmp_path, "1 0:5 1:7 2:9\n-1 0:1 1:1 2:2\n", "--scale", "none")
    expected = kernelreg.SVC().fit([[5, 7, 9], [1, 1, 2]], [1, -1]).decision_function([[0, 7, 0]])[0]
    for row in ("1 1:7", "1:7", "1 1:7 5:1"):
        outcome = cli("predict", model, written(tmp_path, row), "--decision")
        assert float(outcome.out.split()[1]) == pytest.approx(expected)
        assert ("left out" in outcome.err) == ("5:1" in row)


@pytest.mark.parametrize(
    ("content", "message"),
    [("1 0:1 1:1", "has index 0"), ("1 1:1 3:1 4:1", "has index 3"), ("1,2,3,4\n5,6,7,8", "takes 2")],
)
def test_a_wrong_width_is_refused(tmp_path, content, message):
    model = trained(tmp_path, "1 1:5 2:7\n-1 1:1 2:1\n")
    assert message in error("predict", model, written(tmp_path, content), "-o", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_a_model_fitted_in_python_predicts_files(tmp_path):
    frame = pd.DataFrame({"a": [0.5, 1, 4, 5], "b": [9, 8, 1, 2], "label": ["p", "p", "q", "q"]})
    named = make_pipeline(StandardScaler(), kernelreg.SVC()).fit(frame[["b", "a"]], frame.label)
    bare = kernelreg.SVC().fit(frame[["a", "b"]].to_numpy(), frame.label)
    text = kernelreg.SVC(kernel="spectrum(k=1)").fit(["pp", "qq"], ["p", "q"])
    for model, content in (
        (named, frame),
        (bare, frame),
        (text, frame.assign(a=frame.label * 3)[["label", "a"]]),
    ):
        kernelreg.save(model, tmp_path / "m")
        outcome = cli("predict", tmp_path / "m", written(tmp_path, content.to_csv(index=False)))
        assert outcome[:2] == (0, "p\np\nq\nq\n")
        assert outcome.err.startswith("accuracy 100% (4/4); baseline 50.0% (always p)\n")


def test_a_model_never_runs_the_file_that_its_kernel_came_from(tmp_path):
    code = "open(__file__ + '.ran', 'w').close()\ndef dot(x, y):\n    return x @ y\n"
    spec = f"{written(tmp_path, code, 'mine.py')}:dot"
    model, data = trained(tmp_path, STEPS, "--kernel", spec), written(tmp_path, STEPS)
    (tmp_path / "mine.py.ran").unlink()
    assert "needs the kernel 'dot'" in error("predict", model, data)
    assert not (tmp_path / "mine.py.ran").exists()
    assert cli("predict", model, data, "--kernel", spec).out.split() == list("000111")
