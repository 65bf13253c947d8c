"""Reading any data file. Its content says what it is, not its name."""

import io
import os
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kernelreg.data.atomic import PathLike
from kernelreg.errors import InputError
from kernelreg.tables.reading.delimited import sniff
from kernelreg.tables.reading.formats import reader_for
from kernelreg.tables.reading.graphs import graph_table
from kernelreg.tables.reading.grids import HEAD_ROWS, record_tables, text_tables
from kernelreg.tables.reading.lists import as_list
from kernelreg.tables.reading.matrices import is_libsvm, libsvm_tables, npz_table
from kernelreg.tables.reading.settings import Reading
from kernelreg.tables.reading.table import Table
from kernelreg.tables.reading.text import numbered_lines, opened, text_blocks
from kernelreg.tables.reading.typed import parquet_tables
from kernelreg.tables.reading.workbooks import workbook_records

# Cells in a batch of a streamed file, and in a file that is read whole.
BATCH_CELLS, MOST_CELLS = 2**20, 2**28
# What a workbook, a Parquet or an .npz file may unpack to.
MOST_UNPACKED = 2**33
_ZIP, _OLD_WORKBOOK, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"


def read_table(path: PathLike, reading: Reading | None = None) -> Table:
    """A whole file. Rows of the wrong length are left in its `faults`."""
    table, *more = islice(read_batches(path, reading, MOST_CELLS), 2)
    if more:
        with table.gathering():
            raise InputError(
                f"{table.source} has more than {MOST_CELLS:,} cells. Give it in Python, as an array."
            )
    return table


def read_batches(path: PathLike, reading: Reading | None = None, size: int = BATCH_CELLS) -> Iterator[Table]:
    """A file's rows, about `size` cells at a time. "-" is standard input."""
    path, reading = os.fspath(path), reading or Reading()
    source = "standard input" if path == "-" else path
    if os.path.isdir(path):
        yield graph_table(Path(path))
        return
    table = None
    with opened(path) as stream:
        read = _packed if stream.peek(5).startswith((_ZIP, _OLD_WORKBOOK, _PARQUET)) else _text
        for table in read(stream, source, reading, size):
            yield table
    if table is None:
        raise InputError(f"{source} has no rows of data.")


def _text(stream: Any, source: str, reading: Reading, size: int) -> Iterator[Table]:
    blocks, first = text_blocks(stream, source, reading.encoding), []
    for block in blocks:
        first.append(block)
        if block[0] + block[1].count("\n") > HEAD_ROWS:
            break
    blocks, head = chain(first, blocks), [line for _, line in numbered_lines(first)]
    if not reading.delimiter and (read := reader_for(head)):
        return read(numbered_lines(blocks), source, replace(reading, decimal="."), size)
    if not reading.delimiter:
        reading = as_list(head[:HEAD_ROWS], source, reading)
    if not reading.delimiter and is_libsvm(head[:HEAD_ROWS]):
        return libsvm_tables(numbered_lines(blocks), source, size)
    delimiter = reading.delimiter or sniff(head[:HEAD_ROWS], source)
    return text_tables(blocks, source, replace(reading, delimiter=delimiter), size)


def _packed(stream: Any, source: str, reading: Reading, size: int) -> Iterator[Table]:
    too_large = InputError(f"{source} unpacks to more than {MOST_UNPACKED >> 30} GB.")
    whole = io.BytesIO()
    while block := stream.read(2**24):
        if whole.write(block) and whole.tell() > MOST_UNPACKED:
            raise too_large
    whole.seek(0)
    start = bytes(whole.getbuffer()[:5])
    if start == _PARQUET:
        return parquet_tables(whole, source, reading, size, MOST_CELLS)
    try:
        members = zipfile.ZipFile(whole).infolist() if start.startswith(_ZIP) else []
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise InputError(f"{source} is a cut or damaged workbook or .npz file.") from None
    if sum(member.file_size for member in members) > MOST_UNPACKED:
        raise too_large
    whole.seek(0)
    if any(member.filename.endswith(".npy") for member in members):
        return iter([npz_table(whole, source, reading.testing)])
    return record_tables(workbook_records(whole, source, reading.sheet), source, reading, size)
