"""The bytes of a model file: two lines that vouch for the rest, one line of JSON, then .npy arrays."""

import hashlib
import io
import json
import os
import re
from typing import Any

import numpy as np

from kernelreg.data.atomic import PathLike, replacing
from kernelreg.data.samples import Array
from kernelreg.errors import InputError

VERSION = 2
MOST_BYTES, MOST_JSON = 2**34, 2**26
_OPENING = re.compile(rb"kernelreg model (\d{1,9})\n")
_SEAL = re.compile(rb"(\d{1,19}) bytes, sha256 ([0-9a-f]{64})\n")


def write_container(path: PathLike, description: Any, arrays: list[Array]) -> None:
    body = io.BytesIO()
    described = body.write(json.dumps(description, allow_nan=False).encode() + b"\n")
    for array in arrays:
        np.lib.format.write_array(body, array, allow_pickle=False)
    if described > MOST_JSON or body.tell() > MOST_BYTES:
        raise InputError(f"The model is too large for a file: {_LIMITS}.")
    digest = hashlib.sha256(body.getbuffer()).hexdigest()
    with replacing(path) as stream:
        stream.write(f"kernelreg model {VERSION}\n{body.tell()} bytes, sha256 {digest}\n".encode())
        stream.write(body.getbuffer())


def read_container(path: PathLike) -> tuple[int, Any, list[Array]]:
    """Nothing is parsed until the length and the checksum hold."""
    with open(path, "rb") as stream:
        opening, seal = _OPENING.fullmatch(stream.readline(40)), _SEAL.fullmatch(stream.readline(120))
        if not opening:
            raise InputError(f"{path} is not a kernelreg model file.")
        if not 1 <= (version := int(opening[1])) <= VERSION:
            raise InputError(f"{path} has format {version}, and this release reads formats 1 to {VERSION}.")
        start, end = stream.tell(), os.fstat(stream.fileno()).st_size
        if not seal or int(seal[1]) != end - start:
            raise InputError(f"{path} is damaged: it was cut short or added to.")
        if end - start > MOST_BYTES:
            raise InputError(f"{path} is too large: {_LIMITS}.")
        if hashlib.file_digest(stream, "sha256").hexdigest() != seal[2].decode():
            raise InputError(f"{path} is damaged: its checksum does not match.")
        stream.seek(start)
        description, arrays = json.loads(stream.readline(MOST_JSON)), []
        while stream.tell() < end:
            arrays.append(np.lib.format.read_array(stream, allow_pickle=False))
            if arrays[-1].size > end:  # items of no size cost the file nothing
                raise ValueError("an array larger than the file")
    return version, description, arrays


_LIMITS = f"the limits are {MOST_BYTES >> 30} GB in all and {MOST_JSON >> 20} MB of names and labels"
