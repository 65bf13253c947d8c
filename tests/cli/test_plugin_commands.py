"""list, show, validate and new."""

import json

import pytest

from kernelreg import get_kernel, registry
from kernelreg.cli import run
from kernelreg.registry.plugins import Plugin
from tests.plugin_site import install, offering  # noqa: F401

# ruff: noqa: F811 (the fixture is imported)


def test_list_shows_kernels_and_broken_plugins(install, capsys):
    install("chatty", "print('hello')\n" + offering("mine"))
    install("quitter", "raise SystemExit('bye \\x1b[2J')")
    assert run(["list", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert {k["name"]: k["distribution"] for k in listed["kernels"]}["mine"] == "chatty"
    assert [plugin["distribution"] for plugin in listed["broken"]] == ["quitter"]
    assert run(["list"]) == 0
    assert "of quitter is broken: SystemExit: bye \\x1b[2J" in capsys.readouterr().out


def test_show_gives_the_formula_and_ranges(capsys):
    assert run(["show", "poly(degree=2)"]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    for words in (
        "(γ x·y + coef0)^degree",
        "Feature map: exact",
        "degree 2 a whole number",
        "fitted to the data",
    ):
        assert words in shown


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["linear"], 0),
        (["linear", "sigmoid"], 1),
        (["lineer"], 2),
        ([], 2),
        (["linear", "--all"], 2),
        (["linear", "--data", "absent.csv"], 2),
        (["linear", "rbf", "--plot", "two.png"], 2),
    ],
)
def test_exit_status_of_validate(arguments, status):
    assert run(["validate", *arguments]) == status


def test_json_has_the_same_keys_for_any_verdict(capsys):
    run(["validate", "linear", "sigmoid", "--json"])
    valid, refused = json.loads(capsys.readouterr().out)
    keys = [
        "kernel",
        "ok",
        "verdict",
        "message",
        "proved",
        "proof",
        "tested_rows",
        "witness",
        "rows",
        "probes",
        "evaluations",
        "failing_parameters",
    ]
    assert list(valid) == list(refused) == keys
    assert (refused["verdict"], refused["witness"]) == ("not_psd", [[1], [2]])


def test_all_survives_any_plugin(install, capsys, monkeypatch):
    monkeypatch.setattr(
        registry, "builtin", lambda: Plugin("builtin", "kernelreg", None, (get_kernel("linear"),))
    )
    install("quits-on-import", "raise SystemExit")
    install("quits-when-called", offering("a_quitter", formula="__import__('sys').exit(0)"))
    install("raises", offering("b_raiser", formula="print('noise') or 1 / 0"))
    assert run(["validate", "--all", "--json"]) == 1
    verdicts = [report["verdict"] for report in json.loads(capsys.readouterr().out)]
    assert verdicts == ["unchecked", "raises", "valid", "unchecked"]


def test_data_fixes_the_width(tmp_path, capsys):
    (tmp_path / "k.py").write_text("import math\ndef wave(x, y): return math.cos(math.dist(x, y))")
    (tmp_path / "one.csv").write_text("a,label\n0.5,x\n1.5,y\n4,x\n")
    (tmp_path / "two.csv").write_text("a,b,label\n0.5,1.5,x\n1.5,0.5,y\n4,2,x\n")
    statuses = [
        run(["validate", f"{tmp_path}/k.py:wave", "--data", f"{tmp_path}/{n}.csv"]) for n in ("one", "two")
    ]
    assert statuses == [0, 1]


@pytest.mark.parametrize("spec", ["linear", "sigmoid(gamma=1)", "jaccard", "{}:nan", "{}:raises"])
def test_plot_draws_any_verdict(tmp_path, spec):
    (tmp_path / "k.py").write_text("nan = lambda x, y: 1 / (x @ y)\nraises = lambda x, y: x[9]")
    assert run(["validate", spec.format(tmp_path / "k.py"), "--plot", str(tmp_path / "gram.png")]) in (0, 1)
    assert (tmp_path / "gram.png").read_bytes().startswith(b"\x89PNG")


def test_new_never_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(["new", "my-kernel"]) == 0
    module = tmp_path / "my-kernel" / "my_kernel.py"
    module.write_text("my work")
    assert run(["new", "my-kernel"]) == 2
    assert module.read_text() == "my work"


@pytest.mark.parametrize("name", ["rbf", "clip", "json", "numpy", "class", "2fast", "a b", "a.b", "."])
def test_new_refuses_a_name_that_could_not_work(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert run(["new", name]) == 2
    assert not list(tmp_path.iterdir())
