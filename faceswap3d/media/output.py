"""What every output offers: frames written in order, while the caller works on the next one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import TracebackType
from typing import Self

from faceswap3d.media.footage import Frame
from faceswap3d.media.seal import UNSEALED, Seal
from faceswap3d.memory import release_freed_memory


class Output(ABC):
    """Use as `with output: output.write(frame)`. No file gets its name before it is whole."""

    path: Path
    """The file, or the sequence's pattern."""
    files: list[Path]
    numbers: Sequence[int]
    colorspace: str
    seal: Seal = UNSEALED
    """Set it before entering."""

    def __enter__(self) -> Self:
        release_freed_memory()  # or what tracking freed would add to the peak of writing
        self._session = self._running()
        self._write = self._session.__enter__()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._session.__exit__(kind, error, trace)

    def write(self, frame: Frame) -> None:
        """Hand over the next frame, which must not be changed afterwards. A failure may surface one call later."""
        self._write(frame)

    @abstractmethod
    def _opened(self) -> AbstractContextManager[Callable[[Frame], None]]:
        """Yield the function that stores one frame, and finish the output when the block succeeds."""

    @contextmanager
    def _running(self) -> Iterator[Callable[[Frame], None]]:
        with self._opened() as store, ThreadPoolExecutor(1, "write") as thread:
            pending: list[Future[None]] = []

            def write(frame: Frame) -> None:
                if pending:
                    pending.pop().result()
                pending.append(thread.submit(store, frame))

            yield write
            if pending:
                pending.pop().result()
