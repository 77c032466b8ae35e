"""What each block costs to encode with the frozen tree. Any change in short patterns moves it."""

import math

import numpy as np
from numpy.typing import NDArray

from monitor.baseline.tree import CONTEXT_BYTES, COST_UNIT, MOST_COST, FrozenTree
from monitor.claim.recast import joins_near
from monitor.detection.tallies import EXCESS, NARROW, TRIALS, Blocks, Tally, scratch_tally
from monitor.jit import Bytes, inline, kernel
from monitor.simd import word_at

Costs = NDArray[np.uint16]


def code_length_tally(tree: FrozenTree, blocks: Blocks) -> Tally:
    """A bit that costs `MOST_COST` counts as one hit. Bits just after a join are left out."""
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
        cost, counted, end = 0, 0, (row + 1) * size
        while offset < end:
            if passed < len(joins) and joins[passed] <= offset:
                offset, passed = max(offset, joins[passed] + skip), passed + 1
                continue
            stop = min(end, joins[passed]) if passed < len(joins) else end
            cost += _cost(data, start + offset, start + stop, position + offset, costs)
            counted, offset = counted + stop - offset, stop
        tally[row, EXCESS, 0], tally[row, TRIALS, 0] = cost / (COST_UNIT * MOST_COST), 8 * counted


@inline
def _cost(data: Bytes, start: int, stop: int, position: int, costs: Costs) -> int:
    tables, mask = np.uint64(len(costs)), np.uint64(0xFFFF)
    table, cost = np.uint64(2 * position) % tables, 0
    for index in range(start, stop):
        word = word_at(data, index - 7)
        for age in (4, 0):
            cost += costs[table, word >> np.uint64(age) & mask]
            table += np.uint64(1)
            table = table if table < tables else np.uint64(0)
    return cost
