"""Running the analysis on bytes, for tests and benchmarks."""

from contextlib import nullcontext

import numpy as np

from rngwatch.analysis.history import History
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.scouts.rule import Stretch
from rngwatch.analysis.scouts.tape import Tape
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.simulation.catalogue import chunks
from rngwatch.support.jit import as_bytes


def fair_analysis(name="test", repeats=None, sample_bits=None, **settings):
    return Analysis(name, AnalysisSettings(**settings), Fair(sample_bits), repeats)


def events_of(data, exact=False, **options):
    analysis = fair_analysis(**options)
    return analysis.feed(data, exact=exact) + analysis.finish()


def alarms_of(data, **options):
    """Each alarm as it last stood."""
    return list({event.alarm.at_bit: event.alarm for event in events_of(data, **options)}.values())


def first_alarm(fault, onset, seed, most_bits=2**28, **options):
    """As it opened, without the exact tree; None if `most_bits` faulty bits raise none."""
    analysis = fair_analysis(**options)
    for chunk in chunks(fault, onset + most_bits, onset, seed):
        if events := analysis.feed(chunk, exact=False):
            return events[0].alarm
    return None


def explained(fault, most_bits, onset=0, seed=0, analysis=None):
    """The alarm as it stands a span after it opened; None if `most_bits` faulty bits raise none."""
    analysis, stop = analysis or fair_analysis(), onset + most_bits
    for chunk in chunks(fault, None, onset, seed):
        if any(event.change == "opened" for event in analysis.feed(chunk, exact=False)):
            stop = analysis.bits + 2**20
        if analysis.bits >= stop:
            return analysis.alarm
    raise AssertionError("the fault has no end")


class Eager:
    """An allowance with room for every search, as a slow stream has in the daemon."""

    def __init__(self):
        self.rounds = 0

    def permits(self, opening):
        return True

    def spending(self):
        return nullcontext()

    def lends_tape(self, wanted):
        return wanted

    def searched(self):
        self.rounds += 1


def fair_bytes(size, seed=0):
    """From PCG64: Python's own generator is a Mersenne Twister, which fails. Text may seed it."""
    seed = list(seed.encode()) if isinstance(seed, str) else seed
    return np.random.default_rng(seed).bytes(size)


def random_pieces(data, seed):
    """Cut into pieces of every size from one byte to hundreds of kilobytes."""
    rng, start = np.random.default_rng(seed), 0
    while start < len(data):
        size = int(2 ** rng.uniform(0, 18))
        yield data[start : start + size]
        start += size


def history_of(data):
    history, rest = History(), as_bytes(data)
    while len(rest):
        piece, rest = rest[: history.room], rest[history.room :]
        history.append(piece, 8 * len(piece))
    return history


def stretch_of(data):
    """All the bytes, as a search is given them."""
    tape = Tape(0)
    tape.extend(as_bytes(data), 0)
    return Stretch(tape, len(data), len(data))
