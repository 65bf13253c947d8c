"""The command as a process: what it imports, and how it ends."""

import os
import signal
import subprocess
import sys

import pytest

from kernelreg.cli.terminal import columns, plain
from kernelreg.tables.reading.readers import BATCH_CELLS
from tests.cli.helpers import STEPS, cli, error, written

COMMAND = [sys.executable, "-m", "kernelreg"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
posix = pytest.mark.skipif(os.name != "posix", reason="uses signals and pipes")


@pytest.mark.parametrize("args", [["--help"], ["list"], ["train", "--help"]])
def test_help_and_list_load_no_heavy_library(args):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *args], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "click" in loaded
    assert not loaded & {"sklearn", "numba", "scipy", "matplotlib", "pandas"}


@pytest.mark.parametrize("command", ["train", "tune", "predict"])
def test_help_has_examples(command):
    assert f"kernelreg {command} penguins" in cli(command, "--help").out


def test_bad_usage_is_one_line():
    assert "No such command" in error("trian")
    assert "DATA" in error("train")


@posix
def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "list"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix
def test_predict_streams_standard_input_and_stops_quietly_on_ctrl_c(tmp_path):
    cli("train", written(tmp_path, STEPS), "--model", tmp_path / "m")
    with subprocess.Popen([*COMMAND, "predict", tmp_path / "m", "-"], **PIPES) as process:
        process.stdin.write(b"x\n" + b"5\n" * (BATCH_CELLS + 100))
        process.stdin.flush()
        assert process.stdout.readline() == b"1\n"  # while the input is still open
        process.send_signal(signal.SIGINT)
        process.stdout.read()
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130


def test_control_codes_are_spelled_out_and_wide_letters_line_up():
    assert plain("\x1b[31m[red]\u202e") == "\\x1b[31m[red]\\u202e"
    assert columns([("表", 1), ("abc", 22)], "<>") == "表    1\nabc  22"
