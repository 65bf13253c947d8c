"""Reading any data file. Its content says what it is, not its name."""

import io
import os
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from kernelreg.data.atomic import PathLike
from kernelreg.errors import InputError
from kernelreg.tables.reading.grids import HEAD_ROWS, delimited_records, grid_tables, sniff, workbook_records
from kernelreg.tables.reading.lists import as_list
from kernelreg.tables.reading.matrices import is_libsvm, libsvm_tables, npz_table
from kernelreg.tables.reading.table import Reading, Table
from kernelreg.tables.reading.text import opened, text_lines

# Cells in a batch of a streamed file (some 30 MB as text), and in a file that is read whole.
BATCH_CELLS, MOST_CELLS = 2**19, 2**28
# What a workbook or an .npz file may unpack to.
MOST_UNPACKED = 2**33
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(path: PathLike, reading: Reading | None = None, testing: bool = False) -> Table:
    """A whole file."""
    table, *more = islice(read_batches(path, reading, MOST_CELLS, testing), 2)
    if more:
        raise InputError(
            f"{table.source} has more than {MOST_CELLS:,} cells. Give it in Python, as an array."
        )
    return table


def read_batches(
    path: PathLike, reading: Reading | None = None, size: int = BATCH_CELLS, testing: bool = False
) -> Iterator[Table]:
    """A file's rows, about `size` cells at a time. "-" is standard input."""
    path, reading = os.fspath(path), reading or Reading()
    source = "standard input" if path == "-" else path
    table = None
    with opened(path) as stream:
        read = _packed if stream.peek(4)[:4] in (_ZIP, _OLD_WORKBOOK) else _text
        for table in read(stream, source, reading, size, testing):
            yield table
    if table is None:
        raise InputError(f"{source} has no rows of data.")


def _text(stream: Any, source: str, reading: Reading, size: int, testing: bool) -> Iterator[Table]:
    lines = text_lines(stream, source, reading.encoding)
    head = list(islice(lines, HEAD_ROWS))
    lines = chain(head, lines)
    if not reading.delimiter:
        reading = as_list(head, source, reading)
    if not reading.delimiter and is_libsvm(head):
        return libsvm_tables(lines, source, size)
    delimiter = reading.delimiter or sniff(head, source)
    records = delimited_records(lines, source, delimiter)
    return grid_tables(records, source, replace(reading, delimiter=delimiter), size)


def _packed(stream: Any, source: str, reading: Reading, size: int, testing: bool) -> Iterator[Table]:
    stream = stream if stream.seekable() else io.BytesIO(stream.read())
    try:
        members = zipfile.ZipFile(stream).infolist() if stream.read(4) == _ZIP else []
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise InputError(f"{source} is a cut or damaged workbook or .npz file.") from None
    if sum(member.file_size for member in members) > MOST_UNPACKED:
        raise InputError(f"{source} unpacks to more than {MOST_UNPACKED >> 30} GB.")
    stream.seek(0)
    if any(member.filename.endswith(".npy") for member in members):
        return iter([npz_table(stream, source, testing)])
    return grid_tables(workbook_records(stream, source, reading.sheet), source, reading, size)
