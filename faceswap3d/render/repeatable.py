"""Running networks so that the result does not depend on the number of threads.

Torch picks its kernels and splits their sums by thread count. The last bits then differ, and tracking magnifies them.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 8  # more would wait for the interpreter, and each holds a frame


@contextmanager
def one_thread() -> Iterator[int]:
    """Also a decorator. It yields the number of threads that torch had."""
    threads = torch.get_num_threads()
    if threads == 1:
        yield threads
        return
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


def each_on_one_thread(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Several at a time, within torch's number of threads. `work` must set its own gradient mode."""
    with one_thread() as threads:
        return list((_pool(threads).map if min(threads, len(items)) > 1 else map)(work, items))


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """The same for a stream, of which it holds a few items at a time. It draws them on the caller's thread."""
    threads = min(torch.get_num_threads(), _MOST_THREADS)
    if threads == 1:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()

    def oldest() -> R:
        pending[0].result()  # it stays pending meanwhile, so that a Ctrl-C waits for it too
        return pending.popleft().result()

    def submitted() -> Iterator[Future[R]]:
        try:
            yield from (_pool(threads).submit(work, item) for item in items)
        except Exception as error:  # it takes its turn, so that the items before it are not lost
            failed: Future[R] = Future()
            failed.set_exception(error)
            yield failed

    try:
        for future in submitted():
            pending.append(future)
            if len(pending) > threads:
                yield oldest()
        while pending:
            yield oldest()
    finally:
        wait([future for future in pending if not future.cancel()])


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "work", _keep_to_one_thread)


def _keep_to_one_thread() -> None:
    torch.get_num_threads()  # or its first use on this thread would take the process's number again
    torch.set_num_threads(1)
