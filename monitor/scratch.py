"""Working space that belongs to the thread, so that thousands of streams need only one."""

import threading
from typing import Any

from numpy.typing import NDArray

from monitor.simd import Element, aligned_zeros

_MOST_VIEWS = 1000


class _Arrays(threading.local):
    def __init__(self) -> None:
        self.by_use: dict[tuple[object, ...], NDArray[Any]] = {}
        self.views: dict[
            tuple[object, ...], NDArray[Any]
        ] = {}  # making one costs more than a kernel


_arrays = _Arrays()


def scratch(shape: tuple[int, ...], dtype: type[Element], purpose: str) -> NDArray[Element]:
    """Zeros at first, and then what its last user left. The length may differ between uses."""
    view = _arrays.views.get((purpose, dtype, shape))
    if view is not None:
        return view
    use, length = (purpose, dtype, shape[1:]), shape[0]
    array = _arrays.by_use.get(use)
    outgrown = array is None or len(array) < length
    if outgrown or len(_arrays.views) > _MOST_VIEWS:
        _arrays.views.clear()
    if outgrown:
        _arrays.by_use[use] = aligned_zeros(shape, dtype)
    view = _arrays.views[purpose, dtype, shape] = _arrays.by_use[use][:length]
    return view
