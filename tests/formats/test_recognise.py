"""Nothing is guessed in the generator's favour, and text is never judged as binary."""

import numpy as np
import pytest

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.decoder import Decoder
from rngwatch.support.errors import UserError
from tests.formats.forms import FORMS, b64, fair, groups, lines, read, read_messages

DATA = fair(48 * 100)
SLOW_FORMS = ["decimal, byte a line", "bits, endless", "hex, byte a line"]
both = pytest.mark.parametrize("finite", [False, True])


@both
@pytest.mark.parametrize(
    "start", [b"", b"a\n", b"abc 12", b"\xff\xfe", b"\xfe\xff", b'{"a":', b"0101"]
)
def test_binary_is_passed_on_whatever_it_starts_with(start, finite):
    data, decoder = read(start + DATA, step=5, finite=finite)
    assert data == start + DATA
    assert decoder.doubt is None


def test_binary_is_not_copied():
    decoder = Decoder(FormatSettings(format="binary"))
    assert decoder.feed(DATA) is DATA
    assert decoder.feed_message(DATA) is DATA


@both
def test_a_generator_stuck_at_any_byte_gives_stuck_bits(finite):
    for byte in range(256):
        data, decoder = read(bytes([byte]) * 1500, finite=finite)
        assert len(data) >= 128 and len(set(data)) == 1, byte
        assert decoder.doubt is None


@both
@pytest.mark.parametrize("pattern", [b"wxyz", b"U" * 30 + b"T"])
def test_a_generator_stuck_at_printable_words_is_binary(pattern, finite):
    assert read(pattern * 500, finite=finite)[0] == pattern * 500


@pytest.mark.parametrize("form", ["hex, endless", "hex, labelled words", "decimal, words"])
def test_a_generator_that_starts_stuck_is_read_properly_once_it_recovers(form):
    assert read(FORMS[form](bytes(480) + DATA), step=50)[0].hex()[-2000:] in DATA.hex()


@both
@pytest.mark.parametrize(
    "text",
    [
        "The quick brown fox jumps over the lazy dog. " * 500,
        "Съешь же ещё этих мягких французских булок.\n" * 500,
        lines(f"This is line {number}" for number in range(2000)),
        lines(["apple", "banana", "cherry", "Date"] * 500),
        "".join(map(str, DATA)),
        "hello world\n",
    ],
    ids=range(6),
)
def test_other_text_is_refused(text, finite):
    with pytest.raises(UserError, match="is text, but not"):
        read(text, finite=finite)


@pytest.mark.parametrize("text", [b"", b"\r\n\r\n", b"\xef\xbb\xbf", b"\xff\xfe"])
@pytest.mark.parametrize("format", [None, "hex", "json"])
def test_empty_input_gives_no_bits_and_no_error(text, format):
    assert read(text, finite=True, format=format)[0] == b""


@pytest.mark.parametrize("write", [bytes, bytes.hex, b64, lambda data: str(list(data))])
@pytest.mark.parametrize("width", [1, 4, 7])
def test_narrow_bytes_name_the_option_unless_the_width_is_given(write, width):
    samples = bytes(byte >> 8 - width for byte in DATA)
    if (write, width) == (bytes.hex, 1):
        write = lambda data: data.hex(" ")  # noqa: E731
    data, decoder = read(write(samples), finite=True)
    assert data == samples
    assert f"--bits {width}" in decoder.doubt
    data, decoder = read(write(samples), finite=True, bits=width)
    assert (len(data), decoder.doubt) == (len(DATA) * width // 8, None)


def test_decimal_readings_of_12_bits_need_their_width():
    text = lines(int(digits, 16) for digits in groups(DATA.hex(), 3))
    assert "--bits 12" in read(text)[1].doubt
    assert read(text, bits=12)[0] == DATA


@pytest.mark.parametrize(
    ("text", "most_bits"),
    [(DATA, 256), *((FORMS[form](DATA).encode(), 512) for form in SLOW_FORMS)],
    ids=range(4),
)
def test_a_slow_source_is_soon_recognised(text, most_bits):
    decoder = Decoder(FormatSettings())
    first = next(filter(None, (decoder.feed(byte) for byte in groups(text, 1))))
    assert 8 * len(first) <= most_bits


@pytest.mark.parametrize(
    ("size", "write"),
    [
        (1, bytes),
        (1, lambda byte: str(byte[0])),
        (1, bytes.hex),
        (32, bytes.hex),
        (32, b64),
        (1024, bytes),
        (1024, bytes.hex),
        (1024, b64),
        (3, lambda data: str(list(data))),
    ],
)
def test_a_messages_end_ends_its_last_token(size, write):
    decoder = Decoder(FormatSettings())
    messages = [write(block) for block in groups(DATA, size)]
    payloads = [text.encode() if isinstance(text, str) else text for text in messages]
    assert b"".join([bytes(decoder.feed_message(payload)) for payload in payloads]) == DATA


@pytest.mark.parametrize("message", [b"\0", b"U", b"0", b"255", b"ff"])
def test_stuck_messages_give_stuck_bits(message):
    data, _ = read_messages([message] * 1000)
    assert len(data) > 100 and len(set(data)) == 1


def test_a_word_that_keeps_coming_is_not_a_stuck_generator():
    with pytest.raises(UserError):
        read_messages(["null"] * 1000)


@pytest.mark.parametrize("form", ["hex, labelled words", "hex, timestamped"])
def test_a_generator_that_counts_is_not_taken_for_numbered_lines(form):
    data = np.arange(2**28, 2**28 + 600, dtype=">u4").tobytes()
    assert read(FORMS[form](data), finite=True)[0] == data


def test_hex_with_hardly_any_letters_is_still_hex():
    data = np.packbits(np.random.default_rng(0).random(8 * 9600) < 0.02).tobytes()
    assert read(FORMS["hex, 75 a line"](data), finite=True)[0] == data


@pytest.mark.parametrize("option", ["bits", "word_bits"])
def test_words_with_only_their_low_byte_filled_are_not_run_together(option):
    data = np.frombuffer(fair(600), np.uint8).astype(">u4").tobytes()
    assert read(FORMS["hex, labelled words"](data), finite=True, **{option: 32})[0] == data


def test_one_bit_a_byte_under_format_bits_names_the_option():
    with pytest.raises(UserError, match="give --bits"):
        read(bytes(byte & 1 for byte in fair(500)), finite=True, format="bits")
