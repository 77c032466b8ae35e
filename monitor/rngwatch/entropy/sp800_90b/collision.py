"""The collision estimate (section 6.3.2), for bits."""

import math

import numpy as np

from rngwatch.entropy.sp800_90b.bounds import Z, bits_of
from rngwatch.support.jit import Bytes, kernel


def collision(bits: Bytes) -> float:
    count, total = _count_collisions(bits)
    late = (total - 2 * count) / count  # the share that took three bits, and not two
    least_late = max(late - Z * math.sqrt(late * (1 - late) / (count - 1)), 0)
    # For bits, the equation of step 7 comes down to: late = 2p(1 − p).
    return bits_of((1 + math.sqrt(max(1 - 2 * least_late, 0))) / 2)


@kernel
def _count_collisions(bits: Bytes) -> tuple[int, int]:
    """Return how many stretches end with the first repeat of a value, and the bits in them."""
    count = start = 0
    while start + 1 < len(bits):
        end = start + 2 + int(bits[np.uint64(start)] != bits[np.uint64(start + 1)])
        if end > len(bits):
            break
        count, start = count + 1, end
    return count, start
