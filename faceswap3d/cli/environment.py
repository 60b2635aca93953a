"""What native libraries read from the environment when they load, set before they do."""

import gc
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faceswap3d.memory import keep_freed_memory

_KERNELS = Path(__file__).parents[1] / "render" / "cpu" / "__pycache__"
_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "PXR_WORK_THREAD_LIMIT")


def prepare_libraries() -> None:
    keep_freed_memory()
    # NumPy's matrices here are small, and OpenBLAS's idle threads would spin on the cores that torch needs.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # OpenMP's idle threads spin 300,000 times by default, which slows a step many times over on shared cores.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    home = Path(os.path.expanduser("~"))  # noqa: PTH111, as Path.home raises for an account that has none
    usual = {
        "NUMBA_CACHE_DIR": [_KERNELS, Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache", "numba")],
        "TRITON_CACHE_DIR": [home / ".triton"],
    }
    for variable, folders in usual.items():
        if variable not in os.environ and not any(map(_can_write, folders)):
            os.environ[variable] = str(_private_folder() / variable.lower())


@contextmanager
def loading_torch() -> Iterator[None]:
    """Its many objects last as long as the process. Searching them for garbage, up to the exit, takes a second."""
    if "torch" in sys.modules:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def limit_threads(threads: int | None) -> int:
    """With no limit given, this process's share of the cores that it may run on, and at most $OMP_NUM_THREADS."""
    if threads is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        threads = max(1, min(cores // (_number("LOCAL_WORLD_SIZE") or 1), _number("OMP_NUM_THREADS") or cores))
    else:
        os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(threads)))
    return threads


def speaks() -> bool:
    """Under torchrun, the first process speaks for all."""
    return "LOCAL_RANK" not in os.environ or not _number("RANK")


def _number(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0


def _can_write(folder: Path) -> bool:
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.access(each, os.F_OK))
    return os.access(nearest, os.W_OK | os.X_OK)


def _private_folder() -> Path:
    """Compiled kernels are code, so they are never kept in a project, or where another account could plant them."""
    folder = Path(tempfile.gettempdir()) / f"faceswap3d-{os.getuid()}"
    try:
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
            return folder
    except OSError:
        pass
    return Path(tempfile.mkdtemp(prefix="faceswap3d-"))
