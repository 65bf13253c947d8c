"""Forks, damaged caches, full disks, interrupts, and BLAS libraries that limit each thread apart."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from kernelreg.parallel import blas
from kernelreg.parallel.forking import cached_property
from kernelreg.parallel.threads import limited, spread

DOUBLING = "import kernelreg\n@kernelreg.jit\ndef double(x):\n    return 2 * x\n"


def run(code, folder, **variables):
    (folder / "doubling.py").exists() or (folder / "doubling.py").write_text(DOUBLING)
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | variables
    return subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=folder, env=env, capture_output=True, text=True
    )


def test_a_damaged_cache_is_compiled_again(tmp_path):
    code = "from doubling import double; print(double(21), sum(double.stats.cache_hits.values()))"
    assert run(code, tmp_path).stdout == "42 0\n"
    for pattern, damage in [("*.nbi", lambda old: b""), ("*.nbc", lambda old: old[:300] + b"?" + old[301:])]:
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert run(code, tmp_path).stdout == "42 0\n"
    assert run(code, tmp_path).stdout == "42 1\n"


def test_code_that_was_saved_for_other_types_is_not_run(tmp_path):
    code = "from doubling import double; print(double(21), double(0.25))"
    assert run(code, tmp_path).stdout == "42 0.5\n"
    first, second = sorted(tmp_path.rglob("*.nbc"))
    second.write_bytes(first.read_bytes())
    assert run(code, tmp_path).stdout == "42 0.5\n"


@pytest.mark.skipif(sys.platform == "win32", reason="no limits on file sizes")
def test_a_full_disk_goes_without_a_cache(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))"
    assert run(f"{limit}; from doubling import double; print(double(21))", tmp_path).stdout == "42\n"


def test_ctrl_c_inside_the_compiler_is_not_lost(tmp_path):
    code = """
import signal
from numba.core.codegen import CPUCodeLibrary as Library
hook = Library._object_compiled_hook
def interrupted(*arguments):
    signal.raise_signal(signal.SIGINT)
    hook(*arguments)
Library._object_compiled_hook = interrupted
from doubling import double
try:
    double(1)
except KeyboardInterrupt:
    print("stopped")
"""
    done = run(code, tmp_path)
    assert (done.stdout, done.stderr) == ("stopped\n", "")


def test_without_the_compiler_there_is_one_clear_line(tmp_path):
    (tmp_path / "d.csv").write_text("x,y\n0,0\n1,0\n2,1\n3,1\n")
    done = run("from kernelreg.cli import run; run(['train', 'd.csv'])", tmp_path, NUMBA_DISABLE_JIT="1")
    assert done.stderr.count("\n") == 1 and "NUMBA_DISABLE_JIT" in done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_does_not_wait_for_its_parents_threads():
    entered, leave = threading.Event(), threading.Event()

    class Slow:
        @cached_property
        def value(self):
            with limited():
                return entered.is_set() or (entered.set(), leave.wait())

    thread = threading.Thread(target=lambda: Slow().value)
    thread.start()
    entered.wait()
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(10)
        os._exit(0 if Slow().value is True and spread(abs, [-1, -2]) == [1, 2] else 1)
    leave.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


class PerThread(threading.local):
    internal_api, threads = "mkl", 8

    def get_num_threads(self):
        return self.threads

    def set_num_threads(self, threads):
        self.threads = threads


def test_a_limit_for_each_thread_is_set_and_undone_in_each(monkeypatch):
    library, seen = PerThread(), []
    monkeypatch.setattr(blas, "_libraries", lambda _: [library])

    def fit():
        with limited():
            seen.append(set(spread(lambda _: time.sleep(0.01) or library.threads, range(8))))
        seen.append(library.threads)

    with limited():
        other = threading.Thread(target=fit)
        other.start()
        other.join()
    assert seen == [{1}, 8] and library.threads == 8
