"""Bits from a fault's onset to its alarm, beside the least that any method could need."""

import statistics

from tests.benchmarks.timing import print_table
from tests.divergences import CATALOGUE, OTHERS, limit
from tests.judging import first_alarm

SEEDS = 21
LATE = 2**26 + 128  # a multiple of 192, so that lanes keep their numbers


def _trials(fault, healthy_bits, first_seed):
    """(delay, onset error as a share of it, predictor). Onsets fall all over the blocks."""
    for seed in range(first_seed, first_seed + SEEDS):
        onset = healthy_bits + 192 * (seed * 7919 % 1024)
        alarm = first_alarm(fault, onset, seed)
        delay = alarm.at_bit - onset
        yield delay, abs(alarm.onset_bit - onset) / delay, alarm.predictor


def _table(cases):
    rows, ratios = [], []
    for name, (fault, divergence, predictor) in cases.items():
        early, late = list(_trials(fault, 0, 1000)), list(_trials(fault, LATE, 2000))
        least = limit(divergence)
        ratios.append([statistics.median(t[0] for t in run) / least for run in (early, late)])
        error = statistics.median(trial[1] for trial in early + late)
        named = statistics.mean(trial[2] == predictor for trial in early + late)
        rows.append(
            [
                name,
                f"{least:,.0f}",
                *(f"{r:.2f}" for r in ratios[-1]),
                f"{error:.0%}",
                f"{named:.0%}",
            ]
        )
    means = [f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)]
    header = [
        "fault",
        "limit, bits",
        "early ÷ limit",
        "late ÷ limit",
        "onset error",
        "named at once",
    ]
    print_table(header, [*rows, ["**geometric mean**", "", *means, "", ""]])


def main():
    _table(CATALOGUE)
    _table(OTHERS)


if __name__ == "__main__":
    main()
