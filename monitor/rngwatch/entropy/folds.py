"""Two interleaved halves of the input. A predictor learns from one and is scored on the other."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_BLOCKS = 16


def blocks(count: int) -> Iterator[tuple[int, int, int]]:
    """Yield the fold, start and stop of each block of `count` items."""
    for block in range(_BLOCKS):
        yield block % 2, count * block // _BLOCKS, count * (block + 1) // _BLOCKS


def held_out_hits(counts: NDArray[np.int64]) -> int:
    """Return the hits of guessing each context's commonest outcome in the other fold.

    `counts` is indexed by fold, context and outcome.
    """
    guesses = counts[::-1].argmax(axis=2, keepdims=True)
    return int(np.take_along_axis(counts, guesses, axis=2).sum())
