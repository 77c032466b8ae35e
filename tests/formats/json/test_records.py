import json

import pytest

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.decoder import Decoder
from rngwatch.formats.envelope import Envelope
from rngwatch.formats.json.parsing import MAX_NESTING
from rngwatch.formats.lines import MAX_LINE
from rngwatch.support.errors import UserError
from tests.formats.forms import FORMS, b64, fair, groups, lines, read, read_messages, records

DATA = fair(48 * 20)
GOOD = FORMS["JSON lines, hex"](DATA)


def opened(record, **settings):
    return Envelope(FormatSettings(**settings)).open(json.dumps(record).encode())


@pytest.mark.parametrize("encode", [bytes.hex, b64, list])
@pytest.mark.parametrize("settings", [{}, {"format": "json"}, {"field": "data"}])
def test_messages_decode_with_or_without_their_envelope(encode, settings):
    payloads = [json.dumps(record).encode() for record in records(DATA, encode)]
    assert read_messages(payloads, **settings)[0] == DATA
    messages = list(map(Envelope(FormatSettings(**settings)).open, payloads))
    assert [message[:2] for message in messages] == [("unit-7", n) for n in range(20)]
    data, decoder = read_messages([*(message.data for message in messages), "beef"], **settings)
    assert (data, decoder.tally.skipped) == (DATA, 1)


def test_one_number_a_message():
    assert read_messages(json.dumps({"value": byte}) for byte in DATA)[0] == DATA


def test_messages_of_different_lengths():
    blocks = [fair(size, size) for size in [32] * 9 + [16, 64, 2, 500, 32]]
    payloads = [json.dumps({"data": block.hex()}) for block in blocks]
    assert read_messages(payloads)[0] == b"".join(blocks)


def test_fields_can_be_named_and_nested():
    record = {"id": 7, "head": {"n": "12"}, "result": {"out": "5ca3"}}
    names = {"field": "result.out", "device_field": "id", "sequence_field": "head.n"}
    assert opened(record, **names) == ("7", 12, b"5ca3")


def test_the_data_is_told_from_its_neighbours():
    record = {"deviceId": "a" * 16, "bits": 128, "fw": "1.2", "blob": "5c" * 16, "seq": True}
    assert opened(record) == ("a" * 16, None, b"5c" * 16)


@pytest.mark.parametrize("payload", [DATA, b'{"data": "5c', b'{"status": "online"}', b""])
def test_what_has_no_envelope_is_left_whole(payload):
    assert Envelope(FormatSettings()).open(payload) == (None, None, payload)


@pytest.mark.parametrize(("order", "number"), [(None, 0x0102), ("little", 0x0201)])
def test_a_binary_sequence_number(order, number):
    envelope = Envelope(FormatSettings(sequence_bytes=2, byte_order=order))
    assert envelope.open(b"\1\2data") == (None, number, b"data")


def test_a_choice_of_fields_is_not_guessed():
    text = lines(json.dumps({"raw": row.hex(), "white": row.hex()}) for row in groups(DATA, 32))
    with pytest.raises(UserError, match="--field"):
        read(text, finite=True)
    assert read(text, field="raw")[0] == DATA


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"data": ' + "[" * MAX_NESTING + "]" * MAX_NESTING + "}", "JSON nested too deeply"),
        ('{"data": "' + "5c" * (MAX_LINE // 2) + '"}', "over the length limit"),
        ('{"data": ' + "9" * 5000 + "}", "invalid JSON"),
        ('{"note": "' + "[" * 99 + '"}', "no data field"),
        ('{"data": [1, "5c"]}', "unreadable data field"),
        ('{"data": "5c"} {"data": "a3"}', "invalid JSON"),
        (GOOD.splitlines()[-1], "sent twice"),
    ],
    ids=range(7),
)
def test_a_bad_record_is_skipped_and_the_rest_is_read(line, reason):
    more = lines(FORMS["JSON lines, hex"](2 * DATA).splitlines()[20:])
    data, decoder = read(GOOD + line + "\n" + more, step=2**20)
    assert data == 2 * DATA
    assert decoder.tally.first == [(21, reason)]


@pytest.mark.parametrize("greetings", [1, 2])
@pytest.mark.parametrize("form", ["hex, byte a line", "hex, 64 a line", "base64, wrapped"])
def test_a_greeting_in_json_does_not_make_the_stream_json(form, greetings):
    assert read('{"device": "unit-7", "fw": "1.2"}\n' * greetings + FORMS[form](DATA))[0] == DATA


@pytest.mark.parametrize("encode", [bytes.hex, b64, list])
@pytest.mark.parametrize("size", [8, 16, 48])
def test_status_lines_among_the_first_records_do_not_hide_the_json(encode, size):
    texts = (json.dumps({"data": encode(block)}) for block in groups(DATA, size))
    data, decoder = read(lines(f"{text}\nself-test ok, 25 degrees" for text in texts))
    assert (data, decoder.assumed[:12]) == (DATA, "Read as JSON")


def test_records_without_data_are_an_error_that_a_live_stream_outlasts():
    decoder = Decoder(FormatSettings())
    with pytest.raises(UserError, match="--field"):
        decoder.feed(b'{"status": "warming up"}\n' * 100)
    assert decoder.feed(GOOD.encode()) == DATA


@pytest.mark.parametrize(
    ("form", "encoding"), [("hex", "hex"), ("base64", "base64"), ("numbers", "decimal")]
)
def test_the_format_may_name_the_encoding_inside_a_field(form, encoding):
    data = fair(48 * 40)
    read_back, decoder = read(FORMS[f"JSON lines, {form}"](data), finite=True, format=encoding)
    assert (read_back, decoder.assumed[:12]) == (data, "Read as JSON")
    message = FORMS[f"JSON lines, {form}"](data[:48]).encode()
    assert Envelope(FormatSettings(format=encoding)).open(message).device == "unit-7"


@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize("ending", ["\r", "\r\n"])
@pytest.mark.parametrize("form", ["JSON lines, hex", "JSON array"])
@pytest.mark.parametrize(("records", "step"), [(2, 1), (200, 7)])
def test_lines_may_end_in_cr(finite, ending, form, records, step):
    data = fair(48 * records)
    read_back, decoder = read(FORMS[form](data).replace("\n", ending), step, finite=finite)
    assert (read_back, decoder.tally.skipped) == (data, 0)


@pytest.mark.parametrize("value", ["[1.5]", "[NaN]", "[1, null]", '{"a": 1}', "true"])
def test_a_data_field_that_goes_bad_is_unread_data(value):
    data, decoder = read(FORMS["JSON lines, numbers"](DATA) + f'{{"data": {value}}}\n')
    assert (data, decoder.tally.unread) == (DATA, 1)


@pytest.mark.parametrize(
    ("line", "reason"),
    [("```", "not data"), ("// exported", "not data"), ('{"data": "5ca3",}', "invalid JSON")],
)
def test_a_single_line_that_is_skipped_is_told(line, reason):
    data, decoder = read(GOOD + line, finite=True)
    assert (data, decoder.tally.describe()) == (DATA, f"Skipped 1 of 21 lines: line 21 ({reason}).")


@pytest.mark.parametrize(("batch", "is_followed"), [(1, True), (2, True), (5, False), (300, False)])
def test_a_number_that_counts_batches_skips_no_record(batch, is_followed):
    text = lines(json.dumps({"seq": n // batch, "value": byte}) for n, byte in enumerate(2 * DATA))
    data, decoder = read(text, 1000, finite=True)
    assert ("batches" not in decoder.assumed) == is_followed
    assert data == (2 * DATA)[:: batch if is_followed else 1]
