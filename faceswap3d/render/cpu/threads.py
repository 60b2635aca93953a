"""Runs kernels on as many threads as torch uses, and where possible on the very same threads.

Torch's OpenMP workers spin for a while after each operation, so a pool of our own would fight them for cores.
Numba's OpenMP layer binds to the runtime that torch has loaded. One small parallel loop borrows those workers, and
they call back into Python for their tasks: that compiles much faster than a parallel loop around every kernel.
"""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numba
import torch
from llvmlite import ir
from numba import types

from faceswap3d.kernels.compiler import intrinsic

Task = Callable[[], object]

# Without OpenMP or TBB, numba aborts the process when two threads enter it at once.
_pool = threading.Lock()


@intrinsic
def _call(typing: Any, address: Any, thread: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [args[1].type])
        builder.call(builder.inttoptr(args[0], function.as_pointer()), [args[1]])

    return types.none(types.intp, types.intp), generate


@numba.njit(parallel=True, nogil=True, cache=True)
def _call_on_each_thread(address: Any, threads: int) -> None:
    for thread in numba.prange(threads):
        _call(address, thread)


def split(count: int, parts: int) -> list[tuple[int, int]]:
    """The (start, stop) of even parts of a range."""
    return [(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def shares(count: int, batch: int) -> list[tuple[int, int]]:
    """A range in the fewest parts that give every thread a task, when each sample of a batch is cut likewise."""
    return split(count, -(-torch.get_num_threads() // batch))


def run_tasks(tasks: Iterable[Task]) -> None:
    """Starts the tasks in order, each on whichever thread is free. They must release the GIL to overlap."""
    queue = deque(tasks)
    errors: list[BaseException] = []

    def work(thread: int) -> None:
        try:
            while not errors:
                try:
                    task = queue.popleft()
                except IndexError:
                    return
                task()
        except BaseException as error:  # ctypes would swallow it, KeyboardInterrupt too
            errors.append(error)

    wanted = torch.get_num_threads()
    threads = min(wanted, len(queue), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if threads > 1 and _pool.acquire(blocking=False):
        try:
            callback = ctypes.CFUNCTYPE(None, ctypes.c_ssize_t)(work)
            numba.set_num_threads(threads)
            _call_on_each_thread(ctypes.cast(callback, ctypes.c_void_p).value, threads)
        finally:
            _pool.release()
            if torch.get_num_threads() != wanted:  # Starting numba's pool resets the shared runtime's count.
                torch.set_num_threads(wanted)
    work(0)
    if errors:
        raise errors[0]
