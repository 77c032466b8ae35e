"""The compiled judge: runs a pyramid's CUSUMs over rows of tallies."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.cusum.bank import COST, GAIN, OFFSET
from rngwatch.analysis.cusum.tallies import NARROW, NARROW_ROW, WIDE, Floats, Tally
from rngwatch.support.jit import inline, kernel
from rngwatch.support.simd import (
    Lanes,
    as_mask,
    largest,
    load,
    maximum,
    pick,
    select,
    splat,
    store,
    trailing_zeros,
)
from rngwatch.support.simd import lane as lane_value

Singles = NDArray[np.float32]
Integers = NDArray[np.int64]

# A CUSUM's state: its sum, and the blocks and the trials since that was last zero.
SUM, AGE, COUNT = 0, 1, 2
# The nearest that a CUSUM has come to its threshold: the nats that it lacked, negated; the rows
# seen by then, its level and its number; and then its state.
MARGIN, NEAREST, STATE = 0, 1, 4
FAN_IN = 4
_LEAST_THRESHOLD = 1.0  # a tiny budget would allow less; a higher threshold is always safe


@kernel
def judge(
    tally: Tally,
    seen: int,
    final: bool,
    log_budget: float,
    constants: Singles,
    first_column: Integers,
    bounds: Integers,
    cusums: Singles,
    pending: Tally,
    peaks: Floats,
    nearest: Floats,
    sums: Tally,
) -> tuple[float, int, int, int]:
    """Add the rows that follow `seen` earlier ones; `final` also judges unfinished blocks.

    Returns the highest evidence as a share of its threshold and, of the earliest crossing, the
    rows seen by then (0 if none), its level, and its CUSUM as WIDE × vector + lane, whose state is
    left as it crossed. `nearest` takes any CUSUM that comes nearer than its margin.
    """
    rows = len(tally)
    end, crossed_level, crossed, highest = 0, 0, 0, 0.0
    for level in range(len(pending)):
        peaks[level] = 0
        for vector in range(bounds[level], bounds[level + 1]):
            row, lane, peak, nearer = _run(
                tally, rows, first_column[vector], constants, cusums, vector, log_budget, nearest
            )
            if nearer:
                nearest[NEAREST], nearest[NEAREST + 1] = (seen + nearer) << 2 * level, level
            peaks[level] = max(peaks[level], peak)
            now = (seen + row + 1) << 2 * level
            if row < rows and (end == 0 or now < end or (now == end and peak > highest)):
                end, crossed_level, crossed, highest = now, level, WIDE * vector + lane, peak
        held = seen % FAN_IN
        if tally.shape[2] == NARROW:
            _sum_in_fours(tally, rows, held, pending, level, sums, NARROW_ROW)
        else:
            _sum_in_fours(tally, rows, held, pending, level, sums, WIDE)
        rows = (held + rows + final * (FAN_IN - 1)) // FAN_IN
        tally, seen = sums, seen // FAN_IN
        if not rows:
            break
    for level in range(len(pending)):
        highest = max(highest, peaks[level])
    return highest, end, crossed_level, crossed


@inline
def _run(
    tally: Tally,
    rows: int,
    column: int,
    constants: Singles,
    cusums: Singles,
    vector: int,
    log_budget: float,
    nearest: Floats,
) -> tuple[int, int, float, int]:
    """Run one vector until it crosses. Return that row or `rows`, the top lane and its evidence,
    and the rows after which it last came nearest, or 0."""
    at, stride = 3 * WIDE * vector, tally.shape[2]
    zero = splat(np.float32(0), WIDE)
    gain, cost = load(constants, at + GAIN * WIDE, WIDE), load(constants, at + COST * WIDE, WIDE)
    threshold = load(constants, at + OFFSET * WIDE, WIDE) + log_budget
    threshold = maximum(threshold, zero + _LEAST_THRESHOLD)
    total, age = load(cusums, at + SUM * WIDE, WIDE), load(cusums, at + AGE * WIDE, WIDE)
    count = load(cusums, at + COUNT * WIDE, WIDE)
    row, nearer, near = 0, 0, threshold + nearest[MARGIN]
    while row < rows:
        excess = _columns(tally, 2 * stride * row + column)
        trials = _columns(tally, 2 * stride * row + stride + column)
        total = maximum(total + (gain * excess - cost * trials), zero)
        rising = total > zero
        age, count = select(rising, age + 1, zero), select(rising, count + trials, zero)
        if as_mask(total >= near):
            if as_mask(total >= threshold):
                break
            _keep_nearest(total - threshold, vector, (total, age, count), nearest)
            nearer, near = row + 1, threshold + nearest[MARGIN]
        row += 1
    store(cusums, at + SUM * WIDE, total)
    store(cusums, at + AGE * WIDE, age)
    store(cusums, at + COUNT * WIDE, count)
    evidence = total / threshold
    peak = largest(evidence)
    return row, int(np.int64(trailing_zeros(as_mask(evidence == peak)))), peak, nearer


@inline
def _keep_nearest(margins: Lanes, vector: int, state: tuple[Lanes, ...], nearest: Floats) -> None:
    margin = largest(margins)
    top = np.int64(trailing_zeros(as_mask(margins == margin)))
    nearest[MARGIN], nearest[NEAREST + 2] = margin, WIDE * vector + top
    for part in range(3):
        nearest[STATE + part] = lane_value(state[part], top)


@inline
def _columns(tally: Tally, index: int) -> Lanes:
    if tally.shape[2] == NARROW:
        return pick(load(tally, index, NARROW), 0, 1, WIDE)
    return load(tally, index, WIDE)


@inline
def _sum_in_fours(
    tally: Tally, rows: int, held: int, pending: Tally, level: int, sums: Tally, lanes: int
) -> None:
    """Sum rows into `sums`, which may be `tally`, after the `held` ones that `pending` has.

    The sum of those left over goes to `pending`, and also behind the others.
    """
    length = 2 * tally.shape[2]
    whole = (held + rows) // FAN_IN
    for index in range(0, length, lanes):
        partial = load(pending, level * length + index, lanes)
        for made in range(whole + 1):
            first = FAN_IN * made - held
            if 0 <= first <= rows - FAN_IN:
                for row in range(FAN_IN):
                    partial += load(tally, (first + row) * length + index, lanes)
            else:
                for row in range(max(first, 0), min(first + FAN_IN, rows)):
                    partial += load(tally, row * length + index, lanes)
            store(sums, made * length + index, partial)
            partial = splat(np.float32(0), lanes)
        store(pending, level * length + index, load(sums, whole * length + index, lanes))
