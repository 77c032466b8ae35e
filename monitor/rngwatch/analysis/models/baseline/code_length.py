"""What each block costs to encode with the frozen tree. Any change in short patterns moves it."""

import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Tally, scratch_tally
from rngwatch.analysis.models.baseline.tree import (
    CONTEXT_BYTES,
    COST_UNIT,
    MOST_COST,
    SURPRISE_PLACE,
    FrozenTree,
)
from rngwatch.analysis.models.claim.tally_map import joins_near
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import word_at

Costs = NDArray[np.uint16]
COST, SURPRISES = 0, 1


def code_length_tally(tree: FrozenTree, blocks: Blocks) -> Tally:
    """Return the tally of each block's code length and surprises.

    In `COST`, `MOST_COST` bits count as one hit. Bits just after a join are left out.
    """
    # A join may lie inside its byte. Whole samples are left out, since places differ in cost.
    cycle = math.lcm(tree.period, 8) // 8
    skip = math.ceil((CONTEXT_BYTES + 1) / cycle) * cycle
    entries = scratch((2 * blocks.count * blocks.size,), np.uint16, "costs")
    _look_up(blocks.data, blocks.start, blocks.position, cycle, tree.nibble_costs, entries)
    tally = scratch_tally(blocks.count, NARROW)
    _sum_blocks(entries, blocks.size, joins_near(blocks, skip), skip, tally)
    return tally


@kernel
def _look_up(
    data: Bytes, start: int, position: int, cycle: int, costs: Costs, entries: Costs
) -> None:
    """Find each nibble's entry. Bytes that lie a `cycle` apart use the same two tables."""
    for phase in range(cycle):
        nibble = 2 * (position + phase)
        first, second = costs[nibble % len(costs)], costs[(nibble + 1) % len(costs)]
        for index in range(phase, len(entries) // 2, cycle):
            word = word_at(data, start + index - 7)
            entries[np.uint64(2 * index)] = first[np.uint16(word >> np.uint64(4))]
            entries[np.uint64(2 * index + 1)] = second[np.uint16(word)]


@kernel
def _sum_blocks(
    entries: Costs, size: int, joins: NDArray[np.int64], skip: int, tally: Tally
) -> None:
    offset = passed = 0
    for row in range(len(tally)):
        cost, surprises, counted, end = 0, 0, 0, (row + 1) * size
        while offset < end:
            if passed < len(joins) and joins[passed] <= offset:
                offset, passed = max(offset, joins[passed] + skip), passed + 1
                continue
            stop = min(end, joins[passed]) if passed < len(joins) else end
            more = _sums(entries[2 * offset : 2 * stop])
            cost, surprises = cost + more[0], surprises + more[1]
            counted, offset = counted + stop - offset, stop
        tally[row, EXCESS, COST] = cost / (COST_UNIT * MOST_COST)
        tally[row, EXCESS, SURPRISES] = surprises
        tally[row, TRIALS, COST] = tally[row, TRIALS, SURPRISES] = 8 * counted


@inline
def _sums(entries: Costs) -> tuple[int, int]:
    """Return the entries' cost and their surprises."""
    whole = surprises = np.int32(0)
    for index in range(len(entries)):
        whole = np.int32(whole + entries[index])
        surprises = np.int32(surprises + (entries[index] >> SURPRISE_PLACE))
    return int(whole - (surprises << SURPRISE_PLACE)), int(surprises)
