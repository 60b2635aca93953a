"""How the kernels are compiled.

Numba's cache watches only the file that defines a kernel: after editing a helper, delete every `__pycache__`.
"""

from collections.abc import Callable
from typing import Any

import numba
import numba.extending

# The result takes numba's types, which Python's annotations cannot describe.
Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]

# Kernels allocate nothing, so they skip reference counting: an atomic operation for each array passed to a helper.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}

kernel: Compiler = numba.njit(nogil=True, cache=True, **_OPTIONS)
inlined: Compiler = numba.njit(**_HELPER_OPTIONS)
intrinsic: Compiler = numba.extending.intrinsic
