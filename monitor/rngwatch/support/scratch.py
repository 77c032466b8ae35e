"""Working space that belongs to the thread, so that thousands of streams need only one."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from numpy.typing import NDArray

from rngwatch.support.simd import Element, aligned_zeros


class _Arrays(threading.local):
    def __init__(self) -> None:
        self.by_use: dict[tuple[object, ...], NDArray[Any]] = {}
        # Most calls ask for the same again.
        self.recent: Callable[..., NDArray[Any]] = lru_cache(maxsize=256)(self._part)

    def _part(self, shape: tuple[int, ...], dtype: type[Element], purpose: str) -> NDArray[Any]:
        use, length = (purpose, dtype, shape[1:]), shape[0]
        array = self.by_use.get(use)
        if array is None or len(array) < length:
            array = self.by_use[use] = aligned_zeros(shape, dtype)
            self.recent.cache_clear()  # type: ignore[attr-defined]
        return array[:length]


_arrays = _Arrays()


def scratch(shape: tuple[int, ...], dtype: type[Element], purpose: str) -> NDArray[Element]:
    """Return this thread's array for a purpose: zeros at first, then what its last user left."""
    return _arrays.recent(shape, dtype, purpose)
