"""The entry point, and the exit codes."""

import signal
import sys
from typing import NoReturn

from faceswap3d.cli.app import app
from faceswap3d.cli.display import Display
from faceswap3d.cli.environment import prepare_libraries
from faceswap3d.errors import (
    DivergedError,
    FaceSwapError,
    InputError,
    NoFaceError,
    ResourceError,
    UsageError,
    VerificationError,
    first_line,
)
from faceswap3d.signals import on_stop

EXIT_CODES = {UsageError: 2, InputError: 3, NoFaceError: 4, ResourceError: 5, VerificationError: 6, DivergedError: 7}


class _Stopped(BaseException):
    """Unwinds a command, so that it leaves no part of a file. Typer would swallow KeyboardInterrupt."""

    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


def main() -> None:
    display = Display()
    try:
        with on_stop(_stop):
            prepare_libraries()
            app(obj=display, prog_name="faceswap3d")
    except _Stopped as stop:
        display.fail(f"stopped by {stop.signal.name}; the same command goes on from here", 128 + stop.signal)
        sys.exit(128 + stop.signal)
    except Exception as error:
        if (known := _explained(error)) is None:
            raise
        code = next((code for kind, code in EXIT_CODES.items() if isinstance(known, kind)), 1)
        display.fail(str(known), code)
        del known  # its traceback holds open images, which OpenImageIO would list at exit
        sys.exit(code)


def _stop(number: int) -> NoReturn:
    raise _Stopped(number)


def _explained(error: Exception) -> FaceSwapError | None:
    """Faults of the machine can surface anywhere. Anything else that is not our own error is a bug."""
    if isinstance(error, FaceSwapError):
        return error
    # Torch's CPU allocator has no exception of its own, and neither has OpenCV's.
    starved = any(words in str(error) for words in ("out of memory", "can't allocate memory", "Insufficient memory"))
    if isinstance(error, MemoryError) or starved:
        return ResourceError(f"out of memory: {first_line(error)}".removesuffix(": "))
    return ResourceError(str(error)) if isinstance(error, OSError) else None
