"""Runs the benchmarks that are named, or else all but the long ones, and prints their tables."""

import subprocess
import sys

USUAL = [
    "check",
    "delays",
    "hard_faults",
    "tree",
    "formats",
    "entropy",
    "assess",
    "raw",
    "daemon",
    "sources",
]
LONG = [
    "false_alarms",
    "blind_spots",
    "baselines",
    "fleet",
    "endurance",
    "chaos",
    "burn_in",
    "page",
    "state",
    "mqtt_internals",
]


def main():
    names = sys.argv[1:] or USUAL
    if unknown := set(names) - {*USUAL, *LONG}:
        sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(USUAL + LONG)}")
    for name in names:
        print(f"## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=True)


if __name__ == "__main__":
    main()
