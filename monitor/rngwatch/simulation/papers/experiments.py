"""The list of experiments, each with its number of trials."""

from collections.abc import Iterator

from rngwatch.simulation.papers.estimator_bias import bias_by_source, bias_waves
from rngwatch.simulation.papers.power import change_power, markov_power
from rngwatch.simulation.papers.table import Table


def run_all(trials: int, seed: int) -> Iterator[Table]:
    """Yield each experiment's table. Cheap ones get more than `trials`, and costly ones fewer."""
    yield markov_power(5 * trials, seed)
    yield change_power(2, 2000, trials, seed)
    yield change_power(3, 200, trials, seed)
    yield bias_waves(trials // 2, seed)
    yield bias_by_source(trials // 10, seed)
