import json

import pytest

import rngwatch
from rngwatch.config.formats import FormatSettings
from rngwatch.formats.decoder import Decoder
from rngwatch.formats.numbering import MOST_DEVICES
from rngwatch.formats.sequence import SequenceTracker
from tests.formats.forms import fair, groups, lines, read


def block(number, size=32):
    return fair(size, seed=number)


def record(number, data=None, device="a"):
    return json.dumps({"device": device, "seq": number, "data": (data or block(number)).hex()})


def numbered(numbers):
    return lines(map(record, numbers))


@pytest.mark.parametrize(
    ("numbers", "note"),
    [
        ([254, 255, 0, 1], None),
        ([1, 2, 2, 3], "Skipped 1 of 4 lines: line 3 (sent twice)."),
        ([1, 2, 3, 2, 3], "Skipped 2 of 5 lines: lines 4 and 5 (sent twice)."),
        ([1, 2, 6], "The sequence numbers show 3 lost records."),
        ([1, 3, 2, 4], "The sequence numbers show 1 late record."),
        ([50, 52, 0, 1], "The sequence numbers show 1 lost record, 1 restart."),
    ],
)
def test_a_few_irregular_numbers_are_a_note(numbers, note):
    data, decoder = read(numbered(numbers), finite=True)
    assert data == b"".join(map(block, dict.fromkeys(numbers)))
    assert (decoder.tally.describe(), decoder.tally.too_many) == (note, False)


@pytest.mark.parametrize(("every", "too_many"), [(10, True), (30, False)])
@pytest.mark.parametrize("size", [32, 4096])
def test_lasting_loss_is_too_much_however_long_the_records_are(every, too_many, size):
    text = lines(record(n, block(n, size)) for n in range(700) if n % every)
    assert read(text, finite=True)[1].tally.too_many is too_many


def test_each_device_has_its_own_counter():
    blocks = groups(fair(32 * 200), 32)
    texts = [record(n // 2 + n % 2 * 900, data, "ab"[n % 2]) for n, data in enumerate(blocks)]
    data, decoder = read(lines([*texts, texts[-2]]), finite=True)
    assert (data, decoder.mixes_devices) == (b"".join(blocks), True)
    assert decoder.tally.describe() == "Skipped 1 of 201 lines: line 201 (sent twice)."


def test_only_so_many_devices_are_followed():
    data, decoder = read(lines(record(0, block(n), n) for n in range(MOST_DEVICES + 9)))
    assert (len(data), len(decoder.numbering.devices)) == (32 * (MOST_DEVICES + 9), MOST_DEVICES)


@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize(
    ("size", "between", "judged"),
    [(32, "a", True), (4, "a", False), (32, "b", True), (4, "b", False)],
)
def test_a_new_payload_under_an_old_number_is_judged_only_if_known_to_be_long(
    finite, size, between, judged
):
    blocks = groups(fair(size * 31), size)
    texts = [record(n, data, between if n == 29 else "a") for n, data in enumerate(blocks[:30])]
    decoder = Decoder(FormatSettings(), finite=finite)
    decoder.numbering.is_long = lambda message: len(message) >= 8
    data = bytes(decoder.feed(lines([*texts, record(20, blocks[30])]).encode()))
    assert data + decoder.finish()[0] == b"".join(blocks[: 30 + judged])
    assert decoder.tally.first == [(31, "sequence number used before")] * (not judged)
    assert bool(decoder.tally.trouble()) is not judged


@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize("step", [1, 100, 5000, 10**6])
def test_breaks_lie_where_they_do_however_the_input_is_chunked(finite, step):
    unnumbered = lines(json.dumps({"data": block(n).hex()}) for n in (998, 999))
    text = unnumbered + numbered([*range(5), 4, *range(7, 400), *range(9)])
    decoder, size, breaks = Decoder(FormatSettings(), finite=finite), 0, {}
    for chunk in groups(text.encode(), step):
        for piece, kind in decoder.split_at_breaks(decoder.feed(chunk)):
            size += len(piece)
            breaks |= {size: kind} if kind else {}
    assert breaks == {32 * 7: "gap", 32 * 400: "restart"}


@pytest.mark.parametrize(
    ("numbers", "reason"),
    [
        (range(0, 200, 2), "gap"),
        ([n // 2 for n in range(200)], "duplicate"),
        ([1, *(n ^ 1 for n in range(2, 200))], "reordered"),
        ([5] * 100, "duplicate"),
    ],
)
def test_trouble_has_the_daemons_name(numbers, reason):
    assert read(numbered(numbers), finite=True)[1].tally.trouble()[0] == reason


def test_a_number_with_a_point_is_followed():
    text = lines(record(float(n), block(n)) for n in (1, 2, 6))
    assert (
        read(text, finite=True)[1].tally.describe() == "The sequence numbers show 3 lost records."
    )


@pytest.mark.parametrize("write", [bytes, lambda d: d.hex().encode()])
def test_messages_that_share_a_binary_number_wait_for_their_format(write):
    decoder, tracker = Decoder(FormatSettings(sequence_bytes=1)), SequenceTracker()
    decoder.numbering.is_long = lambda message: len(message) >= 8
    blocks = groups(fair(8 * 40), 8)
    parts = [
        bytes(decoder.feed_message(write(data), tracker.classify(n // 4, n)))
        for n, data in enumerate(blocks)
    ]
    assert b"".join(parts) == b"".join(blocks)


def test_a_damaged_number_is_reported_as_that_and_its_record_is_judged():
    decoder = Decoder(FormatSettings(), finite=True)
    decoder.numbering.is_long = lambda _: True
    text = numbered(range(200)).replace('"seq": 157', '"seq": 17')
    data = bytes(decoder.feed(text.encode())) + decoder.finish()[0]
    assert data == b"".join(map(block, range(200)))
    assert decoder.tally.describe() == "The sequence numbers show 1 damaged number."
    assert not decoder.tally.trouble()


def records_of(*parts):
    return "".join(json.dumps(record) + "\n" for part in parts for record in part).encode()


@pytest.mark.parametrize(("ids", "verdict"), [("a", "pass"), ("ab", "inconclusive")])
def test_a_file_of_several_devices_never_passes(ids, verdict):
    blocks = enumerate(groups(fair(2**17), 64))
    text = records_of({"dev": ids[at % len(ids)], "data": each.hex()} for at, each in blocks)
    assert rngwatch.check(text).verdict == verdict


@pytest.mark.parametrize(
    ("later", "options", "verdict"),
    [
        ({"random": "00" * 64}, {}, "inconclusive"),
        ({"result": {"data": [0] * 64}}, {}, "inconclusive"),
        ({"random": "00" * 64}, {"field": "data"}, "pass"),
        ({"status": "the battery is low", "value": 3}, {}, "pass"),
    ],
)
def test_data_that_moves_to_another_field_is_not_taken_for_status(later, options, verdict):
    text = records_of(({"data": each.hex()} for each in groups(fair(2**17), 64)), [later] * 5)
    assert rngwatch.check(text, **options).verdict == verdict
