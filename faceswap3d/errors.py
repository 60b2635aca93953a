"""The errors that the product raises on purpose. Each message is one line that names the cause."""


class FaceSwapError(Exception):
    """Base of every error that a user can act on."""


class UsageError(FaceSwapError):
    """The request cannot be met as asked: a bad flag, an unknown name, a missing model or consent."""


class InputError(FaceSwapError):
    """A file is missing, unreadable, damaged or past a stated limit."""


class NoFaceError(FaceSwapError):
    """The footage holds no face to work on."""


class ResourceError(FaceSwapError):
    """The machine failed the job: a full disk, an unwritable folder, no network or no device."""


class VerificationError(FaceSwapError):
    """A file is unmarked, or has changed since it was signed."""


class DivergedError(FaceSwapError):
    """Training made the model worse than an untrained one. The same run would do so again."""


def first_line(error: BaseException) -> str:
    """Of a library's error, which may run to many."""
    return str(error).partition("\n")[0]
