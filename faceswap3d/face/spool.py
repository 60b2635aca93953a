"""Pictures kept in a temporary file, so that they can be visited in any order while memory stays flat."""

import math
import os
import tempfile
import threading
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from faceswap3d.files import writing


class Spool:
    """Arrays by key, for any thread. The file has no name in `folder`, so it goes with the process."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._file: IO[bytes] | None = None  # until it is wanted, as a finished project may be one that we only read
        self._places: dict[Hashable, tuple[int, tuple[int, ...], np.dtype]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._places

    def __setitem__(self, key: Hashable, array: np.ndarray) -> None:
        with self._lock, writing(self._folder):
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._places[key] = self._file.seek(0, os.SEEK_END), array.shape, array.dtype
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()

    def __getitem__(self, key: Hashable) -> np.ndarray:
        offset, shape, dtype = self._places[key]
        assert self._file is not None
        with self._lock:
            self._file.seek(offset)
            return np.frombuffer(self._file.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)

    def close(self) -> None:
        with self._lock, suppress(OSError):  # a full disk has been reported by the write
            if self._file:
                self._file.close()
