"""Where compiled kernels are kept. It holds all our use of the private parts of numba's cache.

numba's settings are left alone, since they belong to whichever program imports this one.
"""

import hashlib
import logging
import os
import re
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import platformdirs
from numba.core import caching
from numba.core.runtime import rtsys

_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(r"^(?:from|import) (rngwatch[\w.]*)(?: import (\([^)]*|.*))?", re.M)


def attach_cache(kernel: Any, counted: bool) -> None:
    """Give the kernel its cache. A `counted` one counts references, and needs numba's runtime."""
    source_digest(Path(kernel.py_func.__code__.co_filename))  # now, before an upgrade changes it
    kernel._cache = _DeferredCache(kernel.py_func, counted)


@cache
def source_digest(source: Path, root: Path = _SOURCE_ROOT) -> str:
    """Return a digest of the file and of all our modules that it imports, however indirectly.

    numba notices a change to a kernel's own file only, so a cached caller would keep a stale
    callee or constant from another.
    """
    files, seen = [source], {source}
    for file in files:
        files += [each for each in _scan(file, root)[1] if each not in seen]
        seen.update(files[len(seen) :])
    return hashlib.sha256(b"".join(_scan(file, root)[0] for file in files)).hexdigest()[:16]


@cache
def _scan(source: Path, root: Path) -> tuple[bytes, list[Path]]:
    """Return the file's own digest, and the files that it imports at its top level."""
    code, imported = source.read_bytes(), []
    for module, names in _OWN_IMPORT.findall(code.decode()):
        path = root.joinpath(*module.split("."))
        if path.is_dir():  # then any of the names may be a module
            imported += [path / f"{name}.py" for name in ["__init__", *re.findall(r"\w+", names)]]
        else:
            imported.append(path.with_suffix(".py"))
    return hashlib.sha256(code).digest(), list(filter(Path.is_file, dict.fromkeys(imported)))


@cache
def _say_why_it_is_slow() -> None:
    logging.getLogger(__name__).info("compiling for this machine; later runs start at once")


class _Locator(caching.InTreeCacheLocator):  # type: ignore[misc]
    def get_cache_path(self) -> str:
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("rngwatch")
        source = self._py_file
        return str(Path(root, source_digest(Path(source)), self.get_suitable_cache_subpath(source)))


class _LocatedResults(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """numba's cache, but quick to load from and harmless when the disk is full."""

    _impl_class = _LocatedResults

    def __init__(self, function: Any, counted: bool) -> None:
        super().__init__(function)
        if not isinstance(self._impl.locator, _Locator):
            raise RuntimeError("the locator that numba's settings chose could give stale kernels")
        self._counted = counted

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, which takes longer than all else at start.
        if self._counted:
            rtsys.initialize(context)
        if (compiled := self._load_overload(signature, context)) is None:
            _say_why_it_is_slow()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _NoCache(caching.NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        _say_why_it_is_slow()


class _DeferredCache:
    """Opens the cache when its kernel is first called. In any one run, most never are."""

    def __init__(self, function: Any, counted: bool) -> None:
        self._function, self._counted = function, counted

    def __getattr__(self, name: str) -> Any:
        return getattr(self._opened, name)

    @cached_property
    def _opened(self) -> Any:
        try:
            return _KernelCache(self._function, self._counted)
        except RuntimeError:  # no folder can be written to
            return _NoCache()
