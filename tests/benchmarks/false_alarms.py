"""False alarms on fair bits: none at the default budget, and under N / B at a small one."""

import numpy as np

from tests.benchmarks.timing import print_table
from tests.false_alarms import SHARE_OF, count_alone
from tests.judging import fair_analysis

LONG_RUN = 10**11
ALLOWED = 1000


def long_run():
    analysis, rng, alarms, highest = fair_analysis(), np.random.default_rng(), 0, 0
    while analysis.bits < LONG_RUN:
        chunk = rng.bit_generator.random_raw(2**17).view(np.uint8)
        events = analysis.feed(chunk, exact=analysis.bits < 10**9)
        alarms += sum(event.change == "opened" for event in events)
        highest = max(highest, *analysis.evidence().values())
    print(f"{analysis.bits:,} bits: {alarms} alarms; evidence peaked at {highest:.0%}\n")


def main():
    long_run()
    rows = []
    for family, share in SHARE_OF.items():
        bits = 2**28 if family == "ctw" else 2**30
        rows.append([f"`{family}`", ALLOWED, count_alone(family, bits, bits * share / ALLOWED)])
    print_table(["family alone", "allowed: share × N / B", "counted"], rows)


if __name__ == "__main__":
    main()
