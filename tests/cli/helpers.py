"""Running the command line inside the test's process."""

import io
import json
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from kernelreg.cli import run

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
STEPS = "x,y\n0,0\n1,0\n2,0\n3,1\n4,1\n5,1\n"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def cli(*args):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        status = run(list(map(str, args)))
    lines = [line for line in err.getvalue().splitlines(keepends=True) if not line.startswith("Compiling")]
    return Outcome(status, out.getvalue(), "".join(lines))


def summary(*args):
    outcome = cli(*args, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def error(*args):
    """The one line of a command that must fail on its input."""
    outcome = cli(*args)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1), outcome
    return outcome.err


def written(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
