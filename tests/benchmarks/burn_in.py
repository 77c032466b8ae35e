"""Whether a burn-in's stated power and false-failure chance hold, with and without resumes."""

from tests.batch.burnin.bench import setup_for
from tests.batch.burnin.trials import failures
from tests.benchmarks.timing import print_table

TIMED = {"for_": 60}


def power():
    rows = []
    for bias, trials in (0.01, 1000), (0.003, 300):
        for title, plan, sittings in ("bits", {}, 1), ("timed", TIMED, 1), ("timed", TIMED, 5):
            setup = setup_for(smallest_bias=bias, **plan)
            caught = failures(setup, setup.bits_needed, bias, trials, sittings, seed=None)
            rows.append([title, sittings - 1, bias, f"{setup.bits_needed:,}", trials, caught])
    print_table(["plan", "resumes", "bias", "bits needed", "units", "caught; 99% are stated"], rows)


def false_failures():
    rows, chance, trials = [], 0.1, 1000
    for title, plan, bits, sittings in [
        ("bits", {"for_bits": 4096}, 4096, 1),
        ("bits", {"for_bits": 2**20}, 2**20, 1),
        ("bits", {"for_bits": 2**20}, 2**20, 3),
        ("timed", TIMED, 2**23, 1),
    ]:
        setup = setup_for(false_failure=chance, **plan)
        failed = failures(setup, bits, 0, trials, sittings, exact=bits < 2**20, seed=None)
        rows.append([title, sittings - 1, f"{bits:,}", trials, round(chance * trials), failed])
    print_table(["plan", "resumes", "bits", "good units", "may fail", "failed"], rows)


def main():
    power()
    false_failures()


if __name__ == "__main__":
    main()
