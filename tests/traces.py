"""All that some analyses come to, down to the last digit. Run as a program, it prints that."""

import json

from rngwatch.analysis.models.expectation import expectation
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.simulation.catalogue import stream
from rngwatch.support.cores import ALONE
from tests.hard_cases import CASES

_RUNS = [
    ("fair", 2**22, {}, None),
    *((fault, 2**20, {}, None) for fault in ("lag32-1e-2", "lane32", "hum", "cooked-tty")),
    *(
        (CASES[name].fault, 0, {}, None)
        for name in ("wandering tone", "LFSR 40, 3%, in little-endian words", "copies, shifted")
    ),
    ("bias-5e-2", 2**20, {"min_entropy": 7.9}, 8),
    ("bias-5e-2", 2**20 + 2**19, {"learn": 2**20}, 8),
]


def traces(crew=ALONE):
    found = []
    for fault, onset, options, width in _RUNS:
        settings = AnalysisSettings(**options)
        analysis = Analysis(
            "traced", settings, expectation(settings, FormatSettings(bits=width))[0]
        )
        analysis.crew = crew
        events = analysis.feed(stream(fault, 2**21 + 2**20 + 8 * 777, onset), exact=False)
        sums = {name: each.crossed or each.save() for name, each in analysis.pyramids().items()}
        evidence = analysis.evidence()
        found.append([list(map(repr, events + analysis.finish())), evidence, sums])
    return found


if __name__ == "__main__":
    print(json.dumps(traces()))
