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
    tally = scratch_tally(blocks.count, NARROW)
    joins = joins_near(blocks, skip)
    _sum_blocks(
        blocks.data,
        blocks.start,
        blocks.size,
        blocks.position,
        joins,
        skip,
        tree.nibble_costs,
        tally,
    )
    return tally


@kernel
def _sum_blocks(
    data: Bytes,
    start: int,
    size: int,
    position: int,
    joins: NDArray[np.int64],
    skip: int,
    costs: Costs,
    tally: Tally,
) -> None:
    offset = passed = 0
    for row in range(len(tally)):
        cost, surprises, counted, end = 0, 0, 0, (row + 1) * size
        while offset < end:
            if passed < len(joins) and joins[passed] <= offset:
                offset, passed = max(offset, joins[passed] + skip), passed + 1
                continue
            stop = min(end, joins[passed]) if passed < len(joins) else end
            more = _cost(data, start + offset, start + stop, position + offset, costs)
            cost, surprises = cost + more[0], surprises + more[1]
            counted, offset = counted + stop - offset, stop
        tally[row, EXCESS, COST] = cost / (COST_UNIT * MOST_COST)
        tally[row, EXCESS, SURPRISES] = surprises
        tally[row, TRIALS, COST] = tally[row, TRIALS, SURPRISES] = 8 * counted


@inline
def _cost(data: Bytes, start: int, stop: int, position: int, costs: Costs) -> tuple[int, int]:
    tables, mask = np.uint64(len(costs)), np.uint64(0xFFFF)
    table, entries, surprises = np.uint64(2 * position) % tables, 0, 0
    for index in range(start, stop):
        word = word_at(data, index - 7)
        for age in (4, 0):
            entry = int(np.int64(costs[table, word >> np.uint64(age) & mask]))
            entries, surprises = entries + entry, surprises + (entry >> SURPRISE_PLACE)
            table += np.uint64(1)
            table = table if table < tables else np.uint64(0)
    return entries - (surprises << SURPRISE_PLACE), surprises
