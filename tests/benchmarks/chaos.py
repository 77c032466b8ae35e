"""Many seeds of random cuts, resends, restarts, kills and reloads; or those that are given."""

import sys

from tests.daemon.chaos.play import play

SEEDS = range(50)


def main():
    failed = []
    print("| seed | steps | bytes sent | unjudged | passed the gate | broken promises |")
    print("|---|---|---|---|---|---|")
    for seed in [*map(int, sys.argv[1:])] or SEEDS:
        result = play(seed)
        totals = [result.totals[name] for name in ("sent", "unjudged", "passed")]
        row = seed, sum(map(len, result.rounds)), *totals, len(result.wrongs)
        print("|", " | ".join(f"{each:,}" for each in row), "|", flush=True)
        failed += [result] if result.wrongs else []
    if failed:
        sys.exit("\n".join(map(str, failed)))


if __name__ == "__main__":
    main()
