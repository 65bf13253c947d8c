"""Tables as people have them: nothing leaks, no score flatters, and a new file's oddities are noticed."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kernelreg
from kernelreg.jobs.dataset import TrainingFile
from kernelreg.jobs.folds import folds_of
from kernelreg.tables.reading.settings import Reading, Roles
from tests.cli.helpers import cli, error, summary, written

rng = np.random.default_rng(0)
N = 240
U, V = rng.normal(size=(2, N)).round(3)
LABEL = np.where(U + 0.3 * V > 0, "good", "bad")


def saved(folder, name="data.csv", /, **columns):
    return written(folder, pd.DataFrame(columns).to_csv(index=False), name)


def trained(folder, *options, **columns):
    assert cli("train", saved(folder, "train.csv", **columns), "--model", folder / "m", *options).status == 0
    return folder / "m"


def roles(result):
    return {column["name"]: column["role"] for column in result["columns"]}


# Folds


@pytest.mark.parametrize(("name", "spelled"), [("id", "{}"), ("PatientID", "P{:03}"), ("Subject", "{}")])
def test_an_identifier_that_repeats_groups_the_folds(tmp_path, name, spelled):
    person = rng.permutation(np.arange(N) // 4)
    traits, label = rng.normal(size=(4, 60))[:, person], rng.integers(2, size=60)[person]
    file = saved(
        tmp_path, **{name: map(spelled.format, person)}, **dict(zip("abcd", traits, strict=True)), label=label
    )
    result = summary("tune", file, "--grid", "C=100", "--grid", "gamma=3")
    assert repr(name) in result["folds"] and roles(result)[name] == "left out"
    assert result["scores"]["training"]["accuracy"] == 1 and result["best_score"] < 0.75


def test_named_groups_and_times(tmp_path):
    site, day = rng.choice(list("pqrstu"), N), rng.integers(1, 29, N)
    file = saved(tmp_path, site=site, when=[f"2020-02-{d:02}" for d in day], u=U, label=LABEL)
    splits = folds_of(TrainingFile.read(file, Roles(group="site"), Reading()), 3).splits
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(N))
    assert all(set(site[inside]).isdisjoint(site[held]) for inside, held in splits)
    splits = folds_of(TrainingFile.read(file, Roles(time="when"), Reading()), 4).splits
    assert all(day[inside].max() < day[held].min() for inside, held in splits)
    assert day[splits[-1][1]].max() == 28 and min(len(held) for _, held in splits) > N / 8
    assert "later rows" in cli("train", file, "--time", "when", "--cv", 3).out
    assert roles(summary("train", file, "--group", "site"))["site"] == "left out"
    assert "7 different values of 'site'" in error("train", file, "--group", "site", "--cv", 7)


@pytest.mark.parametrize(
    ("name", "role"), [("rownames", "left out"), ("CaseNumber", "left out"), ("day", "number")]
)
def test_a_column_that_numbers_the_rows(tmp_path, name, role):
    file = saved(tmp_path, u=U, **{name: 1000 + rng.permutation(N)}, label=LABEL)
    assert roles(summary("train", file))[name] == role


def test_row_weights(tmp_path):
    weights = rng.integers(0, 5, N)
    file = saved(tmp_path, u=U, v=V, label=rng.permutation(LABEL), w=weights)
    result = summary("train", file, "--weight", "w", "--model", tmp_path / "m")
    frame = pd.read_csv(file)
    own = make_pipeline(StandardScaler(), kernelreg.SVC()).fit(
        frame[["u", "v"]], frame.label, svc__sample_weight=weights
    )
    assert cli("predict", tmp_path / "m", file).out.split() == own.predict(frame[["u", "v"]]).tolist()
    assert result["scores"]["training"]["accuracy"] == pytest.approx(
        own.score(frame[["u", "v"]], frame.label, weights)
    )
    assert "line 2, column 'w'" in error("train", saved(tmp_path, u=U, label=LABEL, w=-1), "--weight", "w")


def test_a_regression_is_tuned_in_each_folds_own_unit(tmp_path):
    target = U + 0.1 * V
    target[0] = 1e4  # which would make ε wider than all the other rows' spread
    file = saved(tmp_path, u=U, target=target)
    tuned = summary(
        "tune", file, "--grid", "C=1", "--gamma", 0.5, "--cv", 4, "--scoring", "neg_mean_absolute_error"
    )
    plain = summary("train", file, "--gamma", 0.5, "--cv", 4)
    assert -tuned["best_score"] == pytest.approx(plain["scores"]["cross_validation"]["mae"], rel=1e-4)


# Scores


def test_scores_beside_their_baselines(tmp_path):
    label = np.where(rng.random(N) < 0.04 + 0.1 * (U > 0.5), "bad", "good")
    train, test = saved(tmp_path, u=U, v=V, label=label), saved(tmp_path, "t.csv", u=V, v=U, label=label)
    outcome = cli("train", train, "--test", test)
    assert f"baseline {np.mean(label == 'good'):.1%}" in outcome.out
    assert "'bad' is never predicted" in outcome.err and "--class-weight balanced" in outcome.err
    result = summary("tune", train, "--test", test, "--class-weight", "balanced", "--model", tmp_path / "m")
    model, score = kernelreg.load(tmp_path / "m"), result["scores"]["test"]
    found = model.predict(test)
    assert (result["scoring"], result["baseline_score"]) == ("balanced_accuracy", 0.5)
    assert result["test_score"] == pytest.approx(metrics.balanced_accuracy_score(label, found))
    assert score["balanced_accuracy"] == pytest.approx(result["test_score"])
    assert list(score["recall"].values()) == pytest.approx(metrics.recall_score(label, found, average=None))
    assert score["auc"] == pytest.approx(metrics.roc_auc_score(label, model.decision_function(test)))


def test_training_rows_never_pass_as_held_out(tmp_path, monkeypatch):
    np.savez(tmp_path / "x.npz", X=np.c_[U, V], y=LABEL)
    assert "no X_test" in error("train", tmp_path / "x.npz", "--test", tmp_path / "x.npz")
    file, copy = (saved(tmp_path, name, u=U, v=V, target=U * V) for name in ("a.csv", "b.csv"))
    outcome = cli("train", file, "--test", copy)
    assert "Held-out" not in outcome.out and "holds the training rows" in outcome.err
    drawn = []
    monkeypatch.setattr("kernelreg.plots.write", lambda figure, _: drawn.append(figure.axes[0]))
    cli("train", file, "--plot", tmp_path / "p.png")
    cli(
        "train",
        file,
        "--plot",
        tmp_path / "p.png",
        "--test",
        saved(tmp_path, u=V[:30], v=U[:30], target=U[:30]),
    )
    assert "training rows" in drawn[0].get_title() and "held-out rows" in drawn[1].get_title()
    assert len(drawn[1].collections[0].get_offsets()) == 30


# Columns

DAYS = pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(0, 1400, N), "D")
SEASONAL = np.cos(DAYS.day_of_year / 58.1) + (DAYS.day_of_week > 4) / 2
SPELLINGS = ["%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y%m%d"]
SPELLINGS += ["%Y-%m-%dT%H:%M:%SZ", "%a, %d %b %Y %I:%M %p", "%Y-%m-%d %H:%M:%S.%f"]


def test_dates_in_any_spelling_are_trend_season_and_weekday(tmp_path):
    model = trained(tmp_path, date=DAYS, u=U, target=SEASONAL)
    assert summary("train", tmp_path / "train.csv", "--cv", 4)["scores"]["cross_validation"]["r2"] > 0.85
    expected = cli("predict", model, tmp_path / "train.csv").out
    for spelling in SPELLINGS:
        file = saved(tmp_path, date=DAYS.strftime(spelling), u=U, target=SEASONAL)
        assert cli("predict", model, file).out == expected, spelling
        assert roles(summary("train", file))["date"] == "date", spelling
    serials = saved(tmp_path, date=(DAYS - pd.Timestamp("1899-12-30")).days, u=U, target=SEASONAL)
    assert (
        cli("predict", model, serials).out == expected and roles(summary("train", serials))["date"] == "date"
    )
    frame = pd.DataFrame({"u": U, "date": DAYS})
    assert kernelreg.load(model).predict(frame) == pytest.approx(list(map(float, expected.split())))


def test_an_ambiguous_date_is_an_error_until_something_settles_it(tmp_path):
    early = DAYS.day <= 12
    file = saved(tmp_path, date=DAYS[early].strftime("%d/%m/%Y"), target=SEASONAL[early])
    assert "--dates dmy" in error("train", file)
    model = trained(tmp_path, date=DAYS, target=SEASONAL)
    assert "ambiguous" in error("predict", model, file)
    expected = cli("predict", model, file, "--dates", "dmy").out
    assert (
        cli("predict", trained(tmp_path, date=DAYS.strftime("%d/%m/%Y"), target=SEASONAL), file).out
        == expected
    )
    assert "line 3, column 'date': '2021-02-30'" in error(
        "predict", model, saved(tmp_path, date=["", "2021-02-30"], u=1)
    )


def test_a_time_of_day(tmp_path):
    hours = rng.integers(24, size=N)
    file = saved(tmp_path, at=[f"{h}:30" for h in hours], label=(hours < 5) | (hours > 21))
    assert summary("train", file, "-C", 100)["scores"]["training"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [
        ("{}%", "{} %", "{}"),
        ("{} g", "{}g", "{} kg"),
        ("{} g", "{} g", "{}"),
        ("{}", "${}", "{}%"),
        ("${}", "{}", "€{}"),
    ],
)
def test_a_unit_must_stay_the_same(tmp_path, first, same, other):
    mass = (10 + U).round(2)
    model = trained(tmp_path, mass=map(first.format, mass), v=V, label=LABEL)
    assert kernelreg.load(model)[0].feature_names == ["mass", "v"]
    expected = cli("predict", model, tmp_path / "train.csv").out
    assert cli("predict", model, saved(tmp_path, mass=map(same.format, mass), v=V)).out == expected
    assert "line 2, column 'mass'" in error(
        "predict", model, saved(tmp_path, mass=map(other.format, mass), v=V)
    )


def test_codes_are_not_units_and_mixed_units_are_an_error(tmp_path):
    assert (
        roles(summary("train", saved(tmp_path, rank=["1st", "3rd", "3rd"] * 80, label=LABEL)))["rank"]
        == "category"
    )
    mixed = [f"{3000 + at} g" if at != 5 else "3.1 kg" for at in range(N)]
    assert "line 7, column 'mass': '3.1 kg' has another unit" in error(
        "train", saved(tmp_path, mass=mixed, label=LABEL)
    )


def test_that_a_value_is_missing_is_a_feature(tmp_path):
    file = saved(tmp_path, dose=np.where(LABEL == "bad", np.nan, V), other=V[::-1], label=LABEL)
    assert summary("train", file, "--cv", 3)["scores"]["cross_validation"]["accuracy"] > 0.98


# Prediction


@pytest.mark.parametrize("words", [("1", "0"), ("yes", "no"), ("TRUE", "FALSE"), ("Y", "N")])
def test_truth_values_in_another_spelling(tmp_path, words):
    model = trained(tmp_path, flag=U > 0, v=V, label=LABEL)
    assert cli("predict", model, saved(tmp_path, flag=np.where(U > 0, *words), v=V))[1:] == (
        cli("predict", model, tmp_path / "train.csv").out,
        "",
    )


def test_odd_rows_are_predicted_and_counted_but_a_renamed_column_is_an_error(tmp_path):
    sex = np.where(U > 0, "female", "male")
    model = trained(tmp_path, sex=sex, v=V, label=LABEL)
    outcome = cli("predict", model, saved(tmp_path, sex=["other"] * 3 + [*sex[3:]], v=[1e3, *V[1:]]))
    assert len(outcome.out.split()) == N
    assert "never saw: 3 rows in 'sex'" in outcome.err and "training range: 1 row in 'v'" in outcome.err
    assert "column 'sex'" in error("predict", model, saved(tmp_path, sex=np.where(U > 0, "F", "M"), v=V))


def test_kept_columns_are_unchanged(tmp_path):
    model, ids = trained(tmp_path, u=U, label=LABEL), ["007", "1.10", "NA", "a,b", "=A1"]
    file = saved(tmp_path, ref=ids, u=U[:5])
    assert [
        line.split("\t")[0] for line in cli("predict", model, file, "--keep", "ref").out.splitlines()
    ] == ids
    assert (
        json.loads(cli("predict", model, file, "--keep", "ref", "--json").out.split("\n")[0])["ref"] == "007"
    )
    cli("predict", model, file, "--keep", "ref", "-o", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False).ref.tolist() == [
        *ids[:4],
        "'=A1",
    ]


def test_all_bad_rows_are_reported_in_one_go(tmp_path, monkeypatch):
    model = trained(tmp_path, u=U, v=V, label=LABEL)
    lines = (tmp_path / "train.csv").read_text().splitlines()
    lines[3], lines[100], lines[200] = "1,oops,bad", "1,2", "inf,2,bad"
    file = written(tmp_path, "\n".join(lines))
    monkeypatch.setattr("kernelreg.tables.reading.readers.read_batches.__defaults__", (None, 100))
    for message in (error("predict", model, file), error("train", file)):
        assert all(place in message for place in ("line 4, column 'v'", "line 101:", "line 201, column 'u'"))
    message = error("predict", model, saved(tmp_path, u=[f"x{at}" for at in range(N)], v=V))
    assert message.count("line ") == 20 and "first 20" in message


def test_a_model_of_text_from_python_takes_a_named_column(tmp_path):
    kernelreg.save(kernelreg.SVC(kernel="spectrum(k=1)").fit(["CC", "OO"], ["c", "o"]), tmp_path / "m")
    file = saved(tmp_path, id=["m1", "m2"], smiles=["OOO", "CCC"])
    assert "--text" in error("predict", tmp_path / "m", file)
    assert cli("predict", tmp_path / "m", file, "--text", "smiles", "--keep", "id").out == "m1\to\nm2\tc\n"


def test_labels_stay_as_they_are_spelled(tmp_path):
    model = trained(tmp_path, u=U, label=np.where(U > 0, "猫", "犬"))
    command = [sys.executable, "-m", "kernelreg", "predict", model, saved(tmp_path, u=[2])]
    assert (
        subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).decode().strip()
        == "猫"
    )
    for labels, expected in [
        (np.float32([0.1, 0.2]), ["0.1", "0.2"]),
        (np.array([b"a", "é".encode()]), ["a", "é"]),
    ]:
        np.savez(tmp_path / "d.npz", X=U[:, None], y=labels[(U > 0) * 1])
        assert summary("train", tmp_path / "d.npz")["classes"] == expected


# Kernels for each column

NAMES = [f"{'Ms' if u > 0 else 'Mr'} {''.join(rng.choice(list('abcde'), 5))}" for u in U]
MIXED = (
    "on(rbf, ['v']) + on(normalized(spectrum), 'name') * on(categorical, ['deck']) + on(linear, ['noise'])"
)


def test_a_mixed_table_from_a_file(tmp_path):
    columns = {
        "name": NAMES,
        "v": V,
        "deck": rng.integers(2, size=N),
        "noise": U[::-1],
        "junk": [*U[1:], "oops"],
    }
    file = saved(tmp_path, **columns, label=LABEL)
    frame = pd.read_csv(file)
    own = kernelreg.SVC(kernel=MIXED).fit(frame, LABEL)
    kernelreg.save(own, tmp_path / "own")
    assert (
        cli(
            "train",
            file,
            "--kernel",
            MIXED,
            "--scale",
            "none",
            "--model",
            tmp_path / "m",
            "--plot",
            tmp_path / "p.png",
        ).status
        == 0
    )
    for model in ("m", "own"):
        found = [
            line.split()[1] for line in cli("predict", tmp_path / model, file, "--decision").out.splitlines()
        ]
        assert list(map(float, found)) == pytest.approx(own.decision_function(frame), abs=1e-6)
    assert kernelreg.load(tmp_path / "m").predict(frame).tolist() == own.predict(frame).tolist()
    result = summary("tune", file, "--kernel", MIXED, "--learn-weights", "--grid", "C=1,10")
    assert [bool(part["weight"]) for part in result["part_weights"]][1:] == [True, False]
    assert cli("validate", MIXED, "--data", file).status == 0
    assert "line 2, column 'name'" in error(
        "train", file, "--kernel", "on(rbf, 'name') + on(categorical, 'deck')"
    )
    assert "no column 'cabin'" in error("train", file, "--kernel", "on(spectrum, 'cabin')")


def test_train_prints_the_strongest_features(tmp_path):
    file = saved(tmp_path, colour=np.where(U > 0, "red", "blue"), v=V, label=U > 0)
    top = summary("train", file, "--kernel", "linear")["strongest_features"][:2]
    assert {(each["feature"], each["for"]) for each in top} == {
        ("colour=red", "True"),
        ("colour=blue", "False"),
    }
    assert (
        "'ms'"
        in cli("train", saved(tmp_path, name=NAMES, label=U > 0), "--kernel", "spectrum(k=1, words=True)").out
    )


def test_a_column_that_is_wholly_empty_is_noticed(tmp_path):
    model = trained(tmp_path, u=U, v=V, label=LABEL)
    outcome = cli("predict", model, saved(tmp_path, u=U[:9], v=[None] * 9))
    assert outcome.status == 0 and "no values at all: 9 rows in 'v'" in " ".join(outcome.err.split())


def test_a_fold_without_weight_is_named(tmp_path):
    file = saved(tmp_path, day=np.arange(N) // 4, u=U, w=1 * (np.arange(N) >= 100), label=LABEL)
    assert "fold 1 has only weights of zero" in error(
        "train", file, "--time", "day", "--weight", "w", "--cv", "3"
    )


def test_an_unseen_code_for_a_model_from_python(tmp_path):
    model = kernelreg.SVC(kernel="categorical").fit(pd.DataFrame({"site": [1, 2, 3] * 4}), [0, 1, 1] * 4)
    kernelreg.save(model, tmp_path / "m")
    outcome = cli("predict", tmp_path / "m", saved(tmp_path, site=[7]))
    assert outcome.status == 0 and "never saw" in outcome.err


@pytest.mark.parametrize("rows", [600, 10_000])
def test_a_target_of_names_has_too_many_classes(tmp_path, rows):
    file = saved(tmp_path, u=rng.normal(size=rows), name=[f"n{row}" for row in range(rows)])
    assert f"has {rows} different values" in error("train", file, "--target", "name")
