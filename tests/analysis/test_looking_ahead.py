"""Large pieces, on several cores, give just what small ones do."""

import numpy as np
import pytest

from rngwatch.analysis.history import SPAN_BYTES
from rngwatch.analysis.models.expectation import expectation
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from rngwatch.support.cores import Crew

pytestmark = pytest.mark.usefixtures("no_scouts")

MODELS = {
    "fair": ({}, None),
    "fair samples": ({}, 11),
    "a claim on bits": ({"min_entropy": 0.98}, None),
    "a claim on samples": ({"min_entropy": 11}, 12),
    "a baseline of bits": ({"learn": 2**20}, None),
    "a baseline of samples": ({"learn": 2**21}, 12),
}


def with_brief_faults(rng):
    """Short faults whose alarms clear, some so close that the next is found before that."""
    data = np.frombuffer(rng.bytes(72 * SPAN_BYTES), np.uint8).copy()
    at = 6 * SPAN_BYTES
    while (at := at + int(rng.choice([0.7, 2.3, 6.1, 9.4]) * SPAN_BYTES)) < len(data) - 6000:
        part = data[at : at + 6000]
        match rng.integers(4):
            case 0:
                part &= np.frombuffer(rng.bytes(len(part)), np.uint8)
            case 1:
                part[:200] = data[at - 5000 : at - 4800]
            case 2:
                part[:40] = 0
            case 3:
                part[::3] |= 0xF0
    return data.tobytes()


def outcome(options, width, pieces, crew):
    settings = AnalysisSettings(**options)
    analysis = Analysis("a", settings, expectation(settings, FormatSettings(bits=width))[0])
    analysis.crew = crew
    events = [event for piece in pieces for event in analysis.feed(piece, exact=False)]
    crew.dismiss()
    sums = {name: each.crossed or each.save() for name, each in analysis.pyramids().items()}
    return events + analysis.finish(), sums


def in_spans(data):
    return [data[at : at + SPAN_BYTES] for at in range(0, len(data), SPAN_BYTES)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("model", MODELS)
def test_events_and_sums_are_those_of_span_by_span(model, seed):
    rng = np.random.default_rng([seed, len(model)])
    data, cut = with_brief_faults(rng), int(rng.integers(20 * SPAN_BYTES, 50 * SPAN_BYTES))
    events, sums = outcome(*MODELS[model], in_spans(data), Crew())
    assert "cleared" in [event.change for event in events]
    large_events, large_sums = outcome(*MODELS[model], [data[:cut], data[cut:]], Crew(3))
    assert large_events == events
    assert [name for name in sums if sums[name] != large_sums[name]] == []


@pytest.mark.parametrize("spans_before", [1, 2, 3])
def test_a_faint_fault_that_is_found_ahead_keeps_its_evidence_through_another_alarm(spans_before):
    data = bytearray(stream(faults.bias(0.5015), 8 * 16 * SPAN_BYTES, seed=3))
    (opening, *_), _ = outcome({}, None, in_spans(data), Crew())
    at = opening.alarm.at_bit // 8 - spans_before * SPAN_BYTES
    data[at : at + 40] = data[at - 900 : at - 860]
    assert outcome({}, None, [data], Crew()) == outcome({}, None, in_spans(data), Crew())
