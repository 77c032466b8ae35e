"""Simulated hardware under its baseline: the delays of faults, and long healthy runs."""

from functools import partial
from itertools import count
from statistics import median

import numpy as np

import rngwatch
from tests.benchmarks.timing import print_table
from tests.hardware import changing, clicks, diode, oscillator, swinging, tone

_TRIALS, _LEARNED, _ONSET, _COUNT = 10, 10**6, 50_000, 250_000
_HEALTHY_PIECES, _PIECE = 12, 1 << 23
_then = partial(changing, _COUNT, at=_ONSET)
_STEADY = partial(oscillator, jitter=0.05)


def _stuck(_, seed):
    samples = diode(_COUNT, seed)
    samples[_ONSET:] |= 1 << seed % 12
    return samples


def _dead(_, seed):
    return diode(_COUNT, seed, noise=_then(50, 1), offset=2040 + _then(0, 300) * tone(_COUNT, 5.7))


FAULTS = [
    ("diode: half the noise", diode, partial(diode, noise=_then(50, 25))),
    ("diode: dead, behind an oscillating amplifier", diode, _dead),
    ("diode: a stuck bit", diode, _stuck),
    (
        "diode: a tone of 18 counts",
        diode,
        partial(diode, offset=2040 + _then(0, 18) * tone(_COUNT, 2.2)),
    ),
    (
        "photon counter: 30% afterpulses, from 2%",
        clicks,
        partial(clicks, afterpulses=_then(0.02, 0.3)),
    ),
    ("oscillator: half the jitter", oscillator, partial(oscillator, jitter=_then(0.18, 0.09))),
    ("oscillator: 56% ones", oscillator, partial(oscillator, duty=_then(0.5, 0.56))),
]
HEALTHY = [
    ("diode, noise ±3%", diode, partial(diode, noise=50 * swinging(_PIECE, 0.03))),
    ("photon counter, rate ±3%", clicks, partial(clicks, wait=180 * swinging(_PIECE, 0.03))),
    (
        "oscillator, jitter ±3%",
        oscillator,
        partial(oscillator, jitter=0.18 * swinging(_PIECE, 0.03)),
    ),
    ("oscillator with little jitter, and flicker", _STEADY, _STEADY),
]


def _learn(source, seed):
    samples = source(_LEARNED, seed)
    return rngwatch.learn(samples, bits=1 if samples.dtype == np.uint8 else 12)


def _delays(source, faulty, seed):
    """Return the samples to the first alarm and to a critical one, to the next 250."""
    watch, samples, delays = (
        rngwatch.Watch(baseline=_learn(source, seed)),
        faulty(_COUNT, seed + 100),
        {},
    )
    assert not watch.feed(samples[:_ONSET])
    for delay, piece in zip(count(250, 250), samples[_ONSET:].reshape(-1, 250)):
        for event in watch.feed(piece):
            delays.setdefault("any", delay)
            delays.setdefault(event.alarm.severity, delay)
        if "critical" in delays:
            break
    return delays.get("any", np.inf), delays.get("critical", np.inf)


def _fault_rows():
    for title, source, faulty in FAULTS:
        trials = zip(*(_delays(source, faulty, seed) for seed in range(_TRIALS)), strict=True)
        yield title, *(f"{median(each):,.0f} ({max(each):,.0f})" for each in trials)


def _healthy_rows():
    for title, source, healthy in HEALTHY:
        seeds = range(_HEALTHY_PIECES)
        results = [
            rngwatch.check(healthy(_PIECE, seed + 100), baseline=_learn(source, seed))
            for seed in seeds
        ]
        alarms = sum(bool(result.alarms) for result in results)
        yield (
            title,
            f"{len(seeds) * _PIECE:.0e}",
            str(alarms),
            f"{max(each.drift or 0 for each in results):.0%}",
        )


def main():
    print_table(
        ["fault", "samples to an alarm, median (worst)", "to a critical one"], _fault_rows()
    )
    print_table(["healthy source", "samples", "runs with an alarm", "most drift"], _healthy_rows())


if __name__ == "__main__":
    main()
