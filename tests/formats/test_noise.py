"""The wire's faults are never the generator's."""

import re
import tracemalloc

import numpy as np
import pytest

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.counts import too_many_skipped
from rngwatch.formats.decoder import Decoder
from rngwatch.support.errors import UserError
from tests.formats.forms import FORMS, fair, groups, lines, read, words

DATA = fair(48 * 100)
PUTTY = "=~=~=~=~=~=~=~=~=~=~=~= PuTTY log 2020.01.10 10:11:01 =~=~=~=~=~=~=~=~=~=~=~=\r\n"


def lossy(text, chance):
    raw = np.frombuffer(text.encode(), np.uint8)
    return raw[np.random.default_rng(1).random(raw.size) >= chance].tobytes()


@pytest.mark.parametrize(
    "form",
    [
        "bits, indented",
        "hex, byte a line",
        "hex, 64 a line",
        "hex, labelled words",
        "decimal, byte a line",
        "decimal, lists",
        "base64, wrapped",
        "JSON lines, hex",
    ],
)
@pytest.mark.parametrize(
    "noise", ["CPM = 144 - uSv/h = 1.1693", "dead beef", "face", "Ready", "144 cpm"]
)
@pytest.mark.parametrize("finite", [False, True])
def test_status_lines_are_skipped_and_are_no_alarm(form, noise, finite):
    rows = groups(FORMS[form](DATA).splitlines(), 4)
    data, decoder = read(lines(line for row in rows for line in [noise, *row]), finite=finite)
    assert data == DATA
    assert decoder.tally.skipped == len(rows)
    assert not decoder.tally.trouble()
    assert [position for position, _ in decoder.tally.first] == [1, 6, 11, 16, 21]
    assert noise not in decoder.tally.describe()


@pytest.mark.parametrize("form", ["hex, endless", "hex, 0x", "bits, endless", "hex, 64 a line"])
def test_a_banner_in_mid_line_costs_only_the_data_near_it(form):
    text = FORMS[form](DATA)
    data, decoder = read(text[:4000] + PUTTY + text[4000:], step=100)
    assert len(DATA) - 128 <= len(data) <= len(DATA)
    assert data[:400] == DATA[:400]
    assert data[-400:] == DATA[-400:]
    assert 1 <= decoder.tally.skipped <= 2


@pytest.mark.parametrize("pattern", ["{:08X}\r\n", "0x{:08x} ", "Random[1] = 0x{:08X}\n"])
@pytest.mark.parametrize("chance", [0.01, 0.03])
def test_fixed_width_words_that_lose_characters_are_not_padded(pattern, chance):
    sent = words(fair(80_000))
    data, decoder = read(lossy("".join(map(pattern.format, sent)), chance))
    assert len(words(data)) > 50
    assert len(set(words(data)) - set(sent)) <= 40  # only until leading zeros have been seen
    assert decoder.tally.too_many


def test_readings_that_never_start_with_zero_are_not_padded_either():
    readings = np.random.default_rng(0).normal(0x69B, 30, 20_000).astype(int)
    data, _ = read(lossy(lines(f"{value:X}" for value in readings), 0.01), finite=True)
    assert min(groups(data.hex()[:-3], 3)[:-1]) > "500"


def test_one_stray_line_does_not_stop_zeros_being_restored():
    text = FORMS["hex, bytes without zeros"](DATA)
    assert read(text + "05\n" + text)[0] == DATA + b"\x05" + DATA


def test_zero_words_are_restored_in_full():
    sent = [0 if at % 10 == 9 else word for at, word in enumerate(words(DATA))]
    assert words(read(lines(map(hex, sent)))[0]) == sent


def test_a_dead_top_digit_is_not_taken_for_a_narrower_word():
    sent = [word >> 4 for word in words(DATA)]
    data, decoder = read(lines(map(hex, sent)))
    assert words(data) == sent
    assert "--bits 28" in decoder.doubt


@pytest.mark.parametrize(("zeros", "expected"), [("printed", b"\xa0"), ("omitted", b"\x05\xa0")])
def test_leading_zeros_can_be_stated(zeros, expected):
    assert read("5\nA0\n", format="hex", leading_zeros=zeros)[0] == expected


@pytest.mark.parametrize("noise_bytes", [5, 20, 100, 700])
def test_line_noise_before_text_does_not_make_it_binary(noise_bytes):
    text = fair(noise_bytes, 3) + b"\n" + FORMS["hex, byte a line"](DATA).encode()
    assert read(text, finite=True)[0] == DATA
    data, decoder = read(text, step=7)
    assert data.endswith(DATA[20:])
    assert len(data) <= len(DATA) + noise_bytes + 64
    assert "hex" in decoder.assumed


@pytest.mark.parametrize("finite", [False, True])
def test_a_banner_before_binary_is_left_out(finite):
    banner = b"TRNG firmware 1.2 (build 77)\r\nself-test passed, starting\r\n"
    assert read(banner + DATA, finite=finite)[0] == DATA


def test_tokens_cut_by_a_gap_are_dropped():
    decoder = Decoder(FormatSettings())
    decoder.feed(lines(DATA).encode())
    parts = [decoder.feed(b"200\n16"), decoder.gap(), decoder.feed(b"9\n201\n")]
    assert b"".join(parts) == bytes([200, 201])


def test_a_gap_drops_half_a_sample():
    decoder = Decoder(FormatSettings(format="binary", bits=16))
    assert b"".join([decoder.feed(b"\1\2\3"), decoder.gap(), decoder.feed(b"\4\5")]) == b"\2\1\5\4"


def test_a_live_stream_goes_on_after_junk():
    decoder = Decoder(FormatSettings(format="hex"))
    with pytest.raises(UserError, match="does not read as hex"):
        decoder.feed(fair(8192))
    assert decoder.tally.too_many
    assert decoder.feed(FORMS["hex, 64 a line"](DATA).encode()) == DATA


@pytest.mark.parametrize("form", ["hex, 64 a line", "hex, labelled words", "base64, wrapped"])
def test_junk_without_end_is_counted_in_bounded_memory(form):
    decoder, data = Decoder(FormatSettings()), DATA[: 57 * 32]  # whole lines in each form
    decoder.feed(FORMS[form](data).encode())
    tracemalloc.start()
    try:
        for _ in range(40):
            assert not decoder.feed(b"\xfe" * 100_000)
            assert tracemalloc.get_traced_memory()[0] <= 1.2 * 2**20  # a bytearray grows by 1/8
    finally:
        tracemalloc.stop()
    assert decoder.tally.damaged
    assert bytes(decoder.feed(b"\n" + FORMS[form](data).encode())) == data


@pytest.mark.parametrize("form", FORMS)
def test_no_input_reaches_a_message(form):
    marker = "5ec2e7Marker"
    text = FORMS[form](DATA[:480])
    try:
        _, decoder = read(f"{marker}\n{text[:300]}{marker}{text[300:]}")
        said = f"{decoder.assumed} {decoder.doubt} {decoder.tally.describe()} {decoder.tally}"
    except UserError as error:
        said = str(error)
    assert not re.search("5ec2|marker", said, re.IGNORECASE)


@pytest.mark.parametrize(
    ("good", "skipped", "damaged", "alarm"),
    [
        (0, 19, 19, False),
        (0, 20, 0, True),
        (500, 500, 0, False),
        (500, 600, 0, True),
        (1000, 40, 40, False),
        (1000, 60, 60, True),
    ],
)
def test_the_rule_for_a_transport_alarm(good, skipped, damaged, alarm):
    assert too_many_skipped(good, skipped, damaged) == alarm


@pytest.mark.parametrize("digits", [8, 16, 32, 64])
def test_bursts_lost_from_the_start_of_a_live_stream_do_not_become_runs_of_zeros(digits):
    for seed in range(8):
        raw = np.frombuffer(lines(groups(fair(4800, seed).hex(), digits)).encode(), np.uint8)
        starts = np.random.default_rng(seed).random(raw.size) < 0.01
        data, _ = read(raw[np.convolve(starts, np.ones(6), "same") == 0].tobytes())
        assert len(data) > 1000
        assert data.hex().count("000000") <= 2


@pytest.mark.parametrize("step", [None, 7])
@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize(
    ("form", "line"),
    [
        ("JSON lines, hex", '{"data": "0"}'),
        ("JSON lines, hex", '{"data": 0}'),
        ("JSON lines, hex", '{"data": "ERR"}'),
        ("JSON lines, hex", '{"data": [0.5]}'),
        ("JSON lines, hex", '"data": "00"}'),
        ("hex, 64 a line", "0"),
        ("hex, byte a line", "FFFF"),
        ("base64, wrapped", "AAAA"),
    ],
)
def test_one_line_of_data_that_is_not_read_is_trouble(form, line, finite, step):
    rows = FORMS[form](fair(57 * 32 * 9)).splitlines()
    tally = read(lines([*rows[:200], line, *rows[200:]]), step, finite)[1].tally
    assert tally.trouble() == ("undecodable", "the data did not decode in 1 place")


@pytest.mark.parametrize("step", [None, 7])
@pytest.mark.parametrize("form", ["JSON lines, hex", "hex, 64 a line", "base64, wrapped"])
def test_a_capture_may_begin_and_end_in_mid_line(form, step):
    tally = read(FORMS[form](DATA)[5:-6], step, finite=True)[1].tally
    assert tally.skipped and not tally.trouble()
