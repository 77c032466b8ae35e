"""Kostevich and Shilkin's three figures, at depth 1 and level 0.05.

As in the paper, and nowhere else in rngwatch, the tests use the normal tail (equation 4).
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from rngwatch.analysis.ctw.tree import ContextTree
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from rngwatch.simulation.papers.table import Table
from rngwatch.support.jit import Bytes

DEPTH = 1
LEVEL = 0.05
POWER = "share of trials rejected"

LENGTHS = (10, 25, 50, 100, 150, 200, 250, 300, 400, 500)
TRAINING_BITS = 500
EXCESSES = tuple(step / 200 for step in range(1, 11))
FOUR_PHASE_BITS = 20_000
_BATCH = 50


def markov_power(trials: int, seed: int) -> Table:
    """Return the table of figure 1: a chain that repeats its last bit with chance 0.4."""
    longest = max(LENGTHS)
    # The first bit of each sequence is only context.
    chain = _sequences(faults.echo(1, 0.4), trials, 1 + TRAINING_BITS + longest, seed)
    fair = _sequences(faults.fair(), trials, 1 + longest, seed + 1)
    fresh = chain[:, : 1 + longest]
    changes = fresh[:, 1:] ^ fresh[:, :-1]
    series = {
        "runs test": _power(changes, two_sided=True),
        "CTW": _power(_hits(fresh)),
        f"CTW frozen after {TRAINING_BITS}": _power(_frozen_hits(chain)),
        "CTW on fair bits": _power(_hits(fair)),
    }
    title = f"Figure 1, a Markov chain with p = 0.4, {trials:,} trials"
    return Table("figure-1", title, "n", [*LENGTHS], POWER, series)


def change_power(
    figure: int, window: int, trials: int, seed: int, excesses: Sequence[float] = EXCESSES
) -> Table:
    """Return the table of figure 2 or 3: too many ones, zeros, repeats and changes in turn."""
    rejected = np.zeros((3, len(excesses)))
    for column, excess in enumerate(excesses):
        for bits in _four_phase_batches(excess, trials, seed + column):
            hits = _hits(bits, window)
            rejected[:, column] += [
                _any_window_rejects(bits, window).sum(),
                _any_window_rejects(bits[:, 1:] ^ bits[:, :-1], window).sum(),
                np.sum(_score(hits.sum(axis=1), hits.shape[1]) >= ndtri(1 - LEVEL)),
            ]
    series = dict(zip(["sign test", "runs test", "CTW"], (rejected / trials).tolist(), strict=True))
    title = f"Figure {figure}, the four-phase model, window {window:,}, {trials:,} trials"
    return Table(f"figure-{figure}", title, "ε", [*excesses], POWER, series)


def _sequences(fault: faults.Fault, count: int, length: int, seed: int) -> Bytes:
    packed = np.frombuffer(stream(fault, count * length, seed=seed), np.uint8)
    return np.unpackbits(packed, count=count * length).reshape(count, length)


def _four_phase_batches(excess: float, trials: int, seed: int) -> Iterator[Bytes]:
    fault = faults.four_phase(excess, FOUR_PHASE_BITS // 4)
    seeds = np.random.default_rng(seed)
    for done in range(0, trials, _BATCH):
        count = min(_BATCH, trials - done)
        yield _sequences(fault, count, FOUR_PHASE_BITS, int(seeds.integers(2**62)))


def _run_tree(bits: Bytes, window: int | None = None) -> tuple[ContextTree, Bytes]:
    tree = ContextTree(DEPTH, window)
    tree.pass_over(np.packbits(bits[:DEPTH]), DEPTH)
    count = len(bits) - DEPTH
    return tree, np.unpackbits(tree.hits(np.packbits(bits[DEPTH:]), count), count=count)


def _hits(sequences: Bytes, window: int | None = None) -> Bytes:
    return np.array([_run_tree(bits, window)[1] for bits in sequences])


def _frozen_hits(sequences: Bytes) -> Bytes:
    guesses = np.array(
        [_run_tree(bits[: 1 + TRAINING_BITS])[0].freeze() > 0.5 for bits in sequences]
    )
    rest = sequences[:, TRAINING_BITS:]
    hits: Bytes = np.take_along_axis(guesses, rest[:, :-1], axis=1) == rest[:, 1:]
    return hits


def _score(ones: NDArray[np.integer], count: int) -> NDArray[np.float64]:
    """Return 2√n (S − ½), the statistic of equation 4."""
    return (2 * ones.astype(np.float64) - count) / math.sqrt(count)


def _power(flags: Bytes, two_sided: bool = False) -> list[float]:
    scores = [_score(flags[:, :length].sum(axis=1), length) for length in LENGTHS]
    if two_sided:
        return [float(np.mean(abs(score) >= ndtri(1 - LEVEL / 2))) for score in scores]
    return [float(np.mean(score >= ndtri(1 - LEVEL))) for score in scores]


def _any_window_rejects(flags: Bytes, window: int) -> NDArray[np.bool_]:
    """Return whether a two-sided test rejects any window, with Bonferroni's correction."""
    totals = flags.cumsum(axis=1, dtype=np.int16)
    ones = totals[:, window:] - totals[:, :-window]
    farthest = np.maximum(ones.max(axis=1), window - ones.min(axis=1))
    rejects: NDArray[np.bool_] = _score(farthest, window) >= -ndtri(LEVEL / 2 / ones.shape[1])
    return rejects
