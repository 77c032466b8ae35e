"""How kernels are compiled and cached."""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Bytes = NDArray[np.uint8]

_PACKAGE = Path(__file__).parents[1]
_OWN_IMPORT = re.compile(rb"^from rngwatch\.([\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile for calls from Python or other kernels. It releases the GIL, and cannot allocate."""
    return _compile(function)


def allocating_kernel(function: Function) -> Function:
    """A kernel that makes arrays, and so pays to count references to all that it handles."""
    return _compile(function, counted=True)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call, into its callers."""
    return _compile(function, cached=False, forceinline=True, no_cpython_wrapper=True)


def fast_kernel(function: Function) -> Function:
    """A kernel whose floating-point sums may be reordered, so that they vectorise."""
    return _compile(function, fastmath={"reassoc", "nsz", "contract", "nnan"})


def as_bytes(data: bytes | bytearray | memoryview | Bytes) -> Bytes:
    """A read-only view, always: numba would compile a writable one a second time."""
    view = np.frombuffer(data, np.uint8)
    view.flags.writeable = False
    return view


def _compile(
    function: Function, cached: bool = True, counted: bool = False, **options: Any
) -> Function:
    compiled = numba.njit(
        nogil=True, _nrt=counted, error_model="numpy", no_cfunc_wrapper=True, **options
    )(function)
    if cached and (folder := _cache_folder(Path(function.__code__.co_filename))):
        numba.config.CACHE_DIR = str(folder)
        compiled._cache = _KernelCache(function)
        compiled._cache.counted = counted
    return cast(Function, compiled)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, but quick to load from and harmless when the disk is full."""

    counted = False

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, which takes longer than all else at start.
        if self.counted:
            rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


@cache
def _cache_folder(source: Path) -> Path | None:
    """A writable folder named for this file's code, or None.

    numba notices a change to a kernel's own file only, so a cached caller would keep a stale
    callee or constant from another. The name therefore covers all that the file imports.
    """
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("rngwatch")
    folder = Path(root, _digest(source))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


@cache
def _digest(source: Path) -> str:
    code = source.read_bytes()
    digest = hashlib.sha256(code)
    for module in _OWN_IMPORT.findall(code):
        imported = _PACKAGE.joinpath(*module.decode().split(".")).with_suffix(".py")
        if imported.is_file():
            digest.update(_digest(imported).encode())
    return digest.hexdigest()[:16]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow."""

    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            logging.getLogger(__name__).info("compiling for this machine; later runs start at once")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
