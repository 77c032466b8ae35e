"""The fast path gives what the long way does, whatever lies among the records."""

import json
from unittest.mock import patch

import numpy as np
import pytest

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.decoder import Decoder
from rngwatch.formats.numbering import Numbering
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


def read_both_ways(text, step=30_000):
    """The data, on which both ways must agree, and the number of records that came in runs."""

    def outcome():
        decoder = Decoder(FormatSettings(), finite=True)
        decoder.numbering.is_long = lambda packed: len(packed) > 50
        data, breaks = b"", []
        for chunk in groups(text.encode(), step):
            for piece, kind in decoder.split_at_breaks(decoder.feed(chunk)):
                data += piece
                breaks += [(len(data), kind)] if kind else []
        return data + decoder.finish()[0], breaks, decoder.tally, decoder.assumed

    with patch.object(Numbering, "mark_run", autospec=True, side_effect=Numbering.mark_run) as spy:
        fast = outcome()
    with patch("rngwatch.formats.json.records._LEAST_RUN", 10**9):
        assert fast == outcome()
    return fast[0], sum(len(call.args[1].data) for call in spy.call_args_list)


@pytest.mark.parametrize("encode", [bytes.hex, b64, list])
@pytest.mark.parametrize("envelope", [True, False])
def test_runs_agree_with_single_records(encode, envelope):
    texts = []
    for number, block in enumerate(groups(fair(32 * 2000), 32)):
        record = {"device": "unit-7", "seq": number} if envelope else {}
        line = json.dumps(record | {"celsius": 21.5, "out": {"raw": encode(block)}})
        odd, rest = divmod(number - 300, 100)
        texts += ODDITIES[odd](line) if not rest and 0 <= odd < len(ODDITIES) else [line]
    data, in_runs = read_both_ways(lines(texts))
    assert in_runs > 1700
    assert len(data) > 32 * 1990


@pytest.mark.parametrize(
    "write",
    [
        lambda records: lines(json.dumps(each, indent=2) for each in records),
        lambda records: "[" + ",\n".join(map(json.dumps, records)) + "]",
        lambda records: lines(json.dumps(r | {f"t{r['seq'] % 3}": 21}) for r in records),
        lambda records: lines(json.dumps(r | {"device": r["seq"] // 700}) for r in records),
    ],
    ids=["indented", "listed", "changing fields", "numbered devices"],
)
def test_runs_take_other_layouts(write):
    blocks = groups(fair(32 * 2000), 32)
    records = [{"seq": number, "data": block.hex()} for number, block in enumerate(blocks)]
    data, in_runs = read_both_ways(write(records))
    assert in_runs > 1500
    assert b"".join(blocks[1:-1]) in data


def test_a_second_name_for_the_device_is_never_taken_for_optional():
    records = [{"dev": "a", "serial": "b", "data": each.hex()} for each in groups(fair(8000), 16)]
    del records[300]["serial"]
    assert read(lines(map(json.dumps, records)), finite=True)[1].mixes_devices


@pytest.mark.parametrize("devices", [2, 7, 40])
def test_runs_of_several_devices_keep_each_ones_length(devices):
    """Whether a number that comes again with other data is judged depends on that length."""
    rng, numbers, texts = np.random.default_rng(devices), [0] * devices, []
    for place, device in enumerate(rng.integers(devices, size=4000).tolist()):
        numbers[device] += -1 if place % 150 == 0 and numbers[device] > 2 else 1
        data = rng.bytes(rng.choice([40, 60])).hex()
        texts.append(json.dumps({"dev": f"unit-{device}", "seq": numbers[device], "data": data}))
    assert read_both_ways(lines(texts), step=6000)[1] > 3000


def test_a_tracker_follows_many_numbers_as_it_does_each():
    prints = np.random.default_rng(0).integers(0, 2**64, 3 * REMEMBERED, np.uint64).tolist()
    prints[-2:] = 0, 2**64 - 1
    at_once, singly = SequenceTracker(), SequenceTracker()
    for number, fingerprint in enumerate(prints):
        singly.classify(number, fingerprint)
    at_once.classify(0, prints[0])
    for numbers in groups(list(range(1, len(prints))), 500):
        assert at_once.expects(numbers)
        at_once.follow(prints[number] for number in numbers)
    assert not at_once.expects([len(prints), len(prints) + 2])
    assert vars(at_once) == vars(singly)


@pytest.mark.parametrize("junk", ["=", "====", '","', "\\u0041AAA", "AA==", "-_-_", " "])
@pytest.mark.parametrize("is_padded", [True, False])
def test_base64_is_decoded_alike_in_bulk(junk, is_padded):
    texts = [b64(block) for block in groups(fair(33 * 900), 33)]
    if not is_padded:
        texts = [each[:-2].replace("+", "-").replace("/", "_") + "A" for each in texts]
    texts[700] = texts[700][:20] + junk + texts[700][20:]
    text = lines(json.dumps({"data": each}) for each in texts)
    (bulk, at_once), (singly, by_line) = read(text, finite=True), read(text, 40, finite=True)
    assert (bulk, at_once.tally) == (singly, by_line.tally)
