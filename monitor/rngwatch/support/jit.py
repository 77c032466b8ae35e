"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from rngwatch.support.kernel_cache import attach_cache

Function = TypeVar("Function", bound=Callable[..., Any])
Bytes = NDArray[np.uint8]


def kernel(function: Function) -> Function:
    """Compile for calls from Python or other kernels. It releases the GIL, and cannot allocate."""
    return _compile(function)


def allocating_kernel(function: Function) -> Function:
    """Compile a kernel that makes arrays, and so pays to count references to all it handles."""
    return _compile(function, counted=True)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call, into its callers."""
    return _compile(function, cached=False, forceinline=True, no_cpython_wrapper=True)


def fast_kernel(function: Function) -> Function:
    """Compile a kernel whose floating-point sums may be reordered, so that they vectorise."""
    return _compile(function, fastmath={"reassoc", "nsz", "contract", "nnan"})


def as_bytes(data: bytes | bytearray | memoryview | Bytes) -> Bytes:
    """Return a view that is always read-only: numba would compile a writable one a second time."""
    view = np.frombuffer(data, np.uint8)
    view.flags.writeable = False
    return view


def _compile(
    function: Function, cached: bool = True, counted: bool = False, **options: Any
) -> Function:
    compiled = numba.njit(
        nogil=True, _nrt=counted, error_model="numpy", no_cfunc_wrapper=True, **options
    )(function)
    if cached:
        attach_cache(compiled, counted)
    return cast(Function, compiled)
