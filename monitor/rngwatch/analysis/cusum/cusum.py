"""The compiled judge: runs a pyramid's CUSUMs over rows of tallies."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.cusum.bank import COST, GAIN, OFFSET
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, NARROW_ROW, TRIALS, WIDE, Floats, Tally
from rngwatch.support.jit import inline, kernel
from rngwatch.support.processor import REGISTER_BYTES
from rngwatch.support.simd import (
    Lanes,
    absolute,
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
Parts = tuple[Lanes, ...]

# A CUSUM's state: its sum, and the blocks and the trials since that was last zero.
SUM, AGE, COUNT = 0, 1, 2
# The nearest that a CUSUM has come to its threshold: the nats that it lacked, negated; the rows
# seen by then, its level and its number; and then its state.
MARGIN, NEAREST, STATE = 0, 1, 4
FAN_IN = 4
# CUSUMs that run side by side. The state of more would not fit in the registers.
_LANES = WIDE if REGISTER_BYTES == 64 else WIDE // 2
_LEAST_COASTED = 16  # rows
_LEAST_THRESHOLD = 1.0  # a tiny budget would allow less; a higher threshold is always safe


@kernel
def judge(
    tally: Tally,
    seen: int,
    final: bool,
    log_budget: float,
    least_margin: float,
    constants: Singles,
    first_column: Integers,
    bounds: Integers,
    levels: int,
    cusums: Singles,
    pending: Tally,
    peaks: Floats,
    nearest: Floats,
    sums: Tally,
) -> tuple[float, int, int, int]:
    """Add the rows that follow `seen` earlier ones to the `levels` that they reach.

    `final` also judges unfinished blocks. `nearest` forgets what is under `least_margin`.
    Returns the highest evidence as a share of its threshold and, of the earliest crossing, the
    rows seen by then (0 if none), its level, and its CUSUM as WIDE × vector + lane, whose state is
    left as it crossed. `nearest` takes any CUSUM that comes nearer than its margin.
    """
    if least_margin > nearest[MARGIN]:
        nearest[MARGIN], nearest[NEAREST] = least_margin, 0
    rows = len(tally)
    end, crossed_level, crossed, highest = 0, 0, 0, 0.0
    for level in range(levels):
        peaks[level] = 0
        for first in range(WIDE * bounds[level], WIDE * bounds[level + 1], _LANES):
            if not as_mask(absolute(_part(constants, first, GAIN)) > 0):
                continue
            column = first_column[first // WIDE] + first % min(WIDE, tally.shape[2])
            row, lane, peak, nearer = _run(
                tally, rows, column, constants, cusums, first, log_budget, nearest
            )
            if nearer:
                nearest[NEAREST], nearest[NEAREST + 1] = (seen + nearer) << 2 * level, level
            peaks[level] = max(peaks[level], peak)
            now = (seen + row + 1) << 2 * level
            if row < rows and (end == 0 or now < end or (now == end and peak > highest)):
                end, crossed_level, crossed, highest = now, level, first + lane, peak
        held = seen % FAN_IN
        if tally.shape[2] == NARROW:
            _sum_in_fours(tally, rows, held, pending, level, sums, NARROW_ROW)
        else:
            _sum_in_fours(tally, rows, held, pending, level, sums, WIDE)
        rows = (held + rows + final * (FAN_IN - 1)) // FAN_IN
        tally, seen = sums, seen // FAN_IN
    for level in range(len(peaks)):
        highest = max(highest, peaks[level])
    return highest, end, crossed_level, crossed


@inline
def _run(
    tally: Tally,
    rows: int,
    column: int,
    constants: Singles,
    cusums: Singles,
    first: int,
    log_budget: float,
    nearest: Floats,
) -> tuple[int, int, float, int]:
    """Run the CUSUMs from `first` on until one crosses. Return that row or `rows`, the top lane
    and its evidence, and the rows after which it last came nearest, or 0."""
    tuning = _part(constants, first, GAIN), _part(constants, first, COST)
    threshold = maximum(_part(constants, first, OFFSET) + log_budget, _all(_LEAST_THRESHOLD))
    state = _part(cusums, first, SUM), _part(cusums, first, AGE), _part(cusums, first, COUNT)
    row, nearer = 0, 0
    if rows >= _LEAST_COASTED:
        row, state = _coast(tally, rows, column, tuning, state, threshold + nearest[MARGIN])
    while row < rows:
        row, state = _climb(tally, row, rows, column, tuning, state, threshold + nearest[MARGIN])
        if row == rows or as_mask(state[SUM] >= threshold):
            break
        _keep_nearest(state[SUM] - threshold, first, state, nearest)
        nearer = row = row + 1
    for part in range(3):
        store(cusums, _place(first, part), state[part])
    evidence = state[SUM] / threshold
    peak = largest(evidence)
    return row, int(np.int64(trailing_zeros(as_mask(evidence == peak)))), peak, nearer


@inline
def _climb(
    tally: Tally, row: int, rows: int, column: int, tuning: Parts, state: Parts, near: Lanes
) -> tuple[int, Parts]:
    """Add rows until a sum reaches `near`. Return that row or `rows`, and the state after it."""
    (total, age, count), zero = state, _all(0)
    while row < rows:
        total = _step(tally, row, column, tuning, total)
        rising, trials = total > zero, _columns(tally, row, TRIALS, column)
        age, count = select(rising, age + 1, zero), select(rising, count + trials, zero)
        if as_mask(total >= near):
            break
        row += 1
    return row, (total, age, count)


@inline
def _coast(
    tally: Tally, rows: int, column: int, tuning: Parts, state: Parts, near: Lanes
) -> tuple[int, Parts]:
    """Do as `_climb` from the first row to the last in half the time, or else return row 0.

    Healthy sums often fall to zero, so only the last few rows matter to their ages and counts.
    """
    total, peak, unknown = state[SUM], _all(0), _all(np.inf)
    first = 0 if as_mask(total > 0) else _first_lean(tally, rows, column, tuning)
    if first == rows:
        return rows, state
    coasted = max(rows - max(rows // 8, 4), first)
    for row in range(first, coasted):
        total = _step(tally, row, column, tuning, total)
        peak = maximum(peak, total)
    row, after = _climb(tally, coasted, rows, column, tuning, (total, unknown, unknown), near)
    if row < rows or as_mask(peak >= near) or as_mask(after[AGE] == unknown):
        return 0, state
    return rows, after


@inline
def _first_lean(tally: Tally, rows: int, column: int, tuning: Parts) -> int:
    """Return the first row that could lift a sum from zero, or `rows`. Rare hits seldom do."""
    row = 0
    while row < rows and not as_mask(tuning[GAIN] * _columns(tally, row, EXCESS, column) > 0):
        row += 1
    return row


@inline
def _step(tally: Tally, row: int, column: int, tuning: Parts, total: Lanes) -> Lanes:
    excess, trials = _columns(tally, row, EXCESS, column), _columns(tally, row, TRIALS, column)
    return maximum(total + (tuning[GAIN] * excess - tuning[COST] * trials), _all(0))


@inline
def _keep_nearest(margins: Lanes, first: int, state: Parts, nearest: Floats) -> None:
    margin = largest(margins)
    top = np.int64(trailing_zeros(as_mask(margins == margin)))
    nearest[MARGIN], nearest[NEAREST + 2] = margin, first + top
    for part in range(3):
        nearest[STATE + part] = lane_value(state[part], top)


@inline
def _columns(tally: Tally, row: int, half: int, column: int) -> Lanes:
    index = (2 * row + half) * tally.shape[2] + column
    if tally.shape[2] == NARROW:
        return pick(load(tally, index, NARROW), 0, 1, _LANES)
    return load(tally, index, _LANES)


@inline
def _place(cusum: int, part: int) -> int:
    """Return a CUSUM's index in an array of [vector, one of three parts, lane]."""
    return (3 * (cusum // WIDE) + part) * WIDE + cusum % WIDE


@inline
def _part(array: Singles, first: int, part: int) -> Lanes:
    return load(array, _place(first, part), _LANES)


@inline
def _all(value: float) -> Lanes:
    return splat(np.float32(value), _LANES)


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
