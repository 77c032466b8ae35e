"""The fast path gives what the long way does, whatever lies among the records."""

import json

import numpy as np
import pytest

from rngwatch.formats.json.runs import RunReader
from rngwatch.formats.sequence import REMEMBERED, SequenceTracker
from tests.formats.forms import b64, fair, groups, lines, read

ODDITIES = [
    lambda line: [],
    lambda line: [line, line],
    lambda line: [line[:-9]],
    lambda line: [line + line],
    lambda line: ["self-test ok", "", line],
    lambda line: [line.replace("unit-7", "unit-8")],
    lambda line: [line.replace('"seq": ', '"seq": 9')],
    lambda line: [line.replace('"seq": ', '"seq": ' + "9" * 30)],
    lambda line: [line.replace('"raw": "', '"raw": "\\n')],
    lambda line: [line.replace('"raw": "', '"raw": "*')],
    lambda line: [line.replace("21.5", "NaN")],
    lambda line: [line.replace("21.5", "[" * 40 + "]" * 40)],
    lambda line: [line.replace('"raw"', '"rav"')],
]


@pytest.mark.parametrize("encode", [bytes.hex, b64, list])
@pytest.mark.parametrize("envelope", [True, False])
def test_runs_agree_with_single_records(monkeypatch, encode, envelope):
    texts = []
    for number, block in enumerate(groups(fair(32 * 2000), 32)):
        record = {"device": "unit-7", "seq": number} if envelope else {}
        line = json.dumps(record | {"celsius": 21.5, "out": {"raw": encode(block)}})
        odd, rest = divmod(number - 300, 100)
        texts += ODDITIES[odd](line) if not rest and 0 <= odd < len(ODDITIES) else [line]
    counts, original = [], RunReader.read

    def counting(self, lines):
        counts.append(len((run := original(self, lines)).data))
        return run

    monkeypatch.setattr(RunReader, "read", counting)
    fast, by_runs = read(lines(texts), 30_000, finite=True)
    assert sum(counts) > 1700
    monkeypatch.setattr("rngwatch.formats.json.records._LEAST_RUN", 10**9)
    slow, singly = read(lines(texts), 30_000, finite=True)
    assert (fast, by_runs.tally, by_runs.assumed) == (slow, singly.tally, singly.assumed)
    assert len(fast) > 32 * 1990


def test_a_tracker_follows_many_numbers_as_it_does_each():
    prints = np.random.default_rng(0).integers(0, 2**64, 3 * REMEMBERED, np.uint64).tolist()
    prints[-2:] = 0, 2**64 - 1
    at_once, singly = SequenceTracker(), SequenceTracker()
    for number, fingerprint in enumerate(prints):
        singly.classify(number, fingerprint)
    at_once.classify(0, prints[0])
    for numbers in groups(list(range(1, len(prints))), 500):
        assert at_once.follow(numbers, (prints[number] for number in numbers))
    assert not at_once.follow([len(prints), len(prints) + 2], [1, 2])
    assert vars(at_once) == vars(singly)


@pytest.mark.parametrize("junk", ["=", "====", '","', "\\u0041AAA", "AA==", "-_-_", " "])
def test_base64_is_decoded_alike_in_bulk(junk):
    texts = [b64(block) for block in groups(fair(33 * 900), 33)]
    texts[700] = texts[700][:20] + junk + texts[700][20:]
    text = lines(json.dumps({"data": each}) for each in texts)
    (bulk, at_once), (singly, by_line) = read(text, finite=True), read(text, 40, finite=True)
    assert (bulk, at_once.tally) == (singly, by_line.tally)
