"""The text formats of particular fields: ARFF, FASTA, and the .ts files of sktime and aeon."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from kernelreg.data.samples import Array, objects
from kernelreg.errors import InputError
from kernelreg.tables.reading.header import column_names
from kernelreg.tables.reading.settings import Reading
from kernelreg.tables.reading.table import Table, frame_of

Lines = Iterator[tuple[int, str]]
Row = TypeVar("Row")
_IN_QUOTES = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_IN_QUOTES}|[^\s{{]+)\s*(\S.*)")
_PAIR = re.compile(rf"(\d+)\s+({_IN_QUOTES}|[^\s,}}]+)")


def batches(rows: Iterable[Row], size: int, cells: Callable[[Row], int]) -> Iterator[list[Row]]:
    batch, held = [], 0
    for row in rows:
        batch.append(row)
        if (held := held + cells(row)) > size:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def reader_for(head: list[str]) -> Callable[[Lines, str, Reading, int], Iterator[Table]] | None:
    lines = [line.strip().lower() for line in head if line.strip() and line.lstrip()[0] not in "%#;"]
    if re.match(r"@(relation|attribute)\s", first := next(iter(lines), "")):
        return arff_tables
    if re.match(r"@(problemname|timestamps|univariate|missing)\s", first):
        return ts_tables
    return fasta_tables if first[:1] == ">" and re.fullmatch(r"[a-z*. -]+", "".join(lines[1:2])) else None


def _declarations(lines: Lines, source: str) -> list[tuple[int, str]]:
    """The lines above @data."""
    found: list[tuple[int, str]] = []
    for at, line in lines:
        if line.strip().lower().startswith("@data"):
            return found
        if line.lstrip().startswith("@"):
            found.append((at, line.strip()))
    raise InputError(f"{source} has no line @data.")


def _content(lines: Lines) -> Lines:
    return ((at, line.strip()) for at, line in lines if line.strip() and line.lstrip()[0] not in "%#;")


def _unquoted(text: str) -> str:
    if not re.fullmatch(_IN_QUOTES, text):
        return text
    return re.sub(
        r"\\(.)", lambda found: {"n": "\n", "t": "\t", "r": "\r"}.get(found[1], found[1]), text[1:-1]
    )


def arff_tables(lines: Lines, source: str, reading: Reading, size: int) -> Iterator[Table]:
    attributes = [
        found.groups() for _, line in _declarations(lines, source) if (found := _ATTRIBUTE.match(line))
    ]
    if not attributes or any(kind.lower().startswith("relational") for _, kind in attributes):
        raise InputError(f"{source} must have attributes, and none that is relational.")
    names = column_names([_unquoted(name) for name, _ in attributes])
    # What a sparse row leaves out is zero, or a nominal attribute's first value.
    zeros = [_arff_values(kind.strip("{} "))[0] if kind[0] == "{" else "0" for _, kind in attributes]
    nominal = [name for name, (_, kind) in zip(names, attributes, strict=True) if kind[0] == "{"]

    def cells(at: int, line: str) -> list[str]:
        if not line.startswith("{"):
            if len(values := _arff_values(line)) == len(names):
                return values
            raise InputError(f"{source}, line {at}: has {len(values)} values for {len(names)} attributes.")
        given = {int(index): _unquoted(value) for index, value in _PAIR.findall(line)}
        if max(given, default=0) >= len(names):
            raise InputError(f"{source}, line {at}: has index {max(given)} for {len(names)} attributes.")
        return [given.get(index, zero) for index, zero in enumerate(zeros)]

    for batch in batches(
        ((at, line) for at, line in lines if line.strip()[:1] not in "%"), size, lambda _: len(names)
    ):
        columns = frame_of(zip(*(cells(at, line.strip()) for at, line in batch), strict=True))
        yield Table(source, names, columns, np.array([at for at, _ in batch]), reading, categorical=nominal)


def _arff_values(line: str) -> list[str]:
    if not re.search("['\"%\t]", line):
        return line.split(",")
    return [
        _unquoted(value.strip())
        for value in re.findall(rf"(?:^|[,\t])\s*({_IN_QUOTES}|[^,\t%]*)(?:\s*%.*)?", line)
    ]


def fasta_tables(lines: Lines, source: str, reading: Reading, size: int) -> Iterator[Table]:
    def records() -> Iterator[tuple[int, str, str]]:
        start, header, pieces = 0, "", list[str]()
        for at, line in _content(lines):
            if line.startswith(">"):
                if start:
                    yield start, header, "".join(pieces)
                start, header, pieces = at, line[1:].strip(), []
            else:
                pieces += line.upper().split()  # lower case marks repeats, and is the same letter
        yield start, header, "".join(pieces)

    for batch in batches(records(), size, lambda record: 1 + len(record[2]) // 8):
        starts, headers, sequences = zip(*batch, strict=True)
        for start in (start for start, _, sequence in batch if not sequence):
            raise InputError(f"{source}, line {start}: no sequence follows this header.")
        cells = frame_of([["".join(header.split()[:1]) for header in headers], sequences, headers])
        yield Table(source, ["label", "sequence", "header"], cells, np.array(starts), reading, form="string")


def ts_tables(lines: Lines, source: str, reading: Reading, size: int) -> Iterator[Table]:
    said = {" ".join(line.lower().split()[:2]) for _, line in _declarations(lines, source)}
    if "@timestamps true" in said:
        raise InputError(f"{source} has time stamps, and only evenly spaced series can be read.")
    labelled = bool(said & {"@classlabel true", "@targetlabel true"})

    def row(at: int, line: str) -> tuple[int, Array, str]:
        values, _, label = line.rpartition(":") if labelled else (line, "", "")
        try:
            channels = [np.array(each.replace("?", "nan").split(","), float) for each in values.split(":")]
            return at, np.column_stack(channels) if len(channels) > 1 else channels[0], label
        except ValueError as error:
            raise InputError(
                f"{source}, line {at}: not channels of numbers, all of one length ({error})."
            ) from None

    for batch in batches((row(*line) for line in _content(lines)), size, lambda each: each[1].size):
        starts, series, labels = zip(*batch, strict=True)
        declared: Any = ["label"] if "@classlabel true" in said else []
        yield Table(
            source,
            ["label"],
            frame_of([labels]),
            np.array(starts),
            reading,
            True,
            objects(series),
            "series",
            categorical=declared,
        )
