"""Bits entering and leaving a context tree: one walk from a leaf to the root for each."""

import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.ctw.nodes import (
    ESTIMATE,
    OWN_FACTOR,
    ROOT,
    SPLIT_FACTOR,
    TIE,
    WEIGHTED,
    Nodes,
    recompute,
    rescale,
    settle_close_call,
)
from rngwatch.support.jit import Bytes, inline, kernel

# Unsigned indexes spare numba's test for negative ones.
_ONE = np.uint64(1)
# A positive float's bits grow with its value. Less those of 2⁻¹²⁸, they stay below 2⁶⁰ exactly
# while it is within 2^±128, so one OR checks a whole path.
_FLOOR = np.float64(2.0**-128).view(np.uint64)
_RANGE = np.uint64(1 << 60)
# Rounding adds up to about 2⁻⁵² a bit; this keeps it well below TIE.
_RECOMPUTE_BITS = 1 << 17


@inline
def _walk(nodes: Nodes, leaf: np.uint64, bit: np.uint64, entering: bool) -> bool:
    """Count `bit` in or out along its path, and return whether a mantissa left its range."""
    node, weighted, sibling, strayed = leaf, 0.0, 0.0, np.uint64(0)
    while node:
        count, other = nodes[node, bit], nodes[node, bit ^ _ONE]
        if entering:  # equation 5
            nodes[node, bit] = count + 1
            estimate = nodes[node, ESTIMATE] * (count / (count + other))
        else:  # and backwards
            nodes[node, bit] = count = count - 1
            estimate = nodes[node, ESTIMATE] * ((count + other) / count)
        split = nodes[node, SPLIT_FACTOR] * sibling * weighted
        weighted = nodes[node, OWN_FACTOR] * estimate + split
        nodes[node, ESTIMATE] = estimate
        nodes[node, WEIGHTED] = weighted
        sibling = nodes[node ^ _ONE, WEIGHTED]
        strayed |= np.float64(estimate).view(np.uint64) - _FLOOR
        strayed |= np.float64(weighted).view(np.uint64) - _FLOOR
        node >>= _ONE
    return bool(strayed >= _RANGE)


@inline
def _rescale_path(nodes: Nodes, leaf: int) -> None:
    while leaf >= ROOT:
        rescale(nodes, leaf)
        leaf >>= 1


@kernel
def guess_bits(
    nodes: Nodes,
    window: NDArray[np.uint32],
    context: int,
    seen: int,
    packed: Bytes,
    bits: int,
    hits: Bytes,
) -> tuple[int, float]:
    """Guess and then learn each bit; return the new context and the bits' code length.

    `window` is a ring of 2 · leaf + bit, and is empty for a tree that forgets nothing. `context`
    has the newest bit in its top place, which makes it the leaf's position in its row of the heap.
    """
    leaves = len(nodes) >> 1
    slot = seen % len(window) if len(window) else 0
    recompute_mask = max(_RECOMPUTE_BITS, 8 * len(nodes)) - 1
    chance, length = 1.0, 0.0
    for index in range(bits):
        place = 7 - (index & 7)
        bit = (packed[index >> 3] >> place) & 1
        leaf = leaves + context
        context = (context + bit * leaves) >> 1

        before = nodes[ROOT, WEIGHTED]
        strayed = _walk(nodes, np.uint64(leaf), np.uint64(bit), True)
        predicted = nodes[ROOT, WEIGHTED] / before
        hit = predicted > 0.5  # equation 8
        if abs(predicted - 0.5) < TIE:
            hit = settle_close_call(nodes, leaf, bit)
        hits[index >> 3] |= hit << place
        if strayed:
            _rescale_path(nodes, leaf)
        chance *= predicted
        if chance < 1e-250:
            chance, length = 1.0, length - math.log2(chance)

        if len(window):
            oldest = window[slot]
            window[slot] = 2 * leaf + bit
            slot = slot + 1 if slot + 1 < len(window) else 0
            if oldest and _walk(nodes, np.uint64(oldest >> 1), np.uint64(oldest & 1), False):
                _rescale_path(nodes, oldest >> 1)
            if (seen + index + 1) & recompute_mask == 0:
                recompute(nodes)
    return context, length - math.log2(chance)
