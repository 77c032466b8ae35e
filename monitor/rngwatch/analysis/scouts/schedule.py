"""Which searches run, on how many bytes, and how often.

A search of more bytes sees a fainter fault. So each runs on several sizes as a stream begins, and
the longest that is cheap enough comes round again, for faults that begin late.
"""

from functools import partial

from rngwatch.analysis.scouts import (
    conditioner,
    echo,
    far_parity,
    frame,
    generators,
    lane,
    linear,
    stale,
    swapped,
    tone,
)
from rngwatch.analysis.scouts.order import AS_WRITTEN
from rngwatch.analysis.scouts.rule import Search
from rngwatch.analysis.scouts.scouts import Scout

KIB, MIB = 2**10, 2**20
# The least and the greatest gap between two searches, in bytes.
OFTEN, USUALLY, SELDOM = (64 * KIB, 8 * MIB), (MIB, 112 * MIB), (4096 * MIB, 4096 * MIB)
_FIRST_SELDOM = 4 * MIB
_OTHER_ORDERS = (7, 8, 24, 56)


def _scouts(
    family: str,
    search: Search,
    once: tuple[int, ...] = (),
    often: float = 0,
    usually: int = 0,
    seldom: int = 0,
) -> list[Scout]:
    """Return the scouts that run a search on each of these sizes, which are in KiB."""
    first = [(size, size * KIB, ()) for size in once]
    again = [
        (often, often * KIB, OFTEN),
        (usually, usually * KIB, USUALLY),
        (seldom, _FIRST_SELDOM, SELDOM),
    ]
    return [
        Scout(family, search, int(size * KIB), int(position), *gaps)
        for size, position, gaps in (*first, *again)
        if size
    ]


_SCOUTS = [
    *_scouts("generator", generators.search, often=0.75),
    *_scouts("linear", partial(linear.clean, 1, range(1)), often=0.75),
    *_scouts("linear", partial(linear.clean, 64, range(64)), often=4),
    *_scouts("linear", partial(linear.clean, 32, range(7, 8)), often=4, usually=160),
    *_scouts("linear", partial(linear.clean, 64, range(7, 8)), usually=320),
    *_scouts("linear", partial(linear.clean, 192, range(7, 192, 8)), usually=16),
    *_scouts("linear", partial(linear.noisy, AS_WRITTEN), (8,), usually=2),
    *(
        each
        for order in _OTHER_ORDERS
        for each in _scouts("linear", partial(linear.noisy, order), usually=2)
    ),
    *_scouts("linear", conditioner.search, usually=2),
    *_scouts("far_parity", partial(far_parity.search, 2, AS_WRITTEN), (2, 16), usually=4),
    *_scouts("far_parity", partial(far_parity.search, 3, AS_WRITTEN), (8,), usually=2),
    *_scouts("far_parity", partial(far_parity.search, 4, AS_WRITTEN), usually=2),
    *_scouts("far_parity", partial(far_parity.search, 4, 7), (8,), seldom=2),
    *_scouts("echo", echo.search, (2, 4, 8, 16, 32, 256), usually=64, seldom=1024),
    *_scouts("tone", tone.search, (2, 4, 16, 32, 256, 1024), usually=64, seldom=1024),
    *_scouts("tone", tone.search, usually=8),
    *_scouts("lane", lane.in_words, (2, 8, 16, 256), usually=64, seldom=256),
    *_scouts("lane", lane.in_reads, (2, 8, 16, 256), usually=64, seldom=256),
    *_scouts("frame", frame.fixed, (2, 8), usually=32),
    *_scouts("frame", frame.stale, (2, 8), usually=32),
    *_scouts("frame", stale.search, (4,), usually=32),
    *_scouts("match", swapped.search, (8, 16), usually=32),
]
SCOUTS = sorted(_SCOUTS, key=lambda scout: scout.size)  # those of one size share their stretch
