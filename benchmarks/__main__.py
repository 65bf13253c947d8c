import argparse
from pathlib import Path

from threadpoolctl import threadpool_info

from benchmarks.estimators import forms, narrow, odd, wide
from benchmarks.families import families, weights
from benchmarks.formulas import formulas
from benchmarks.interfaces import calls, commands, files, first_fit, growth, one_row, tuning
from benchmarks.large import large
from benchmarks.measure import PEERS

SUITES = {
    suite.__name__: suite
    for suite in (
        narrow,
        wide,
        odd,
        forms,
        calls,
        one_row,
        first_fit,
        commands,
        files,
        tuning,
        growth,
        large,
        families,
        weights,
        formulas,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        epilog="\n".join(f"{name}: {suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument(
        "suites", nargs="*", default=["narrow"], help="any of those below, or all (default: narrow)"
    )
    parser.add_argument(
        "--data", type=Path, help="a folder of NAME.npz and NAME.libsvm.gz (default: generate sets)"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - {"all", *SUITES}:
        parser.error(f"unknown suite: {', '.join(unknown)}")
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    kernels = {library.get("architecture") for library in threadpool_info()} - {None}
    print(f"Peers: {', '.join(PEERS)}. BLAS kernels: {', '.join(kernels)}.")
    for name in SUITES if "all" in arguments.suites else arguments.suites:
        print(f"\n## {name}")
        SUITES[name](arguments.data)
