"""The bias of Timofeev's estimator, with and without β."""

import numpy as np

from rngwatch.entropy.fit import fit_beta
from rngwatch.entropy.metric import FAIR_BETA, PLAIN_BETA, Floats
from rngwatch.entropy.min_entropy import binary_entropy
from rngwatch.entropy.nearest import AVERAGED
from rngwatch.entropy.neighbours import (
    STRIDE,
    STRING_BITS,
    Counts,
    cut_strings,
    inverse_entropies,
    tally_neighbours,
)
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from rngwatch.simulation.papers.table import Table
from rngwatch.support.jit import as_bytes

STRINGS = 16_384
# The waves of the plain metric grow with k, so the last k shows them best.
_WAVE_RANK = 8
_WAVE_STRINGS = [round(1024 * 2 ** (step / 6)) for step in range(13)]

# Each source, and the chance whose binary entropy is its entropy rate.
_SOURCES = {
    "fair": (faults.fair(), 0.5),
    "Bernoulli 0.3": (faults.bias(0.3), 0.3),
    "Markov 0.8": (faults.echo(1, 0.8), 0.8),
    "Bernoulli 0.1": (faults.bias(0.1), 0.1),
}


def bias_waves(trials: int, seed: int) -> Table:
    """Return the table of the bias on fair bits, by the number n of strings.

    The plain metric's bias is periodic in log n, and the closed form removes it.
    """
    series: dict[str, list[float]] = {"β = 0": [], "β for fair bits": []}
    for step, strings in enumerate(_WAVE_STRINGS):
        tally = _tallies(faults.fair(), strings, trials, seed + step).sum(axis=0)
        for values, beta in zip(series.values(), (PLAIN_BETA, FAIR_BETA), strict=True):
            values.append(float(1 / inverse_entropies(tally, beta)[_WAVE_RANK - 1] - 1))
    title = f"Nearest neighbours on fair bits, k = {_WAVE_RANK}, {trials:,} trials"
    return Table(
        "bias-waves",
        title,
        "strings",
        [*_WAVE_STRINGS],
        "bias in bits a bit",
        series,
        "+.4f",
        log_x=True,
    )


def bias_by_source(trials: int, seed: int) -> Table:
    """Return the table of the bias and deviation of what `entropy` reports, for each β."""
    rows = []
    for step, (fault, chance) in enumerate(_SOURCES.values()):
        tallies = _tallies(fault, STRINGS, trials, seed + step)
        errors = inverse_entropies(tallies, FAIR_BETA).std(axis=0, ddof=1)
        estimates = [
            _estimate(tallies, PLAIN_BETA),
            _estimate(tallies, FAIR_BETA),
            np.array([_estimate(tally, fit_beta(tally, errors)) for tally in tallies]),
        ]
        truth = binary_entropy(chance)
        rows.append([truth, *(x for e in estimates for x in (e.mean() - truth, e.std(ddof=1)))])
    names = ["entropy"] + [
        f"{figure}, {beta}" for beta in ("β = 0", "fair β", "fitted β") for figure in ("bias", "sd")
    ]
    series = dict(zip(names, np.transpose(rows).tolist(), strict=True))
    title = f"Nearest neighbours, k = 1 to {AVERAGED}, {STRINGS:,} strings, {trials:,} trials"
    return Table(
        "bias-by-source", title, "source", [*_SOURCES], "bits a bit", series, ".4f", drawn=False
    )


def _estimate(tally: Counts, beta: Floats) -> Floats:
    estimate: Floats = 1 / inverse_entropies(tally, beta)[..., :AVERAGED].mean(axis=-1)
    return estimate


def _tallies(fault: faults.Fault, strings: int, trials: int, seed: int) -> Counts:
    bits = STRING_BITS + STRIDE * (strings - 1)
    size = -(-bits // 8)
    captures = as_bytes(stream(fault, 8 * size * trials, seed=seed)).reshape(trials, size)
    return np.array([tally_neighbours(cut_strings(capture, bits)) for capture in captures])
