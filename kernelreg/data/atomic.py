"""Writing a file so that nobody ever finds half of it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import copymode
from typing import BinaryIO

from kernelreg.errors import InputError

PathLike = str | os.PathLike[str]


def require_writable(path: PathLike, inputs: tuple[PathLike | None, ...] = ()) -> None:
    """Fail now, not after the work, if `path` cannot be written or is one of the job's inputs."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied.")
    if any(each and os.path.realpath(each) == os.path.realpath(path) for each in inputs):
        raise InputError(f"Will not write {path}: the command uses that file for something else.")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` only if the block ends without an error."""
    require_writable(path)
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe is written, not replaced
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".kernelreg-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            with suppress(FileNotFoundError):
                copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
