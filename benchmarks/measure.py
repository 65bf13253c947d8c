"""Timing, peak memory, and printing."""

import ctypes
import importlib
import importlib.util
import multiprocessing
import re
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import data

OURS, SKLEARN, INTELEX = "kernelreg", "sklearn.svm", "sklearnex.svm"
PEERS = [SKLEARN, INTELEX] if importlib.util.find_spec("sklearnex") else [SKLEARN]
# scikit-learn works in float64 whatever it is given. intelex is up to twice as quick on float32.
TYPES = "float32", "float64"


def seconds(work, within=1.0, most=200):
    """The best of as many runs as start within this time."""
    times = []
    while sum(times) < within and len(times) < most:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def resident(field):
    """In MB, from Linux's process status: VmRSS now, or VmHWM at the peak."""
    status = Path("/proc/self/status")
    return int(re.search(rf"{field}:\s*(\d+)", status.read_text())[1]) / 1024 if status.exists() else np.nan


def peak_growth(work):
    """How many MB the process grows by, at most, during `work`."""
    if np.isfinite(resident("VmRSS")):
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # or memory that was freed would hide growth
        Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    work()
    return resident("VmHWM") - before


def isolated(work, *arguments):
    """In a new process, so that no library's idle threads or freed memory count for another."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


class Fit(NamedTuple):
    fit: float
    predict: float
    one_row: float
    score: float
    memory: float
    data: float  # MB, as float32


def measure_fit(library, dtype, folder, name, estimator, options, scaled=True):
    warnings.simplefilter("ignore")
    X, X_test, y, y_test = data.load(folder, name, scaled)
    X, X_test = X.astype(dtype), X_test.astype(dtype)
    module = importlib.import_module(library)
    model = getattr(module if hasattr(module, estimator) else importlib.import_module(SKLEARN), estimator)(
        **options
    )
    some = np.random.default_rng(0).permutation(len(y))[:700]
    model.fit(X[some], y[some]).predict(X_test[:70])  # imports, and loads compiled code
    first = []
    memory = peak_growth(lambda: first.append(seconds(lambda: model.fit(X, y), most=1)))
    fit = (
        min(first[0], seconds(lambda: model.fit(X, y), 2, 7 if first[0] > 0.02 else 50))
        if first[0] < 2.5 or library == OURS
        else first[0]
    )
    score = model.score(X_test, y_test) if hasattr(model, "score") else np.mean(model.predict(X_test) == 1)
    row = X_test[:1]
    return Fit(
        fit,
        seconds(lambda: model.predict(X_test)),
        seconds(lambda: model.predict(row), 0.1),
        score,
        memory,
        X.size / 2**18,
    )


def compare(*case):
    """Ours on float32, scikit-learn's, and the best in each measure of any peer on either type of input."""
    ours, double, *theirs = (
        isolated(measure_fit, library, dtype, *case)
        for library in [OURS, *PEERS]
        for dtype in (["float64"] if library == SKLEARN else TYPES)
    )
    # Memory is compared on the same input.
    return ours._replace(memory=double.memory), theirs[0], Fit(*np.min(theirs, axis=0))


def table(*headings):
    print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def shown(time):
    return f"{time:.3g} s" if time >= 1 else f"{time * 1e3:.3g} ms"


def ratio_row(work, ours, peer, theirs, target):
    """`target` is the least ratio that is wanted, or None."""
    verdict = "" if target is None else f"{target:.2g}×" + ("" if theirs / ours >= target else " **missed**")
    row(work, shown(ours), peer, shown(theirs), f"{theirs / ours:.2f}×", verdict)


def ratio_table():
    table("work", "ours", "beside", "theirs", "speed-up", "target")
