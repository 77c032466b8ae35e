"""Bits to the alarm for faults that need a search, from the start and after a late onset."""

import math
import statistics
from collections import defaultdict

from tests.benchmarks.timing import print_table
from tests.hard_cases import CASES
from tests.judging import Eager, explained, fair_analysis

SEEDS = range(100, 105)
MISSED = 2**31
LATE = 2**25 + 8 * 1543


def _delay(case, onset, seed, most_bits, allowance=None):
    """The bits from the onset to the alarm, and whether it was then named rightly."""
    analysis = fair_analysis()
    analysis.scouts.allowance = allowance
    alarm = explained(case.fault, most_bits, onset, seed, analysis)
    if not alarm:
        return MISSED, False
    return alarm.at_bit - onset, [cause.predictor for cause in alarm.causes] == [case.predictor]


def _power(bits):
    return f"2^{math.log2(bits):.1f}"


def main():
    early, late = defaultdict(list), defaultdict(list)
    for case in CASES.values():
        early[case.kind] += [(*_delay(case, 0, seed, 2**30), case.bits) for seed in SEEDS]
        if case.bits <= 2**23:
            late[case.kind].append(_delay(case, LATE, SEEDS[0], 2**27, Eager())[0])
    early["**all**"] = [trial for trials in early.values() for trial in trials]
    late["**all**"] = [bits for delays in late.values() for bits in delays]
    rows = [
        [
            kind,
            len(trials) // len(SEEDS),
            _power(statistics.geometric_mean(bits for bits, _, _ in trials)),
            _power(max(bits for bits, _, _ in trials)),
            f"{statistics.mean(bits <= target for bits, _, target in trials):.0%}",
            f"{statistics.mean(named for _, named, _ in trials):.0%}",
            _power(max(late[kind])) if late[kind] else "",
        ]
        for kind, trials in early.items()
    ]
    print_table(
        ["kind", "faults", "bits to alarm", "worst", "in time", "named", "worst if late"], rows
    )


if __name__ == "__main__":
    main()
