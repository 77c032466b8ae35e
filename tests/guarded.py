"""Runs the analysis with an unreadable page against each of its arrays, so that a kernel that
strays outside one crashes. The argument says which end is guarded."""

import ctypes
import math
import mmap
import sys

import numpy as np

import rngwatch.support.simd
from rngwatch.config.formats import FormatSettings

_FAR = 2**20


def guarded_zeros(shape, dtype):
    size = int(math.prod(shape)) * np.dtype(dtype).itemsize
    room = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    space = np.frombuffer(mmap.mmap(-1, room + 2 * _FAR), np.uint8)
    for start in (0, _FAR + room):
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(space.ctypes.data + start), _FAR, 0)
    first = _FAR + (room - size if sys.argv[1] == "end" else 0)
    return space[first : first + size].view(dtype).reshape(shape)


def run_scouts():
    """Run every search, and bet on every kind of rule, from the history and from the tape."""
    from rngwatch.analysis.models.claim.claim import Claim
    from rngwatch.analysis.models.fair import Fair
    from rngwatch.analysis.scouts.bet import place_bet
    from rngwatch.analysis.stream import Analysis
    from rngwatch.config.analysis import AnalysisSettings
    from rngwatch.simulation.catalogue import stream
    from tests import degenerate
    from tests.analysis.scouts.rules import RULES
    from tests.hard_cases import CASES
    from tests.judging import random_pieces, stretch_of

    inputs = [
        (stream(CASES[name].fault, 8 * size), model)
        for name, size, model in [
            ("Twister", 2**20, Fair()),
            ("Twister", 2**19, Claim(11, 13)),
            ("LFSR 40, 3%, in little-endian words", 2**17, Fair()),
            ("glibc, 4 bytes a call", 2**17, Claim(7, 8)),
            ("wandering tone", 2**17, Fair()),
            ("fixed byte 100 of 4096", 2**17, Fair()),
            ("2 stale in 2048, from 1000 back", 2**17, Fair()),
            ("copies, swapped in 64 bits", 2**18, Fair()),
            ("copies, shifted", 2**18, Fair()),
        ]
    ]
    inputs += [(kind(np.random.default_rng(0), 2**16), Fair()) for kind in degenerate.KINDS]
    for data, model in inputs:
        analysis = Analysis("guarded", AnalysisSettings(), model)
        for piece in random_pieces(data, 0):
            analysis.feed(piece, exact=False)
        analysis.finish()
    for make, _ in RULES.values():
        place_bet(make(), stretch_of(inputs[0][0][: 2**14]))


def run_ahead(analysis):
    """Predictors read a large piece in place. This one leaves them the least room at each end."""
    from rngwatch.analysis.coming import LEAST_BEFORE
    from rngwatch.analysis.history import MARGIN, SPAN_BYTES

    rng, piece = np.random.default_rng(0), guarded_zeros([LEAST_BEFORE + SPAN_BYTES + MARGIN], "u1")
    piece[:] = rng.integers(0, 256, len(piece))
    analysis.feed(rng.bytes(SPAN_BYTES - LEAST_BEFORE), exact=False)
    analysis.feed(piece, exact=False)


def main():
    rngwatch.support.simd.aligned_zeros = guarded_zeros
    from rngwatch.analysis.models.expectation import expectation
    from rngwatch.analysis.profiles import profiles
    from rngwatch.analysis.stream import Analysis
    from rngwatch.config.analysis import AnalysisSettings
    from rngwatch.simulation.catalogue import stream
    from tests.judging import random_pieces

    for options, width in [
        ({}, None),
        ({}, 5),
        ({}, 16),
        ({"min_entropy": 0.99}, None),
        ({"min_entropy": 11.9}, 12),
        ({"learn": 2**19}, None),
        ({"learn": 2**19}, 12),
    ]:
        settings = AnalysisSettings(**options)
        faults = ["lag32-1e-2", "lane32", "hum", "zero-words", "replay-4k", "stuck"]
        for fault in faults if not (options or width) else faults[1::2]:
            analysis = Analysis(
                "guarded", settings, expectation(settings, FormatSettings(bits=width))[0]
            )
            for piece in random_pieces(stream(fault, 3 * 2**20 - 8, 2**20 - 100_000), 0):
                analysis.feed(piece, exact=False)
            profiles(analysis.history)
            analysis.finish(0, 7)
        run_ahead(Analysis("guarded", settings, analysis.expect))
    run_scouts()
    print("done")


if __name__ == "__main__":
    main()
