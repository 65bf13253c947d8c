"""Files that hold a matrix of numbers and its labels: LIBSVM text and .npz."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from kernelreg.data.samples import Samples, objects
from kernelreg.errors import InputError
from kernelreg.tables.reading.grids import as_text
from kernelreg.tables.reading.table import Reading, Table, listing

_LIBSVM_START = re.compile(r"\s*([^\s,;:]+\s+)?(qid:\d+\s+)?-?\d+:[^\s:,;]*(\s|$)")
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


def libsvm_tables(lines: Iterator[str], source: str, size: int) -> Iterator[Table]:
    rows: dict[int, str] = {}
    held = 0
    for at, line in enumerate(lines, 1):
        if content := line.partition("#")[0].strip():
            rows[at] = content
            held += len(content) + _PAIR
        if held > size * _PAIR:
            yield _libsvm_table(rows, source)
            rows, held = {}, 0
    if rows:
        yield _libsvm_table(rows, source)


def _libsvm_table(rows: dict[int, str], source: str) -> Table:
    labels = ["" if ":" in (first := row.split(None, 1)[0]) else first for row in rows.values()]
    lines = [row if label else f"0 {row}" for label, row in zip(labels, rows.values(), strict=True)]
    matrix = _parse(lines, list(rows), source)
    cells = objects(labels)[:, None]
    return Table(source, ["label"], cells, np.array(list(rows)), matrix=matrix, indexed=True)


def _parse(lines: list[str], numbers: list[int], source: str) -> Samples:
    from scipy.sparse import csr_array
    from sklearn.datasets import load_svmlight_file

    try:
        matrix, _ = load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)
        if not np.isfinite(matrix.data).all():
            raise ValueError("a value is NaN or infinite")
        if matrix.shape[1] > LARGEST_INDEX + 1:
            raise ValueError(f"an index is above the limit, {LARGEST_INDEX:,}")
    except (ValueError, OverflowError) as error:
        if half := len(lines) // 2:  # the library does not say which line: halve until one is left
            _parse(lines[:half], numbers[:half], source)
            _parse(lines[half:], numbers[half:], source)
        cause = str(error).rstrip(".")[:120]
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
    if X.ndim not in (1, 2) or X.dtype.kind not in "biufU" or not X.size:
        raise InputError(f"{source}: X must be rows of numbers or text, not {X.dtype} of shape {X.shape}.")
    if y is not None and y.shape not in ((len(X),), (len(X), 1)):
        raise InputError(f"{source}: X has {len(X)} rows, but y has shape {y.shape}.")
    X, rows = X.reshape(len(X), -1), np.arange(len(X))
    y = np.full(len(X), "") if y is None else y.astype(str) if y.dtype.kind == "S" else y
    labels = objects(map(as_text, y.ravel().tolist()))[:, None]
    if X.dtype.kind == "U":
        names = [f"column {n + 1}" for n in range(X.shape[1])]
        return Table(
            source, [*names, "y"], np.hstack([X.astype(object), labels]), rows, headed=False, unit="row"
        )
    for row, column in np.argwhere(~np.isfinite(X))[:1]:
        raise InputError(f"{source}, row {row}, column {column}: {X[row, column]} is not a finite number.")
    return Table(source, ["y"], labels, rows, Reading(decimal="."), matrix=X, unit="row")
