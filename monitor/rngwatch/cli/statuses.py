"""Exit statuses."""

from collections.abc import Iterable

USAGE_STATUS = 2
INTERRUPTED_STATUS = 130
STATUS_OF = {"pass": 0, "fail": 1, "inconclusive": 3}
_BEST_FIRST = [0, 3, 1, USAGE_STATUS]


def worst_status(statuses: Iterable[int]) -> int:
    return max(statuses, key=_BEST_FIRST.index)
