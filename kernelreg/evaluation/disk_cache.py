"""Where compiled loops are kept between processes."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys


class _SealedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """With a checksum: damaged machine code could crash, or worse, run."""

    def save(self, key: object, compiled: object) -> None:
        """With its key, since two processes that save at once may pick one file for different types."""
        super().save(key, (key, compiled))

    def load(self, key: object) -> object:
        saved_for, compiled = super().load(key) or (None, None)
        return compiled if saved_for == key else None

    def _dump(self, value: object) -> bytes:
        content: bytes = super()._dump(value)
        return content + crc32(content).to_bytes(4)

    def _load_data(self, name: str) -> object:
        content = Path(self._data_path(name)).read_bytes()
        return pickle.loads(content) if crc32(content[:-4]).to_bytes(4) == content[-4:] else None

    def _load_index(self) -> object:
        try:
            return super()._load_index()
        except Exception:  # unpickling fails in many ways
            return {}


class DiskCache(FunctionCache):  # type: ignore[misc]
    """A damaged entry is compiled again, and one that cannot be written is done without."""

    def __init__(self, func: Callable[..., Any]) -> None:
        super().__init__(func)
        self._cache_file.__class__ = _SealedFiles

    def load_overload(self, signature: object, context: object) -> object:
        if not self._py_func.__module__.startswith("kernelreg."):
            return super().load_overload(signature, context)
        # numba would first import all that it can compile, which our loops need only to be compiled.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
