"""Files that hold a matrix of numbers and its labels: LIBSVM text and .npz."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from kernelreg.data.samples import Samples
from kernelreg.errors import InputError
from kernelreg.tables.reading.cells import as_text, listing
from kernelreg.tables.reading.formats import Lines, batches
from kernelreg.tables.reading.settings import Reading
from kernelreg.tables.reading.table import Table, frame_of

_LIBSVM_START = re.compile(
    r"\s*((?:[^\s,;:]+|\d+(?:,\d+)+(?=\s+\d+:\S+(?:\s+\d+:|\s*$)))\s+)?(qid:\d+\s+)?-?\d+:[^\s:,;]*(\s|$)"
)
# About this many characters spell one index:value pair.
_PAIR = 8
# A linear model holds a weight for every index up to the largest: 256 MB at this one.
LARGEST_INDEX = 2**25


def is_libsvm(head: list[str]) -> bool:
    """Whether the first line that holds more than a label is made of index:value pairs."""
    for line in head:
        content = line.partition("#")[0]
        if len(content.split(None, 1)) > 1 or re.search("[:,;]", content):
            return bool(_LIBSVM_START.match(content))
    return False


def libsvm_tables(lines: Lines, source: str, size: int) -> Iterator[Table]:
    rows = ((at, content) for at, line in lines if (content := line.partition("#")[0].strip()))
    for batch in batches(rows, size, lambda row: len(row[1]) // _PAIR + 2):
        numbers, labels, pairs = [at for at, _ in batch], [], []
        for at, row in batch:
            labels.append(label := "" if ":" in (first := row.split(None, 1)[0]) else first)
            if "," in label:
                raise InputError(
                    f"{source}, line {at}: has several labels, {label[:40]}, and a model learns one."
                )
            # The label may be any word, and in a Gram file to predict so may the serial number.
            pairs.append("0 " + row[len(label) :].lstrip().removeprefix("0:? "))
        matrix = parse_pairs(pairs, numbers, source)
        yield Table(source, ["label"], frame_of([labels]), np.array(numbers), samples=matrix, form="libsvm")


def parse_pairs(lines: list[str], numbers: list[int], source: str) -> Samples:
    from scipy.sparse import csr_array
    from sklearn.datasets import load_svmlight_file

    try:
        matrix, _ = load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)
        if not np.isfinite(matrix.data).all():
            raise ValueError("a value is NaN or infinite")
        if matrix.shape[1] > LARGEST_INDEX + 1:
            raise OverflowError
    except (ValueError, OverflowError) as error:
        if half := len(lines) // 2:  # the library does not say which line: halve until one is left
            parse_pairs(lines[:half], numbers[:half], source)
            parse_pairs(lines[half:], numbers[half:], source)
        cause = str(error).rstrip(".")[:120]
        cause = (
            f"an index is above the limit, {LARGEST_INDEX:,}" if isinstance(error, OverflowError) else cause
        )
        raise InputError(
            f"{source}, line {numbers[0]}: not LIBSVM's `label index:value ...` ({cause})."
        ) from None
    return csr_array(matrix)


def npz_table(stream: Any, source: str, testing: bool) -> Table:
    """X and y or, for `testing`, X_test and y_test where the file has them."""
    try:
        with np.load(stream, allow_pickle=False) as arrays:
            suffix = "_test" if testing and "X_test" in arrays else ""
            X, y, found = arrays.get("X" + suffix), arrays.get("y" + suffix), list(arrays)
    except (ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{source} is not an .npz file of plain arrays: {error}") from None
    if X is None:
        raise InputError(f"{source} has no array named X. It has: {listing(found)}.")
    if X.ndim not in (1, 2) or X.dtype.kind not in "biufSU" or not X.size:
        raise InputError(f"{source}: X must be rows of numbers or text, not {X.dtype} of shape {X.shape}.")
    if y is not None and y.shape not in ((len(X),), (len(X), 1)):
        raise InputError(f"{source}: X has {len(X)} rows, but y has shape {y.shape}.")
    reading = Reading(decimal=".", testing=bool(suffix))
    X, rows = X.reshape(len(X), -1), np.arange(len(X))
    y = np.full(len(X), "") if y is None else y.ravel()
    # A float32 is spelled with its own few digits.
    labels = list(map(as_text, (y.astype(str).astype(float) if y.dtype.kind == "f" else y).tolist()))
    if X.dtype.kind in "SU":
        names = [f"column {n + 1}" for n in range(X.shape[1])]
        cells = frame_of([*(list(map(as_text, column)) for column in X.T.tolist()), labels])
        return Table(source, [*names, "y"], cells, rows, headed=False, unit="row")
    for row, column in np.argwhere(~np.isfinite(X))[:1]:
        raise InputError(f"{source}, row {row}, column {column}: {X[row, column]} is not a finite number.")
    return Table(source, ["y"], frame_of([labels]), rows, reading, samples=X, form="vectors", unit="row")
