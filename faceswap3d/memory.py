"""What glibc does with freed memory. Other C libraries are left as they are."""

import ctypes
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from malloc.h


def keep_freed_memory() -> None:
    """Each frame frees tens of megabytes that the next one wants, and fresh pages cost up to a tenth of a swap.

    One arena lets any thread use them.
    """
    for option, value in {_TRIM_THRESHOLD: 2**28, _MMAP_THRESHOLD: 2**25, _ARENA_MAX: 1}.items():
        _call("mallopt", option, value)


def release_freed_memory() -> None:
    _call("malloc_trim", 0)


def _call(name: str, *values: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*values)
